"""Where the algorithms that grow supervoxels start them."""

import numpy as np
from numba import njit
from scipy import ndimage

_PULL_TO_CENTRE = 1.0  # standard deviations a voxel, for each squared cell side


def smoothed(channels: np.ndarray, sigma: float) -> np.ndarray:
    return np.asarray(ndimage.gaussian_filter(channels, sigma, axes=(1, 2, 3), truncate=3))


def gradient_magnitude(channels: np.ndarray) -> np.ndarray:
    """Over all channels, by central differences."""
    squares = np.zeros(channels.shape[1:], np.float32)
    for channel in channels:
        for axis in range(3):
            along = channel.swapaxes(0, axis)
            squares.swapaxes(0, axis)[1:-1] += np.square(along[2:] - along[:-2])
    return np.asarray(np.sqrt(squares) / 2)


def lattice_cells(shape: tuple[int, ...], spacing: float) -> np.ndarray:
    """Each voxel's cube of a lattice, by number."""
    z, y, x = ((np.arange(size) / spacing).astype(np.int32) for size in shape)
    return np.asarray((z[:, None, None] * (y[-1] + 1) + y[:, None]) * (x[-1] + 1) + x)


def seed_labels(gradient: np.ndarray, mask: np.ndarray, count: float, spacing: float) -> np.ndarray:
    """One voxel numbered from 0 in each of the `count` fullest cells, off any edge; -1 elsewhere."""
    cells = lattice_cells(mask.shape, spacing)
    fill = np.bincount(cells[mask])
    fullest = np.sort(np.argsort(-fill, kind="stable")[: min(max(round(count), 1), np.count_nonzero(fill))])
    labels = np.full(mask.shape, -1, np.int32)
    labels.ravel()[_calmest(gradient, mask, cells, len(fill), spacing)[fullest]] = np.arange(len(fullest))
    return labels


@njit(cache=True, nogil=True)
def _calmest(
    gradient: np.ndarray, mask: np.ndarray, cells: np.ndarray, count: int, spacing: float
) -> np.ndarray:
    costs = np.full(count, np.inf)
    voxels = np.zeros(count, np.int64)
    depth, height, width = mask.shape
    for z in range(depth):
        for y in range(height):
            off_line = (z / spacing % 1 - 0.5) ** 2 + (y / spacing % 1 - 0.5) ** 2
            for x in range(width):
                if mask[z, y, x]:
                    cost = gradient[z, y, x] + _PULL_TO_CENTRE * (off_line + (x / spacing % 1 - 0.5) ** 2)
                    if cost < costs[cells[z, y, x]]:
                        costs[cells[z, y, x]] = cost
                        voxels[cells[z, y, x]] = (z * height + y) * width + x
    return voxels
