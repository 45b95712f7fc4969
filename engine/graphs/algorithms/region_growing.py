"""Seeded region growing (Adams and Bischof 1994).

From a lattice of seeds, the free voxel that is most like the mean of a region beside it joins next.
"""

import numpy as np
from numba import njit

from engine.graphs.algorithms.connectivity import connected_pieces
from engine.graphs.algorithms.seeds import gradient_magnitude, seed_labels
from engine.graphs.methods import Target

_FREE = -1
_OUTSIDE = -2
_LEVELS = 2048
_LEVELS_PER_DEVIATION = 128


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    seeds = seed_labels(gradient_magnitude(channels), mask, target.count, target.spacing(mask))
    labels = np.pad(np.where(mask, seeds, np.int32(_OUTSIDE)), 1, constant_values=_OUTSIDE)
    values = np.pad(np.moveaxis(channels, 0, -1), [(1, 1)] * 3 + [(0, 0)])
    _grow(labels, np.ascontiguousarray(values).reshape(labels.size, -1), int(np.count_nonzero(mask)))
    # Adding one makes what is still free, on islands that have no seed, a cluster of its own.
    return connected_pieces(labels[1:-1, 1:-1, 1:-1] + 1, channels)[0]


@njit(cache=True, nogil=True)
def _grow(volume: np.ndarray, values: np.ndarray, voxel_count: int) -> None:
    """The queue is a list for each level of difference, first in first out, so time is linear."""
    labels = volume.ravel()
    width = volume.shape[2]
    area = volume.shape[1] * volume.shape[2]
    sums = np.zeros((labels.max() + 1, values.shape[1]))
    sizes = np.zeros(labels.max() + 1)
    offered = np.full(labels.size, _LEVELS, np.int16)
    entries = np.empty((4 * voxel_count, 3), np.int32)  # voxel, region, next; a face is offered once
    heads = np.full(_LEVELS, -1)
    tails = np.full(_LEVELS, -1)
    used = 0
    level = 0
    for seed in np.flatnonzero(labels >= 0):
        entries[used, 0] = seed
        entries[used, 1] = labels[seed]
        entries[used, 2] = heads[0]
        heads[0] = used
        tails[0] = 0
        labels[seed] = _FREE
        used += 1
    while level < _LEVELS:
        if heads[level] < 0:
            level += 1
            continue
        voxel, region, heads[level] = entries[heads[level]]
        if labels[voxel] != _FREE:
            continue
        labels[voxel] = region
        sizes[region] += 1
        for channel in range(values.shape[1]):
            sums[region, channel] += values[voxel, channel]
        for beside in (voxel - 1, voxel + 1, voxel - width, voxel + width, voxel - area, voxel + area):
            if labels[beside] != _FREE:
                continue
            square = 0.0
            for channel in range(values.shape[1]):
                square += (values[beside, channel] - sums[region, channel] / sizes[region]) ** 2
            cost = min(int(np.sqrt(square) * _LEVELS_PER_DEVIATION), _LEVELS - 1)
            if cost < offered[beside]:
                entries[used, 0] = beside
                entries[used, 1] = region
                entries[used, 2] = -1
                if heads[cost] < 0:
                    heads[cost] = used
                else:
                    entries[tails[cost], 2] = used
                offered[beside] = cost
                tails[cost] = used
                level = min(level, cost)
                used += 1
