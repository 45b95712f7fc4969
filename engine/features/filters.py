"""Separable filters of a box of a scan, which give what filtering the whole scan would.

A filter along one axis is a matrix with its edge rule folded in, so filtering is a matrix product, and
only the voxels within its reach of the box are touched.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pywt

from engine.features.names import BANDS
from engine.features.tumour import Scan
from engine.imaging.grid import Box

Operators = Mapping[str, np.ndarray]
"""Along one axis: (outputs, inputs) matrices, each under a letter."""

_BLOCK = 24  # outputs in one product: fewer skip more of a matrix's zeros, more keep the processor busy
_GAUSSIAN_REACH = 4
_RECURSIVE_REACH = 7  # in deviations
# Deriche's two damped waves, as ITK's recursive Gaussian has them: frequencies and decays, then the
# heights of the cosines and of the sines for smoothing and for the second derivative.
_FREQUENCIES = np.array([0.6681, 2.0787])
_DECAYS = np.array([-1.3932, -1.3732])
_SMOOTHING = ((1.3530, -0.3531), (1.8151, 0.0902))
_SECOND = ((-1.3563, 0.3446), (5.2318, -2.2355))


def subbands(
    scan: Scan, box: Box, wavelet: str, levels: int, wanted: Sequence[str] = BANDS[1:]
) -> Iterator[tuple[str, np.ndarray]]:
    """The periodic, undecimated transform, level by level in the order of `BANDS`. `box` may overhang."""
    for level in range(levels):
        operators: list[Operators] = []
        for size, side in zip(scan.data.shape, box, strict=True):
            both = _wavelet_matrices(size, wavelet, levels)[level]
            rows = np.arange(side.start, side.stop)
            operators.append({letter: matrix.take(rows, 0, mode="wrap") for letter, matrix in both.items()})
        data, operators = _reached(scan, operators, np.float64)
        yield from _products(data, operators, wanted)


def laplacian_of_gaussian(scan: Scan, box: Box, sigma_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    """The filtered box, scale-normalised as ITK's is."""
    operators: list[Operators] = [
        {letter: _replicating(taps, size, side) for letter, taps in _recursive_taps(sigma_mm / step).items()}
        for size, side, step in zip(scan.data.shape, box, spacing_mm, strict=True)
    ]
    data, operators = _reached(scan, operators, np.float32)
    z, y, x = operators
    smooth = _along(data, z["S"], 0)
    curved = _along(_along(data, z["D"], 0), y["S"], 1)
    curved += _along(smooth, y["D"], 1)
    return np.asarray(_along(curved, x["S"], 2) + _along(_along(smooth, y["S"], 1), x["D"], 2))


def gaussian(scan: Scan, box: Box, sigma_mm: float, spacing_mm: np.ndarray) -> np.ndarray:
    if not sigma_mm:
        return scan.part(box)
    operators = []
    for size, side, sigma in zip(scan.data.shape, box, sigma_mm / spacing_mm, strict=True):
        reach = round(_GAUSSIAN_REACH * sigma)
        taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        operators.append({"S": _replicating(taps / taps.sum(), size, side)})
    [(_, smooth)] = _products(*_reached(scan, operators, np.float64), ["SSS"])
    return smooth


@lru_cache(maxsize=16)
def _wavelet_matrices(size: int, wavelet: str, levels: int) -> list[Operators]:
    """PyWavelets' own transform of each unit vector. It needs a length that halves; wrapping gives one."""
    units = np.eye(size)[:, np.arange(size + -size % 2**levels) % size]
    return [{"L": low.T, "H": high.T} for low, high in reversed(pywt.swt(units, wavelet, levels))]


def _recursive_taps(sigma: float) -> dict[str, np.ndarray]:
    """The impulse responses of ITK's smoothing and second derivative, for a deviation in voxels."""
    reach = int(4 * _RECURSIVE_REACH * sigma) + 2  # far enough for exact sums
    distances = np.abs(np.arange(-reach, reach + 1)) / sigma
    angles = np.outer(distances, _FREQUENCIES)
    decays = np.exp(np.outer(distances, _DECAYS))
    smooth, second = (
        ((np.cos(angles) * cosines + np.sin(angles) * sines) * decays).sum(1)
        for cosines, sines in (_SMOOTHING, _SECOND)
    )
    smooth /= smooth.sum()
    second -= second.sum() * smooth
    second /= (second * distances**2).sum() / 2
    edge = int(_RECURSIVE_REACH * sigma) + 1
    kept = np.clip(np.arange(-reach, reach + 1), -edge, edge) + edge  # the tails are added to the last taps
    return {"S": np.bincount(kept, smooth), "D": np.bincount(kept, second)}


def _replicating(taps: np.ndarray, size: int, side: slice) -> np.ndarray:
    """Centred taps, where the edge voxels go on for ever."""
    rows = np.arange(side.stop - side.start)[:, None]
    columns = (rows + side.start + np.arange(len(taps)) - len(taps) // 2).clip(0, size - 1)
    entries = (rows * size + columns).ravel()
    matrix = np.bincount(entries, weights=np.tile(taps, len(rows)), minlength=len(rows) * size)
    return matrix.reshape(-1, size)


def _reached(scan: Scan, operators: Sequence[Operators], dtype: type) -> tuple[np.ndarray, list[Operators]]:
    """The voxels that the operators read, and the operators for those alone."""
    indices: list[slice | np.ndarray] = []
    for along in operators:
        read = np.flatnonzero(np.any([matrix.any(0) for matrix in along.values()], 0))
        is_unbroken = np.ptp(read) < len(read)
        indices.append(slice(read[0], read[-1] + 1) if is_unbroken else read)
    return scan.part(indices, dtype), [
        {letter: matrix[:, read].astype(dtype, order="C") for letter, matrix in along.items()}
        for along, read in zip(operators, indices, strict=True)
    ]


def _products(
    data: np.ndarray, operators: Sequence[Operators], wanted: Sequence[str], done: str = ""
) -> Iterator[tuple[str, np.ndarray]]:
    """Each of `wanted`, whose letters run x, y, z. Those that start alike share their first passes."""
    if len(done) == 3:
        yield done, data
        return
    axis = 2 - len(done)
    for letter, matrix in operators[axis].items():
        if any(name.startswith(done + letter) for name in wanted):
            yield from _products(_along(data, matrix, axis), operators, wanted, done + letter)


def _along(data: np.ndarray, matrix: np.ndarray, axis: int) -> np.ndarray:
    result = np.empty((*data.shape[:axis], len(matrix), *data.shape[axis + 1 :]), data.dtype)
    leading = int(np.prod(data.shape[:axis]))
    source = data.reshape(leading, data.shape[axis], -1)
    target = result.reshape(leading, len(matrix), -1)
    for start in range(0, len(matrix), _BLOCK):
        rows = slice(start, start + _BLOCK)
        read = np.flatnonzero(matrix[rows].any(0))
        columns = slice(read[0], read[-1] + 1)
        if axis == 2:
            np.matmul(source[:, columns, 0], matrix[rows, columns].T, out=target[:, rows, 0])
        else:
            np.matmul(matrix[rows, columns], source[:, columns], out=target[:, rows])
    return result
