"""The graph of supervoxels: section 2.3.4 of the spectral-spatial paper."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numba import njit

# The paper's five "quintile values" of each sequence, read as the middle of each fifth.
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_INTENSITY_LIMIT = 16.0  # standard deviations
_RECENT_PAIRS = 1 << 14


@dataclass(frozen=True, eq=False)
class RegionGraph:
    labels: np.ndarray
    """(z, y, x): each voxel's node, or -1."""
    features: np.ndarray
    """(nodes, channels x 5): the quantiles of the first channel, then of the next."""
    sizes: np.ndarray
    """(nodes,), in voxels."""
    centroids: np.ndarray
    """(nodes, 3), in voxels."""
    edges: np.ndarray
    """(2, edges): supervoxels that share a face, both ways round, sorted by the first row."""

    def parents(self, coarser: np.ndarray) -> np.ndarray:
        """For each node, the median of its voxels' `coarser` labels: the majority's, if there is one."""
        inside = self.labels >= 0
        keys = np.sort(self.labels[inside].astype(np.int64) << 32 | coarser[inside])
        return np.asarray(keys[np.cumsum(self.sizes) - self.sizes // 2 - 1] & 0xFFFFFFFF)


def build_graph(labels: np.ndarray, channels: np.ndarray) -> RegionGraph:
    count = int(labels.max()) + 1
    with ThreadPoolExecutor() as pool:
        edges = pool.submit(region_edges, labels, count)
        sizes, positions = _sum_positions(labels, count)
        features = pool.map(lambda channel: _quantiles(labels, channel, sizes), channels)
        centroids = (positions / sizes[:, None]).astype(np.float32)
        return RegionGraph(labels, np.hstack(list(features)), sizes, centroids, edges.result())


def _quantiles(labels: np.ndarray, channel: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    # With the node in a key's high bits and the intensity in the rest, one SIMD sort orders every node.
    bits = min(32 - len(sizes).bit_length(), 20)
    levels_per_unit = (2**bits - 1) / (2 * _INTENSITY_LIMIT)
    keys = np.empty(sizes.sum(), np.uint32)
    _pack_keys(labels.ravel(), channel.ravel(), bits, levels_per_unit, keys)
    keys.sort()
    ranks = (np.cumsum(sizes) - sizes)[:, None] + QUANTILES * (sizes[:, None] - 1)
    below, above = (keys[side(ranks).astype(int)] & (2**bits - 1) for side in (np.floor, np.ceil))
    levels = below + (ranks % 1) * (above - below)
    return np.asarray(levels / levels_per_unit - _INTENSITY_LIMIT, np.float32)


def region_edges(labels: np.ndarray, count: int) -> np.ndarray:
    low, high = np.divmod(_touching_pairs(labels, count), count)
    keys = np.sort(np.concatenate([low * count + high, high * count + low]))
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count))


@njit(cache=True, nogil=True)
def _pack_keys(
    labels: np.ndarray, values: np.ndarray, bits: int, levels_per_unit: float, keys: np.ndarray
) -> None:
    at = 0
    for voxel in range(labels.size):
        if labels[voxel] >= 0:
            value = min(max(values[voxel], -_INTENSITY_LIMIT), _INTENSITY_LIMIT)
            level = int((value + _INTENSITY_LIMIT) * levels_per_unit + 0.5)
            keys[at] = (labels[voxel] << bits) | level
            at += 1


@njit(cache=True, nogil=True)
def _sum_positions(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.zeros(count, np.int64)
    positions = np.zeros((count, 3), np.int64)
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                node = labels[z, y, x]
                if node >= 0:
                    sizes[node] += 1
                    positions[node, 0] += z
                    positions[node, 1] += y
                    positions[node, 2] += x
    return sizes, positions


@njit(cache=True, nogil=True)
def _touching_pairs(labels: np.ndarray, count: int) -> np.ndarray:
    """Keys of nodes that share a face. A table of recent pairs leaves out most repeats."""
    pairs = np.empty(3 * labels.size, np.int64)
    recent = np.full(_RECENT_PAIRS, -1, np.int64)
    found = 0
    for z in range(labels.shape[0]):
        for y in range(labels.shape[1]):
            for x in range(labels.shape[2]):
                node = labels[z, y, x]
                if node < 0:
                    continue
                behind = (
                    labels[max(z - 1, 0), y, x],
                    labels[z, max(y - 1, 0), x],
                    labels[z, y, max(x - 1, 0)],
                )
                for other in behind:
                    if other >= 0 and other != node:
                        low = np.int64(min(node, other))
                        high = np.int64(max(node, other))
                        slot = (low * 131 + high) & (_RECENT_PAIRS - 1)
                        if recent[slot] != low * count + high:
                            pairs[found] = recent[slot] = low * count + high
                            found += 1
    return pairs[:found]
