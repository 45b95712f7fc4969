"""What a clinic's scans cost the default model: python -m benchmarks.clinic COHORT SPLIT

Each case is degraded, written as DICOM, and segmented. Its mask is taken from the T1ce series' own grid back
to the original scan, by the motion that was applied, and scored against the original reference.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.support.degrading import degrade, write_study
from engine.evaluation.overlap import Overlap
from engine.imaging.loading.reading import read_found
from engine.imaging.origin import Upload
from engine.imaging.preprocessing.registration import moved_mm
from engine.imaging.volume import REGIONS, LabelMap
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.store import cohort_cases, load_case
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment


def main(cohort: str, split: str, most: int = 1000) -> None:
    model, rows = find_model(DEFAULT_MODEL), []
    print("case, Dice WT TC ET ready, then degraded, registration error (mm), tumour kept, seconds")
    for seed, row in enumerate([row for row in cohort_cases(cohort) if row.split == split][:most]):
        case = load_case(row)
        degraded = degrade(case, seed)
        with tempfile.TemporaryDirectory() as scratch:
            folder = write_study(Path(scratch, "study"), {role: scan for role, (scan, _) in degraded.items()})
            started = time.perf_counter()
            raw = read_found(find_cases(folder)[0])
        returned = raw.output.returned(next(segment(raw, [model])).mask)
        seconds = time.perf_counter() - started
        assert case.reference and raw.origin  # noqa: PT018
        back = degraded["t1ce"][1].motion
        masks = next(segment(case, [model])).mask, _moved(returned, back).on(case.grid)
        dice = [
            Overlap.of(case.reference.region(one), mask.region(one)).dice for mask in masks for one in REGIONS
        ]
        centre = raw.grid.affine[:3] @ [*np.divide(raw.grid.shape, 2), 1]
        errors = [
            moved_mm(raw.origin.uploads[role].motion @ np.linalg.solve(true.motion, back), centre)
            for role, (_, true) in degraded.items()
        ]
        brain = _moved(LabelMap(np.uint8(raw.sequences["t1ce"].data > 0), raw.grid), back).on(case.grid)  # type: ignore[arg-type]
        rows.append([*dice, max(errors), brain.data[case.reference.region("WT")].mean(), seconds])
        print(row.name, *(f"{value:.3f}" for value in rows[-1]), flush=True)
    for title, summary in (("mean", np.mean), ("least", np.min), ("most", np.max)):
        print(f"{title} of {len(rows)}", *(f"{value:.3f}" for value in summary(rows, axis=0)))


def _moved(mask: LabelMap, motion: np.ndarray) -> LabelMap:
    return replace(mask, grid=Upload(mask.grid, motion).placed)


if __name__ == "__main__":
    typer.run(main)
