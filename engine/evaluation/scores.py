"""All scores of one mask against its reference."""

import math
from dataclasses import asdict

from engine.evaluation.lesions import LesionRules, score_lesions
from engine.evaluation.overlap import Overlap
from engine.evaluation.surface import hd95_mm
from engine.imaging.grid import bounding_box
from engine.imaging.volume import LabelMap


def score_mask(
    reference: LabelMap, prediction: LabelMap, rules: LesionRules | None = None
) -> dict[str, dict[str, float]]:
    """Scores for each region that both masks speak of; lesion-wise ones too when given rules.

    The masks are on one grid. Accuracy and specificity count all of it.
    """
    grid = reference.grid
    voxel_count = math.prod(grid.shape)
    margin = rules.dilations if rules else 0
    box = bounding_box(reference.data | prediction.data, margin) or (slice(0, 1),) * 3
    crops = [mask.on(grid.cropped(box)) for mask in (reference, prediction)]
    scores = {}
    for region in (region for region in reference.regions if region in prediction.regions):
        truth, guess = (crop.region(region) for crop in crops)
        overlap = Overlap.of(truth, guess)
        scores[region] = {
            "dice": overlap.dice,
            "hd95_mm": hd95_mm(truth, guess, grid.spacing_mm),
            "accuracy": overlap.accuracy(voxel_count),
            "precision": overlap.precision,
            "sensitivity": overlap.sensitivity,
            "specificity": overlap.specificity(voxel_count),
            "reference_ml": overlap.reference * grid.voxel_ml,
            "predicted_ml": overlap.predicted * grid.voxel_ml,
            **(asdict(score_lesions(truth, guess, grid.spacing_mm, rules)) if rules else {}),
        }
    return scores
