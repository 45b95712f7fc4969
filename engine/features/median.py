"""The median of each 3 x 3 x 3 neighbourhood, at chosen voxels."""

from itertools import product

import numpy as np
from numba import njit, prange

NEIGHBOURHOOD = np.array(list(product((-1, 0, 1), repeat=3)))
_SIZE = len(NEIGHBOURHOOD)
_CHUNK = 272  # rows that stay in the nearest cache, and do not collide there


def _comparisons() -> np.ndarray:
    """Batcher's merge-exchange sort (Knuth's algorithm 5.2.2 M), less the steps that miss the middle."""
    steps = []
    powers = [16, 8, 4, 2, 1]
    for power in powers:
        passes = [(power, 0), *((other - power, power) for other in powers if other > power)]
        steps += [(at, at + gap) for gap, bit in passes for at in range(_SIZE - gap) if at & power == bit]
    needed = {_SIZE // 2}
    kept = []
    for step in reversed(steps):
        if needed & set(step):
            needed |= set(step)
            kept.append(step)
    return np.array(kept[::-1])


_COMPARISONS = _comparisons()


@njit(cache=True, nogil=True, parallel=True)
def medians(image: np.ndarray, places: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The medians at some places of a flat image. The same comparisons serve many voxels at once."""
    found = np.empty(len(places), image.dtype)
    for chunk in prange(-(-len(places) // _CHUNK)):
        within = slice(chunk * _CHUNK, (chunk + 1) * _CHUNK)
        _sort_chunk(image, places[within], steps, found[within])
    return found


@njit(cache=True, nogil=True, fastmath=True)
def _sort_chunk(image: np.ndarray, places: np.ndarray, steps: np.ndarray, found: np.ndarray) -> None:
    rows = np.empty((_SIZE, _CHUNK), np.float32)
    count = len(places)
    for voxel in range(count):
        for row in range(_SIZE):
            rows[row, voxel] = image[np.uint32(places[voxel] + steps[row])]
    for index in range(len(_COMPARISONS)):
        lower = rows[_COMPARISONS[index, 0]]
        upper = rows[_COMPARISONS[index, 1]]
        for voxel in range(count):
            a, b = lower[voxel], upper[voxel]
            lower[voxel] = min(a, b)
            upper[voxel] = max(a, b)
    for voxel in range(count):
        found[voxel] = rows[_SIZE // 2, voxel]
