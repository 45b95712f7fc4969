"""VCCS supervoxels, as in "Advancing Brain Tumor Segmentation with Spectral-Spatial Graph Neural
Networks", section 2.3.3.

    d(p, s)^2 = alpha |x_p - x_s|^2 + (1 - alpha) |f_p - f_s|^2

The paper gives no units: x is in seed spacings and f in standard deviations, so that one alpha
suits every K. Seeds start on a lattice of cells, and a voxel chooses among the seeds of the 27
cells around its own. Voxels are stored cell by cell, which lets that choice run in SIMD lanes.
"""

import numpy as np
from numba import njit, prange

from engine.graphs.algorithms.connectivity import make_connected
from engine.graphs.methods import Target

_MAX_CHANNELS = 4
_DIMENSIONS = 3 + _MAX_CHANNELS


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    spacing = target.spacing(mask)
    return vccs(
        channels, mask, spacing, alpha=target.alpha, iterations=target.iterations, offset=target.offset
    )


def vccs(
    channels: np.ndarray,
    mask: np.ndarray,
    spacing: float,
    *,
    alpha: float = 0.5,
    iterations: int = 4,
    offset: tuple[float, ...] = (0.0, 0.0, 0.0),
) -> np.ndarray:
    """Connected supervoxels numbered from 0, and -1 outside the mask.

    `channels` is (at most 4, z, y, x) float32. `spacing` and the lattice's `offset` are in voxels.
    """
    if len(channels) > _MAX_CHANNELS:
        raise ValueError(f"VCCS takes at most {_MAX_CHANNELS} channels, not {len(channels)}.")
    channels = np.ascontiguousarray(channels)
    mask = np.ascontiguousarray(mask)
    z_walls, y_walls, x_walls = (
        np.ceil(np.arange(-(shift % spacing), size + spacing, spacing)).clip(0, size).astype(np.int64)
        for size, shift in zip(mask.shape, offset, strict=True)
    )
    counts = _count_cells(mask, z_walls, y_walls, x_walls)
    starts = np.concatenate([[0], np.cumsum(counts)])
    points = np.zeros((_DIMENSIONS, starts[-1]), np.float32)
    voxels = np.empty(starts[-1], np.int32)
    weights = np.array([np.sqrt(alpha) / spacing, np.sqrt(1 - alpha)], np.float32)
    _gather_cells(channels, mask, z_walls, y_walls, x_walls, starts, weights, points, voxels)

    nearest = np.repeat(np.arange(counts.size, dtype=np.int32), counts.ravel())
    # A sliver of a cell at the brain's edge gets no seed, which keeps the count on target.
    least = 0.4 * min(spacing**3, counts.max())
    for _ in range(iterations):
        totals = _sum_by_seed(points, nearest, starts, counts.shape)
        sizes = totals[:, _DIMENSIONS]
        seeds = totals[:, :_DIMENSIONS] / np.maximum(sizes, 1)[:, None]
        _assign(points, starts, seeds, (sizes >= least).reshape(counts.shape), nearest)
        least = 1

    labels = np.full(mask.shape, -1, np.int32)
    labels.ravel()[voxels] = nearest
    return make_connected(labels, channels)


@njit(cache=True, parallel=True)
def _count_cells(
    mask: np.ndarray, z_walls: np.ndarray, y_walls: np.ndarray, x_walls: np.ndarray
) -> np.ndarray:
    counts = np.zeros((len(z_walls) - 1, len(y_walls) - 1, len(x_walls) - 1), np.int64)
    for i in prange(counts.shape[0]):
        for z in range(z_walls[i], z_walls[i + 1]):
            for j in range(counts.shape[1]):
                for y in range(y_walls[j], y_walls[j + 1]):
                    for k in range(counts.shape[2]):
                        inside = 0
                        for x in range(x_walls[k], x_walls[k + 1]):
                            inside += mask[z, y, x]
                        counts[i, j, k] += inside
    return counts


@njit(cache=True, parallel=True)
def _gather_cells(
    channels: np.ndarray,
    mask: np.ndarray,
    z_walls: np.ndarray,
    y_walls: np.ndarray,
    x_walls: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    voxels: np.ndarray,
) -> None:
    """Store voxels cell by cell, weighted so that the paper's distance is the Euclidean one."""
    rows = len(y_walls) - 1
    columns = len(x_walls) - 1
    for i in prange(len(z_walls) - 1):
        for j in range(rows):
            for k in range(columns):
                cell = (i * rows + j) * columns + k
                at = starts[cell]
                if at == starts[cell + 1]:
                    continue
                for z in range(z_walls[i], z_walls[i + 1]):
                    for y in range(y_walls[j], y_walls[j + 1]):
                        for x in range(x_walls[k], x_walls[k + 1]):
                            if mask[z, y, x]:
                                voxels[at] = (z * mask.shape[1] + y) * mask.shape[2] + x
                                points[0, at] = z * weights[0]
                                points[1, at] = y * weights[0]
                                points[2, at] = x * weights[0]
                                for channel in range(len(channels)):
                                    points[3 + channel, at] = channels[channel, z, y, x] * weights[1]
                                at += 1


@njit(cache=True, parallel=True)
def _sum_by_seed(
    points: np.ndarray, nearest: np.ndarray, starts: np.ndarray, lattice: tuple[int, ...]
) -> np.ndarray:
    """Each seed's sum of points, then its number of points."""
    layer_cells = lattice[1] * lattice[2]
    totals = np.zeros((lattice[0] * layer_cells, _DIMENSIONS + 1), np.float32)
    # Layers three apart share no seed, so threads never collide and sums never depend on their number.
    for phase in range(3):
        for third in prange((lattice[0] - phase + 2) // 3):
            layer = 3 * third + phase
            for point in range(starts[layer * layer_cells], starts[(layer + 1) * layer_cells]):
                at = np.uint64(point)  # unsigned, so that Numba does not test for wrap-around
                seed = np.uint64(nearest[at])
                for dimension in range(_DIMENSIONS):
                    totals[seed, dimension] += points[dimension, at]
                totals[seed, _DIMENSIONS] += 1
    return totals


@njit(cache=True, parallel=True)
def _assign(
    points: np.ndarray, starts: np.ndarray, seeds: np.ndarray, alive: np.ndarray, nearest: np.ndarray
) -> None:
    layers, rows, columns = alive.shape
    largest = np.diff(starts).max()
    for line in prange(layers * rows):
        i, j = line // rows, line % rows
        best = np.empty(largest, np.float32)
        for k in range(columns):
            first = starts[line * columns + k]
            last = starts[line * columns + k + 1]
            if first == last:
                continue
            best[: last - first] = np.finfo(np.float32).max
            for a in range(max(i - 1, 0), min(i + 2, layers)):
                for b in range(max(j - 1, 0), min(j + 2, rows)):
                    for c in range(max(k - 1, 0), min(k + 2, columns)):
                        if alive[a, b, c]:
                            seed = np.int32((a * rows + b) * columns + c)
                            _offer_seed(points, first, last, seeds, seed, best, nearest)


@njit(cache=True, fastmath=True)
def _offer_seed(
    points: np.ndarray,
    first: int,
    last: int,
    seeds: np.ndarray,
    seed: np.int32,
    best: np.ndarray,
    nearest: np.ndarray,
) -> None:
    # Scalars, unsigned indices and selects without branches are what LLVM needs to vectorise this.
    z, y, x = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
    a, b, c, d = seeds[seed, 3], seeds[seed, 4], seeds[seed, 5], seeds[seed, 6]
    for index in range(last - first):
        at = np.uint64(first) + np.uint64(index)
        distance = (
            (points[0, at] - z) ** 2
            + (points[1, at] - y) ** 2
            + (points[2, at] - x) ** 2
            + (points[3, at] - a) ** 2
            + (points[4, at] - b) ** 2
            + (points[5, at] - c) ** 2
            + (points[6, at] - d) ** 2
        )
        held = best[index]
        holder = nearest[at]
        closer = np.int32(distance < held)
        nearest[at] = holder + closer * (seed - holder)
        best[index] = min(distance, held)
