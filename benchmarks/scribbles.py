"""What simulated strokes gain: python -m benchmarks.scribbles COHORT SPLIT [--model none]

Each stroke runs along the inside of the mask's largest error, on that error's fullest axial slice.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import typer
from scipy import ndimage
from scipy.spatial import KDTree

from engine.evaluation.overlap import Overlap
from engine.imaging.grid import bounding_box
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.strokes import Stroke
from engine.imaging.volume import CLASS_COUNT, REGIONS, LabelMap
from engine.segmenters.scribble import Scribbler
from engine.workflows.cases.store import cohort_cases, load_case
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment

_MOST_STEPS = 25  # of a voxel each


def simulated_stroke(mask: LabelMap, reference: LabelMap) -> Stroke | None:
    """Both are axial."""
    if (box := bounding_box(wrong := mask.data != reference.data, 1)) is None:
        return None
    errors = []
    for label in range(CLASS_COUNT):
        error = wrong[box] & (reference.data[box] == label)
        # Nobody draws along a rim that is thinner than the brush.
        pieces, count = ndimage.label(ndimage.binary_opening(error, np.ones((1, 3, 3))))
        if count:
            errors.append((label, pieces == np.bincount(pieces.ravel())[1:].argmax() + 1))
    if not errors:
        return None
    label, error = max(errors, key=lambda pair: pair[1].sum())
    at = int(error.sum(axis=(1, 2)).argmax())
    depth = ndimage.distance_transform_edt(error[at])
    middle = np.unravel_index(depth.argmax(), depth.shape)
    path = [middle]
    for _ in range(2):
        path = [*path[::-1], *_walk(depth, path)]
    grid = mask.grid.cropped(box)
    return Stroke(
        label, [(grid.affine[:3] @ [at, *point, 1]).tolist() for point in path], grid.affine[:3, 0].tolist()
    )


def _walk(depth: np.ndarray, path: list[Any]) -> Iterator[Any]:
    """From the path's first point along the ridge, away from where it has been."""
    free, walked = depth.copy(), path[::-1]
    for _ in range(_MOST_STEPS // 2):
        for y, x in walked[:-1]:
            free[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = 0
        y, x = walked[-1]
        free[y, x] = 0
        around = free[(top := max(y - 1, 0)) : y + 2, (left := max(x - 1, 0)) : x + 2]
        if around.max() < 2:
            return
        down, across = np.unravel_index(around.argmax(), around.shape)
        walked.append((top + down, left + across))
        yield walked[-1]


def mean_dice(reference: LabelMap, mask: LabelMap) -> float:
    return float(np.mean([Overlap.of(reference.region(one), mask.region(one)).dice for one in REGIONS]))


def trial(scribbler: Scribbler, start: LabelMap, reference: LabelMap, count: int) -> list[float]:
    """Mean Dice at first, painted and spread; the furthest change in mm; the slowest stroke in seconds."""
    mask, painted, seconds = start, start.data.copy(), [0.0]
    strokes: list[Stroke] = []
    while len(strokes) < count and (stroke := simulated_stroke(mask, reference)):
        strokes.append(stroke)
        painted[stroke.voxels(start.grid)] = stroke.label
        started = time.perf_counter()
        mask = scribbler.apply(mask, strokes, from_nothing=not start.data.any())
        seconds.append(time.perf_counter() - started)
    changed, furthest = np.argwhere(mask.data != start.data), 0.0
    if len(changed):
        furthest = KDTree(np.vstack([one.indices(start.grid) for one in strokes])).query(changed)[0].max()
    return [
        *(mean_dice(reference, one) for one in (start, replace(start, data=painted), mask)),
        furthest,
        max(seconds),
    ]


def main(cohort: str, split: str, model: str = "spectral-spatial-gnn", strokes: int = 5) -> None:
    rows = []
    print("case, mean Dice at first, painted, spread, furthest change (mm), slowest stroke (s)")
    for row in (row for row in cohort_cases(cohort) if row.split == split):
        prepared = prepare(case := load_case(row))
        assert prepared.reference is not None
        start = LabelMap.blank(prepared.grid)
        if model != "none":
            start = next(segment(case, [find_model(model)])).mask.on(prepared.grid)
        rows.append(trial(Scribbler(prepared), start, prepared.reference, strokes))
        print(row.name, *(f"{value:.3f}" for value in rows[-1]), flush=True)
    for title, summary in (("mean", np.mean), ("most", np.max)):
        print(f"{title} of {len(rows)}", *(f"{value:.4f}" for value in summary(rows, axis=0)))
    print("Made worse:", sum(spread < first for first, _, spread, *_ in rows))


if __name__ == "__main__":
    typer.run(main)
