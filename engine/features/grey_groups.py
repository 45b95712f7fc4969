"""Groups of voxels that share a grey level: runs (GLRLM), zones (GLSZM) and neighbourhoods (GLDM).

Each is a matrix of counts by level and size, and the same sixteen formulas measure all three.
"""

import numpy as np
from numba import njit, prange

from engine.features.co_occurrence import weighted_log
from engine.features.names import GROUP_FAMILIES
from engine.features.tumour import Lattice
from engine.graphs.algorithms.connectivity import find_root

_MEASURES = len(GROUP_FAMILIES["glrlm"])
_NAMED = [name is not None for names in GROUP_FAMILIES.values() for name in names]


def measures(images: np.ndarray, lattice: Lattice) -> np.ndarray:
    """(images, features): the named measures of each of `GROUP_FAMILIES`."""
    numbers = np.zeros(images.shape[1], np.uint32)
    numbers[lattice.places] = np.arange(len(lattice.places))
    found = _measure_all(images, lattice.places, numbers, lattice.steps(), max(lattice.shape))
    return np.asarray(found.reshape(len(images), -1)[:, _NAMED])


@njit(cache=True, nogil=True, parallel=True)
def _measure_all(
    images: np.ndarray, places: np.ndarray, numbers: np.ndarray, steps: np.ndarray, longest: int
) -> np.ndarray:
    found = np.empty((len(images), 3, _MEASURES))
    for index in prange(len(images)):
        _measure_image(images[index], places, numbers, steps, longest, found[index])
    return found


@njit(cache=True, nogil=True)
def _measure_image(
    image: np.ndarray,
    places: np.ndarray,
    numbers: np.ndarray,
    steps: np.ndarray,
    longest: int,
    found: np.ndarray,
) -> None:
    """One pass for each direction finds the neighbours that are alike, which is all that the three need."""
    count = len(places)
    top = 0
    levels = np.empty(count, np.uint16)
    for voxel in range(count):
        levels[voxel] = image[places[voxel]]
        top = max(top, levels[voxel])
    totals = np.zeros(top + 1, np.int64)
    for own in levels:
        totals[own] += 1
    parents = np.arange(count, dtype=np.int32)
    alike = np.ones(count, np.int32)
    joined = np.empty(count, np.uint32)
    lengths = np.ones(count, np.uint16)
    found[:] = 0
    for step in steps:
        ahead = image[step:]
        pairs = 0
        for voxel in range(count):
            # Written always and kept if alike: a branch here would be mispredicted half of the time.
            joined[np.uint32(pairs)] = voxel
            pairs += ahead[places[voxel]] == levels[voxel]
        # Each pair, in order, takes the run behind it to one more voxel.
        runs = np.zeros((top + 1, longest + 1), np.int64)
        next_numbers = numbers[step:]
        for index in range(pairs):
            behind = joined[index]
            other = next_numbers[places[behind]]
            length = np.uint16(lengths[behind] + 1)
            lengths[other] = length
            runs[levels[behind], length] += 1
            alike[behind] += 1
            alike[other] += 1
            if parents[behind] != parents[other]:
                first = find_root(parents, np.int32(behind))
                second = find_root(parents, np.int32(other))
                parents[behind] = parents[other] = parents[max(first, second)] = min(first, second)
        for level in range(top + 1):  # from runs that reach each length to those that end at it
            runs[level, 1] = totals[level]
            for size in range(2, longest + 1):
                runs[level, 1] -= runs[level, size]
            for size in range(1, longest):
                runs[level, size] -= runs[level, size + 1]
        lengths[:] = 1
        _add_measures(runs, np.arange(longest + 1), count, 1 / len(steps), found[0])

    sizes = np.zeros(count, np.int32)
    for voxel in range(count):
        parents[voxel] = parents[parents[voxel]]  # a parent comes earlier, so it points at its root by now
        sizes[parents[voxel]] += 1
    _measure_groups(levels, sizes, top, found[1])
    _measure_groups(levels, alike, top, found[2])


@njit(cache=True, nogil=True)
def _measure_groups(levels: np.ndarray, sizes: np.ndarray, top: int, found: np.ndarray) -> None:
    """Each voxel stands for a group of its size, or with size zero for none."""
    column_of = np.zeros(len(sizes) + 1, np.uint32)
    distinct = np.zeros(len(sizes) + 1, np.int64)
    columns = 1
    for size in sizes:
        if size and not column_of[size]:
            column_of[size] = columns
            distinct[columns] = size
            columns += 1
    counts = np.zeros((top + 1, columns), np.int64)
    for voxel in range(len(sizes)):
        counts[levels[voxel], column_of[sizes[voxel]]] += 1
    _add_measures(counts, distinct, len(sizes), 1.0, found)


@njit(cache=True, nogil=True)
def _add_measures(
    counts: np.ndarray, sizes: np.ndarray, voxels: int, weight: float, found: np.ndarray
) -> None:
    """Row and column 0 are not measured."""
    by_level = np.zeros(counts.shape[0])
    by_size = np.zeros(counts.shape[1])
    sums = np.zeros(8)
    total = logs = level_mean = size_mean = 0.0
    for level in range(1, len(by_level)):
        for column in range(1, len(by_size)):
            if counts[level, column]:
                count = float(counts[level, column])
                high = float(level**2)
                large = float(sizes[column] ** 2)
                by_level[level] += count
                by_size[column] += count
                total += count
                logs += weighted_log(count)
                level_mean += count * level
                size_mean += count * sizes[column]
                low = 1 / high
                small = 1 / large
                terms = small, large, low, high, small * low, small * high, large * low, large * high
                for index in range(8):
                    sums[index] += count * terms[index]
    level_squares = size_squares = 0.0
    for count in by_level:
        level_squares += count * count
    for count in by_size:
        size_squares += count * count
    others = (
        level_squares / total,
        level_squares / total**2,
        size_squares / total,
        size_squares / total**2,
        total / voxels,
        sums[3] / total - (level_mean / total) ** 2,
        sums[1] / total - (size_mean / total) ** 2,
        (weighted_log(total) - logs) / total,
    )
    for index in range(8):
        found[index] += weight * sums[index] / total
        found[8 + index] += weight * others[index]
