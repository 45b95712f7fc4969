"""Whether a model's probabilities come true as often as they say."""

import numpy as np

from engine.evaluation.metrics import Metric
from engine.evaluation.scorer import RegionPair, Scorer
from engine.imaging.grid import regrid

_BINS = 10
_LEAST_PROBABILITY = 0.05


def score(pair: RegionPair) -> dict[str, float]:
    if pair.probability is None:
        return {}
    grid = pair.whole_reference.grid
    reach = grid.cropped(grid.box_around(pair.probability.grid, pair.box))
    reference = pair.whole_reference.on(reach).region(pair.region)
    return calibration(reference, regrid(pair.probability.data, pair.probability.grid, reach, smooth=True))


def calibration(reference: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    """Counts the voxels that the reference marks or the model suspects. The rest would drown them out."""
    counted = reference | (probability >= _LEAST_PROBABILITY)
    probabilities = probability[counted].astype(float)
    errors = probabilities - reference[counted]
    count = max(len(errors), 1)
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    error_by_bin = np.bincount(bins, errors)
    return {
        "calibration_error": float(np.abs(error_by_bin).sum() / count),
        "brier_score": float(np.square(errors).sum() / count),
    }


SCORER = Scorer(
    score,
    {
        "calibration_error": Metric("calibration error", higher_is_better=False, miss=1.0),
        "brier_score": Metric("Brier score", higher_is_better=False, miss=1.0),
    },
)
