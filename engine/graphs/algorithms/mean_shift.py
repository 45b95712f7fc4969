"""Mean shift in position and intensity (Comaniciu and Meer 2002), with a flat kernel.

Each voxel moves to the mean of the voxels near it that are like it, until it rests at a mode. Touching
voxels whose modes lie in one cell of a lattice over that space are one piece; small pieces are then merged.
"""

import numpy as np
from numba import njit, prange

from engine.graphs.algorithms.merging import merged_to_count
from engine.graphs.methods import Target

RANGE_BANDWIDTH = 0.8
"""In standard deviations. The spatial one is half the seed spacing."""
_MOST_SHIFTS = 4
_AT_REST = 0.01
_REACH = 2  # samples to each side; a wide window is read at a stride, so that time does not grow with it


def cut(channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    spacing = target.spacing(mask)
    cells = np.floor(
        modes(channels, mask, spacing / 2) / np.array([spacing] * 3 + [RANGE_BANDWIDTH] * 4, np.float32)
    )
    labels = np.full(mask.shape, -1, np.int32)
    # Only touching voxels are compared, so a few bits of each coordinate tell their cells apart.
    labels[mask] = (cells.astype(np.int32) & 7) @ (8 ** np.arange(7, dtype=np.int32))
    return merged_to_count(labels, channels, target)


def modes(channels: np.ndarray, mask: np.ndarray, radius: float) -> np.ndarray:
    """(voxels of the mask, 7): z, y, x and four intensities."""
    stride = max(round(radius / _REACH), 1)
    margin = _REACH * stride
    values = np.full((*np.add(mask.shape, 2 * margin), 4), 1e6, np.float32)  # far from any intensity
    points = np.zeros((np.count_nonzero(mask), 7), np.float32)
    points[:, :3] = np.argwhere(mask)
    points[:, 3 : 3 + len(channels)] = channels[:, mask].T
    values[margin:-margin, margin:-margin, margin:-margin][mask] = points[:, 3:]
    window = np.argwhere(np.ones((2 * _REACH + 1,) * 3)) - _REACH
    window = stride * window[np.square(window).sum(axis=1) <= _REACH**2]
    _shift(points, values, window + margin, window.astype(np.float32))
    return points


@njit(cache=True, parallel=True, fastmath=True)
def _shift(points: np.ndarray, values: np.ndarray, window: np.ndarray, moves: np.ndarray) -> None:
    flat = values.ravel()
    limit = np.float32(RANGE_BANDWIDTH**2)
    row = 4 * values.shape[2]
    area = 4 * values.shape[1] * values.shape[2]
    offsets = window[:, 0] * area + window[:, 1] * row + window[:, 2] * 4
    for index in prange(len(points)):
        # Scalars stay in registers: a to d are intensities, and p to s a sample's differences from them.
        z, y, x, a, b, c, d = points[index]
        for _ in range(_MOST_SHIFTS):
            i, j, k = int(z + 0.5), int(y + 0.5), int(x + 0.5)
            count = dz = dy = dx = da = db = dc = dd = np.float32(0)
            for sample in range(len(offsets)):
                at = np.uint64(i * area + j * row + k * 4 + offsets[sample])
                p, q = flat[at] - a, flat[at + np.uint64(1)] - b
                r, s = flat[at + np.uint64(2)] - c, flat[at + np.uint64(3)] - d
                alike = np.float32(p * p + q * q + r * r + s * s < limit)
                count += alike
                da += alike * p
                db += alike * q
                dc += alike * r
                dd += alike * s
                dz += alike * moves[sample, 0]
                dy += alike * moves[sample, 1]
                dx += alike * moves[sample, 2]
            if not count:
                break
            z, y, x = np.float32(i) + dz / count, np.float32(j) + dy / count, np.float32(k) + dx / count
            a, b, c, d = a + da / count, b + db / count, c + dc / count, d + dd / count
            if (
                da * da + db * db + dc * dc + dd * dd < _AT_REST * limit * count * count
                and max(abs(dz), abs(dy), abs(dx)) < count / 2
            ):
                break
        for dimension, value in enumerate((z, y, x, a, b, c, d)):
            points[index, dimension] = value
