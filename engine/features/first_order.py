"""Statistics of a region's intensities."""

import numpy as np
from numba import njit

_SHARES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])


def measures(values: np.ndarray, levels: np.ndarray, shift: float, voxel_mm3: float) -> list[float]:
    """In the order of `FIRST_ORDER`. `levels` are the values' grey levels."""
    ordered = np.sort(values)
    below, part = np.divmod(_SHARES * (len(values) - 1), 1)
    low, high = (ordered.take(below.astype(int) + step, mode="clip") for step in (0, 1))
    least, tenth, first, median, third, ninetieth, most = low + part * (high - low)
    mean, deviation, variance, skew, peak = _moments(ordered)
    middle = ordered[ordered.searchsorted(tenth) : ordered.searchsorted(ninetieth, "right")]
    mean_square = variance + (mean + shift) ** 2
    counts = np.bincount(levels)
    shares = counts[counts > 0] / len(levels)
    varies = most > least
    return [
        *(least, tenth, median, ninetieth, most, third - first, most - least, mean, variance),
        skew / variance**1.5 if varies else 0,
        peak / variance**2 if varies else 0,
        deviation,
        _moments(middle)[1] if len(middle) else np.nan,
        *(mean_square**0.5, mean_square * len(values), mean_square * len(values) * voxel_mm3),
        float(-shares @ np.log2(shares)),
        float(shares @ shares),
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
