"""Felzenszwalb and Huttenlocher (2004), on the 18-neighbour graph of voxels.

In the order of their differences, two components join if the difference is less than
min(Int(C) + scale / |C|) over both, where Int is a component's largest difference so far.
"""

from itertools import product

import numpy as np
from numba import njit

from engine.graphs.algorithms.connectivity import find_root, make_connected
from engine.graphs.algorithms.merging import merge_smallest, merged_to_count, relabelled
from engine.graphs.algorithms.seeds import smoothed
from engine.graphs.methods import Target

_SIGMA = 0.5
_SCALE = 0.3  # standard deviations times voxels
_FORWARD_STEPS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0) and 0 in step])


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    pieces, sizes, tail, head = components(smoothed(channels, _SIGMA), mask, _SCALE)
    labels = make_connected(relabelled(pieces, merge_smallest(tail, head, sizes, target.count)), channels)
    if len(sizes) < target.count:
        return merged_to_count(labels, channels, target)
    return labels


def components(
    channels: np.ndarray, mask: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel's component, their sizes, and the two ends of the edges between them, weakest first."""
    numbers = np.full(np.add(mask.shape, 2), -1, np.int32)
    numbers[1:-1, 1:-1, 1:-1][mask] = np.arange(np.count_nonzero(mask))
    voxels = np.flatnonzero(numbers >= 0)
    steps = _FORWARD_STEPS @ np.array(numbers.strides) // numbers.itemsize
    keys = _edge_keys(numbers.ravel(), voxels, steps, np.ascontiguousarray(channels[:, mask].T))
    keys.sort()
    roots, tail, head = _join(keys, numbers.ravel(), voxels, steps, scale)
    _, members, sizes = np.unique(roots, return_inverse=True, return_counts=True)
    members = members.astype(np.int32)
    tail = members[tail]
    head = members[head]
    labels = np.append(members, np.int32(-1))[numbers[1:-1, 1:-1, 1:-1]]
    between = tail != head
    return labels, sizes, tail[between], head[between]


@njit(cache=True, nogil=True)
def _edge_keys(numbers: np.ndarray, voxels: np.ndarray, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An edge's difference is in its key's high half, where a float's bits sort as the float does."""
    keys = np.empty(len(voxels) * len(steps), np.uint64)
    count = 0
    differences = np.empty(1, np.float32)
    bits = differences.view(np.uint32)
    for tail in range(len(voxels)):
        for step in range(len(steps)):
            head = numbers[voxels[tail] + steps[step]]
            if head >= 0:
                square = np.float32(0)
                for channel in range(values.shape[1]):
                    square += (values[tail, channel] - values[head, channel]) ** 2
                differences[0] = np.sqrt(square)
                keys[count] = np.uint64(bits[0]) << np.uint64(32) | np.uint64(tail * len(steps) + step)
                count += 1
    return keys[:count]


@njit(cache=True, nogil=True)
def _join(
    keys: np.ndarray, numbers: np.ndarray, voxels: np.ndarray, steps: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel's root, and the ends of the edges that were refused."""
    tails = np.empty(len(keys), np.int32)
    heads = np.empty(len(keys), np.int32)
    for edge in range(len(keys)):  # a loop of its own, so that its cache misses overlap
        tail, step = divmod(np.int64(keys[edge] & np.uint64(0xFFFFFFFF)), len(steps))
        tails[edge] = tail
        heads[edge] = numbers[voxels[tail] + steps[step]]
    differences = (keys >> np.uint64(32)).astype(np.uint32).view(np.float32)
    parents = np.arange(len(voxels), dtype=np.int32)
    sizes = np.ones(len(voxels), np.int32)
    limits = np.full(len(voxels), scale, np.float32)
    refused = 0
    for edge in range(len(keys)):
        ours = find_root(parents, tails[edge])
        theirs = find_root(parents, heads[edge])
        if ours == theirs:
            continue
        if differences[edge] < min(limits[ours], limits[theirs]):
            if sizes[ours] < sizes[theirs]:
                ours, theirs = theirs, ours
            parents[theirs] = ours
            sizes[ours] += sizes[theirs]
            limits[ours] = differences[edge] + scale / sizes[ours]
        else:
            tails[refused] = ours
            heads[refused] = theirs
            refused += 1
    for voxel in range(len(parents)):
        parents[voxel] = find_root(parents, voxel)
    return parents, tails[:refused], heads[:refused]
