"""Makes each cluster of voxels one connected supervoxel."""

import numpy as np
from numba import njit


def make_connected(labels: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """Renumber clusters from 0 so that each is 6-connected; -1 stays outside.

    A cluster keeps its largest piece. Its other voxels join the touching supervoxel that is most
    like them, and a piece that touches none becomes a supervoxel itself.
    """
    padded = np.pad(labels, 1, constant_values=-1)
    pieces, cluster, sizes, sums = _find_pieces(padded, channels)
    by_size = np.argsort(sizes, kind="stable")
    largest = np.full(cluster.max(initial=-1) + 1, -1)
    np.maximum.at(largest, cluster[by_size], np.arange(len(sizes)))
    kept = np.zeros(len(sizes), bool)
    kept[by_size[largest[largest >= 0]]] = True
    _adopt_strays(pieces, kept, sums / sizes[:, None].astype(np.float32), channels)
    return np.asarray(_renumber(pieces, len(sizes)))


def connected_pieces(labels: np.ndarray, channels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel's 6-connected piece of its cluster, or -1, and each piece's mean intensities and size."""
    pieces, _, sizes, sums = _find_pieces(np.pad(labels, 1, constant_values=-1), channels)
    return np.ascontiguousarray(pieces[1:-1, 1:-1, 1:-1]), sums / sizes[:, None].astype(np.float32), sizes


@njit(cache=True)
def find_root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@njit(cache=True)
def _find_pieces(
    labels: np.ndarray, channels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel's piece, and each piece's cluster, size and sum of intensities."""
    depth, height, width = labels.shape
    flat = labels.ravel()
    runs = np.full(flat.size, -1, np.int32)
    parents = np.empty(flat.size, np.int32)
    count = 0
    for at in range(flat.size):
        label = flat[at]
        if label < 0:
            continue
        continues = flat[at - 1] == label
        if not continues:
            parents[count] = count
            count += 1
        runs[at] = count - 1
        for back in (at - width, at - width * height):
            if flat[back] == label and not (continues and flat[back - 1] == label):
                ours = find_root(parents, count - 1)
                theirs = find_root(parents, runs[back])
                parents[max(ours, theirs)] = min(ours, theirs)

    pieces = 0
    for run in range(count):  # a parent comes before its children, so it is numbered already
        if parents[run] == run:
            parents[run] = pieces
            pieces += 1
        else:
            parents[run] = parents[parents[run]]

    cluster = np.empty(pieces, np.int32)
    sizes = np.zeros(pieces, np.int32)
    sums = np.zeros((pieces, len(channels)), np.float32)
    volume = runs.reshape(labels.shape)
    for z in range(1, depth - 1):
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                if volume[z, y, x] >= 0:
                    piece = volume[z, y, x] = parents[volume[z, y, x]]
                    cluster[piece] = labels[z, y, x]
                    sizes[piece] += 1
                    for channel in range(len(channels)):
                        sums[piece, channel] += channels[channel, z - 1, y - 1, x - 1]
    return volume, cluster, sizes, sums


@njit(cache=True)
def _adopt_strays(pieces: np.ndarray, kept: np.ndarray, means: np.ndarray, channels: np.ndarray) -> None:
    _, height, width = pieces.shape
    flat = pieces.ravel()
    strays = np.empty(flat.size, np.int32)
    count = 0
    for at in range(flat.size):
        if flat[at] >= 0 and not kept[flat[at]]:
            strays[count] = at
            count += 1
    choices = np.empty(count, np.int32)
    while True:  # one layer a pass, so that no direction is favoured
        for index in range(count):
            at = strays[index]
            z, y, x = at // (width * height) - 1, at // width % height - 1, at % width - 1
            least = np.inf
            choices[index] = -1
            for step in (-1, 1, -width, width, -width * height, width * height):
                piece = flat[at + step]
                if piece >= 0 and kept[piece]:
                    distance = 0.0
                    for channel in range(len(channels)):
                        distance += (channels[channel, z, y, x] - means[piece, channel]) ** 2
                    if distance < least:
                        least = distance
                        choices[index] = piece
        left = 0
        for index in range(count):
            if choices[index] >= 0:
                flat[strays[index]] = choices[index]
            else:
                strays[left] = strays[index]
                left += 1
        if left == count:
            return
        count = left


@njit(cache=True)
def _renumber(pieces: np.ndarray, count: int) -> np.ndarray:
    """Number the pieces in use without gaps, and drop the padding."""
    depth, height, width = pieces.shape
    labels = np.empty((depth - 2, height - 2, width - 2), np.int32)
    numbers = np.full(count, -1, np.int32)
    used = 0
    for z in range(depth - 2):
        for y in range(height - 2):
            for x in range(width - 2):
                piece = pieces[z + 1, y + 1, x + 1]
                if piece >= 0 and numbers[piece] < 0:
                    numbers[piece] = used
                    used += 1
                labels[z, y, x] = numbers[piece] if piece >= 0 else -1
    return labels
