"""Whether a model's probabilities come true as often as they say."""

import numpy as np

_BINS = 10
_LEAST_PROBABILITY = 0.05


def calibration(reference: np.ndarray, probability: np.ndarray) -> dict[str, float]:
    """Over the voxels that the reference marks or the model suspects. The rest would drown them out."""
    counted = reference | (probability >= _LEAST_PROBABILITY)
    said = probability[counted].astype(float)
    errors, count = said - reference[counted], max(len(said), 1)
    by_bin = np.bincount(np.minimum((said * _BINS).astype(int), _BINS - 1), errors)
    return {
        "calibration_error": float(np.abs(by_bin).sum() / count),
        "brier_score": float(np.square(errors).sum() / count),
    }
