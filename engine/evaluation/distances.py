"""Exact distances from one set of voxels to another, computed only where they are asked for."""

import numpy as np
from numba import njit

_NONE = 30_000  # more voxels than a row has


@njit(cache=True, nogil=True)
def _steps_along_rows(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Voxels to the nearest target of the same row, and which slices have a target."""
    steps = np.empty(targets.shape, np.int16)
    filled = np.zeros(len(targets), np.bool_)
    for z in range(targets.shape[0]):
        for y in range(targets.shape[1]):
            row = steps[z, y]
            run = _NONE
            for x in range(len(row)):
                run = 0 if targets[z, y, x] else min(run + 1, _NONE)
                row[x] = run
            if run < _NONE:
                filled[z] = True
                for x in range(len(row) - 2, -1, -1):
                    run = min(run + 1, row[x])
                    row[x] = run
    return steps, filled


@njit(cache=True, nogil=True, inline="always")
def _square_in_slice(steps: np.ndarray, y: int, x: int, row_mm: float, column_mm: float) -> float:
    best = np.inf
    for apart in range(max(y + 1, len(steps) - y)):
        across = (apart * row_mm) ** 2
        if across >= best:
            break
        above = steps[y - apart, x] if apart <= y else _NONE
        nearest = min(above, steps[y + apart, x]) if y + apart < len(steps) else above
        if nearest < _NONE:
            best = min(best, across + (nearest * column_mm) ** 2)
    return best


@njit(cache=True, nogil=True)
def nearest_mm(sources: np.ndarray, targets: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """From each voxel of `sources`, given as flat indices, to the nearest true voxel of `targets`."""
    steps, filled = _steps_along_rows(targets)
    depth, height, width = targets.shape
    known = np.zeros(targets.shape, np.float64)  # squares within slices, which far voxels share
    distances = np.empty(len(sources))
    for index, source in enumerate(sources):
        z, y, x = source // (height * width), source // width % height, source % width
        best = np.inf
        for turn in range(2 * max(z + 1, depth - z)):  # this slice, then outwards on alternate sides
            apart = (turn + 1) // 2
            other = z + apart if turn % 2 else z - apart
            through = (apart * spacing_mm[0]) ** 2
            if through >= best:
                break
            if 0 <= other < depth and filled[other]:
                if not known[other, y, x]:
                    known[other, y, x] = _square_in_slice(steps[other], y, x, spacing_mm[1], spacing_mm[2])
                best = min(best, through + known[other, y, x])
        distances[index] = np.sqrt(best)
    return distances
