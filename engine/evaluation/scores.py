"""All scores of one mask against its reference."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

import numpy as np

from engine.evaluation.calibration import calibration
from engine.evaluation.lesions import LesionScore, lesion_scores, match_lesions
from engine.evaluation.overlap import Overlap
from engine.evaluation.surface import score_surfaces
from engine.imaging.grid import bounding_box, regrid
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import LabelMap, Volume


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]
    lesions: list[LesionScore]


def score_mask(
    reference: LabelMap,
    prediction: LabelMap,
    rules: TumourRules,
    probabilities: Mapping[str, Volume] | None = None,
    *,
    with_tissues: bool = False,
) -> dict[str, Scores]:
    """For each region that both masks speak of, with calibration where it has a probability.

    The masks are on one grid. Accuracy and specificity count all of it.
    """
    grid = reference.grid
    voxel_count = math.prod(grid.shape)
    box = bounding_box(reference.data | prediction.data, rules.dilations) or (slice(0, 1),) * 3
    # Scores do not depend on the order of the axes, so they are taken as they lie in memory.
    axes = np.argsort(reference.data.strides)[::-1]
    crops, spacing_mm = (
        [mask.on(grid.cropped(box)) for mask in (reference, prediction)],
        grid.spacing_mm[axes],
    )

    def score(region: str) -> Scores:
        truth, guess = (np.ascontiguousarray(crop.region(region).transpose(axes)) for crop in crops)
        overlap, surface = Overlap.of(truth, guess), score_surfaces(truth, guess, spacing_mm)
        lesions = match_lesions(truth, guess, spacing_mm, rules, surface.hd95_mm)
        values = {
            "dice": overlap.dice,
            "iou": overlap.iou,
            **asdict(surface),
            "accuracy": overlap.accuracy(voxel_count),
            "precision": overlap.precision,
            "sensitivity": overlap.sensitivity,
            "specificity": overlap.specificity(voxel_count),
            "f_measure": overlap.dice,  # for one region they are the same number
            "reference_ml": overlap.reference * grid.voxel_ml,
            "predicted_ml": overlap.predicted * grid.voxel_ml,
            "volume_error_ml": (overlap.predicted - overlap.reference) * grid.voxel_ml,
            "absolute_volume_error_ml": abs(overlap.predicted - overlap.reference) * grid.voxel_ml,
            **lesion_scores(lesions),
        }
        if probabilities and (given := probabilities.get(region)):
            reach = grid.cropped(grid.box_around(given.grid, box))
            values |= calibration(
                reference.on(reach).region(region), regrid(given.data, given.grid, reach, smooth=True)
            )
        return Scores(values, lesions)

    ours, theirs = (mask.structures if with_tissues else mask.regions for mask in (reference, prediction))
    regions = [region for region in ours if region in theirs]
    with ThreadPoolExecutor() as pool:
        return dict(zip(regions, pool.map(score, regions), strict=True))
