"""Statistics of a region's intensities."""

import numpy as np
from numba import njit

_QUANTILES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])


def measures(values: np.ndarray, levels: np.ndarray, shift: float, voxel_mm3: float) -> list[float]:
    """The measures of `FIRST_ORDER`, in order. `levels` are the values' grey levels."""
    ordered = np.sort(values)
    ranks, fractions = np.divmod(_QUANTILES * (len(values) - 1), 1)
    below = ordered.take(ranks.astype(int), mode="clip")
    above = ordered.take(ranks.astype(int) + 1, mode="clip")
    minimum, p10, p25, median, p75, p90, maximum = below + fractions * (above - below)
    mean, mean_deviation, variance, third_moment, fourth_moment = _moments(ordered)
    varies = maximum > minimum
    skewness = third_moment / variance**1.5 if varies else 0
    kurtosis = fourth_moment / variance**2 if varies else 0
    middle = ordered[ordered.searchsorted(p10) : ordered.searchsorted(p90, "right")]
    robust_deviation = _moments(middle)[1] if len(middle) else np.nan
    mean_square = variance + (mean + shift) ** 2
    energy = mean_square * len(values)
    counts = np.bincount(levels)
    shares = counts[counts > 0] / len(levels)
    entropy = float(-shares @ np.log2(shares))
    uniformity = float(shares @ shares)
    return [
        *(minimum, p10, median, p90, maximum, p75 - p25, maximum - minimum),
        *(mean, variance, skewness, kurtosis, mean_deviation, robust_deviation),
        *(mean_square**0.5, energy, energy * voxel_mm3, entropy, uniformity),
    ]


@njit(cache=True, nogil=True, fastmath=True)
def _moments(values: np.ndarray) -> tuple[float, float, float, float, float]:
    """The mean, the mean absolute deviation, and the second to fourth central moments."""
    mean = absolute = second = third = fourth = 0.0
    count = len(values)
    for index in range(count):
        mean += values[index] / count
    for index in range(count):
        offset = values[index] - mean
        absolute += abs(offset)
        second += offset**2
        third += offset**3
        fourth += offset**4
    return mean, absolute / count, second / count, third / count, fourth / count
