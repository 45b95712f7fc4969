"""Brings an algorithm that has no count of its own to a target, by merging its smallest pieces."""

import numpy as np
from numba import njit

from engine.graphs.algorithms.connectivity import connected_pieces, find_root
from engine.graphs.algorithms.seeds import lattice_cells
from engine.graphs.methods import Target
from engine.graphs.region_graph import region_edges

_HALVINGS = 7
_ENOUGH = 0.9


def merged_to_count(labels: np.ndarray, channels: np.ndarray, target: Target) -> np.ndarray:
    """`labels` is -1 outside the mask. Its clusters need not be connected."""
    mask = labels >= 0
    pieces, means, sizes = connected_pieces(labels, channels)
    if len(sizes) < _ENOUGH * target.count:  # only in a nearly flat picture, which has no borders to follow
        cells = lattice_cells(mask.shape, max(0.7 * target.spacing(mask), 1))
        numbers = np.unique(pieces.astype(np.int64) * cells.size + cells, return_inverse=True)[1]
        pieces, means, sizes = connected_pieces(np.where(mask, numbers, -1).astype(np.int32), channels)
    edges = region_edges(pieces, len(sizes))
    tail, head = edges[:, edges[0] < edges[1]]
    order = np.argsort(np.square(means[tail] - means[head]).sum(axis=1))
    return relabelled(pieces, merge_smallest(tail[order], head[order], sizes, target.count))


def merge_smallest(tail: np.ndarray, head: np.ndarray, sizes: np.ndarray, count: float) -> np.ndarray:
    """Each piece's root, after `merge_small` at about the least size that leaves `count` of them."""
    low = 1.0
    high = sizes.sum() / max(count, 1) + 1
    wanted = max(round(count), 1)
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        _, left = merge_small(tail, head, sizes, middle, wanted)
        if left > wanted:
            low = middle
        else:
            high = middle
    return np.asarray(merge_small(tail, head, sizes, high, wanted)[0])


@njit(cache=True, nogil=True)
def merge_small(
    tail: np.ndarray, head: np.ndarray, sizes: np.ndarray, least_size: float, fewest: int
) -> tuple[np.ndarray, int]:
    """Along the edges in their order, join pieces while either is too small. Gives roots, and how many."""
    count = len(sizes)
    parents = np.arange(count, dtype=np.int32)
    sizes = sizes.copy()
    for edge in range(len(tail)):
        if count <= fewest:
            break
        ours = find_root(parents, tail[edge])
        theirs = find_root(parents, head[edge])
        if ours != theirs and min(sizes[ours], sizes[theirs]) < least_size:
            if sizes[ours] < sizes[theirs]:
                ours, theirs = theirs, ours
            parents[theirs] = ours
            sizes[ours] += sizes[theirs]
            count -= 1
    for piece in range(len(parents)):
        parents[piece] = find_root(parents, piece)
    return parents, count


def relabelled(pieces: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Numbers the voxels from 0 by their piece's root; -1 stays."""
    return np.asarray(np.append(np.unique(roots, return_inverse=True)[1], -1).astype(np.int32)[pieces])
