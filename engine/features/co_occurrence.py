"""Co-occurrence matrices of grey levels, and Haralick's measures of them (1973).

Images are (count, voxels) on a `Lattice`. Row and column 0 of a matrix take the pairs that leave the
region, which spares the counting a branch, and are never measured.
"""

import numpy as np
from numba import njit, prange

from engine.features.names import CO_OCCURRENCE

_MEASURES = len(CO_OCCURRENCE)
_TABLE = np.arange(2048) * np.log2(np.arange(2048).clip(1))


def measures(
    images: np.ndarray, places: np.ndarray, steps: np.ndarray, *, across: bool = False
) -> np.ndarray:
    """(images, CO_OCCURRENCE): the mean over the directions in which the region has a pair.

    Pairs are within an image and counted both ways or, `across`, from an image to each of them all.
    """
    found = _measure_all(images, images.max(axis=1), places, steps, across)
    paired = ~np.isnan(found[0, :, 0])
    return np.asarray(found[:, paired].mean(axis=1) if paired.any() else found[:, 0])


def matrices(
    images: np.ndarray, places: np.ndarray, steps: np.ndarray, *, across: bool = False
) -> list[np.ndarray]:
    """Each image's counts, summed over the directions."""
    tops = images.max(axis=1)
    return [
        sum(_matrix(images, tops, index, places, step, across)[1:, 1:].astype(float) for step in steps)  # type: ignore[misc]
        for index in range(len(images))
    ]


@njit(cache=True, nogil=True, parallel=True)
def _measure_all(
    images: np.ndarray, tops: np.ndarray, places: np.ndarray, steps: np.ndarray, across: bool
) -> np.ndarray:
    found = np.empty((len(images), len(steps), _MEASURES))
    for task in prange(len(images) * len(steps)):
        direction, index = divmod(np.int64(task), len(images))  # so that each thread has some of each image
        _haralick(_matrix(images, tops, index, places, steps[direction], across), found[index, direction])
    return found


@njit(cache=True, nogil=True)
def _matrix(
    images: np.ndarray, tops: np.ndarray, index: int, places: np.ndarray, step: int, across: bool
) -> np.ndarray:
    size = 1 + np.int64(tops.max() if across else tops[index])
    counts = np.zeros((size, size), np.uint32)
    firsts = images[index]
    partners = range(len(images)) if across else range(index, index + 1)
    for other in partners:
        seconds = images[other, step:]
        for place in places:
            counts[firsts[place], seconds[place]] += 1
    if not across:
        for row in range(1, size):
            for column in range(1, row + 1):
                counts[row, column] = counts[column, row] = counts[row, column] + counts[column, row]
    return counts


@njit(cache=True, nogil=True)
def weighted_log(count: float) -> float:
    """count * log2(count), of a whole number."""
    return float(_TABLE[np.uint32(count)] if count < len(_TABLE) else count * np.log2(count))


@njit(cache=True, nogil=True)
def _moments(counts: np.ndarray, total: float) -> tuple[float, float, float, float, float]:
    """The index's mean, the second to fourth central moments, and entropy."""
    mean = second = third = fourth = logs = 0.0
    for index in range(len(counts)):
        mean += index * counts[index]
    mean /= total
    for index in range(len(counts)):
        share = counts[index] / total
        offset = index - mean
        second += share * offset**2
        third += share * offset**3
        fourth += share * offset**4
        logs += weighted_log(counts[index])
    return mean, second, third, fourth, (weighted_log(total) - logs) / total


@njit(cache=True, nogil=True)
def _haralick(counts: np.ndarray, found: np.ndarray) -> None:
    top = len(counts) - 1
    rows = np.zeros(top + 1)
    columns = np.zeros(top + 1)
    sums = np.zeros(2 * top + 1)
    gaps = np.zeros(top + 1)
    total = squares = logs = most = 0.0
    for row in range(1, top + 1):
        for column in range(1, top + 1):
            if counts[row, column]:
                count = float(counts[row, column])
                rows[row] += count
                columns[column] += count
                sums[row + column] += count
                gaps[abs(row - column)] += count
                total += count
                squares += count * count
                most = max(most, count)
                logs += weighted_log(count)
    if not total:
        found[:] = np.nan
        return
    row_mean, row_variance, _, _, row_entropy = _moments(rows, total)
    column_mean, column_variance, _, _, column_entropy = _moments(columns, total)
    sum_mean, sum_variance, shade, prominence, sum_entropy = _moments(sums, total)
    gap_mean, gap_variance, _, _, gap_entropy = _moments(gaps, total)
    inverse = inverse_scaled = moment = moment_scaled = inverse_variance = 0.0
    for gap in range(top + 1):
        share = gaps[gap] / total
        inverse += share / (1 + gap)
        inverse_scaled += share / (1 + gap / top)
        moment += share / (1 + gap**2)
        moment_scaled += share / (1 + (gap / top) ** 2)
        inverse_variance += share / gap**2 if gap else 0.0
    covariance = (sum_variance - row_variance - column_variance) / 2
    spread = row_variance * column_variance
    entropy = (weighted_log(total) - logs) / total
    shared = max(row_entropy + column_entropy - entropy, 0.0)
    larger = max(row_entropy, column_entropy)
    values = (
        row_mean,
        row_variance,
        covariance + row_mean * column_mean,
        covariance / np.sqrt(spread) if spread else 1.0,
        sum_variance,
        shade,
        prominence,
        sum_entropy,
        gap_variance + gap_mean**2,
        gap_mean,
        gap_variance,
        gap_entropy,
        inverse,
        inverse_scaled,
        moment,
        moment_scaled,
        inverse_variance,
        squares / total**2,
        entropy,
        most / total,
        -shared / larger if larger else 0.0,
        np.sqrt(1 - np.exp(-2 * shared)),
        sum_mean,
        sum_variance,
    )
    for index in range(_MEASURES):
        found[index] = values[index]
