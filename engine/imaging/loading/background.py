"""Undoes what other tools leave in a stripped scan: faint noise around the brain, and z-scores within it."""

import numpy as np

from engine.imaging.skull import has_skull
from engine.imaging.volume import Volume

_SAMPLE = (slice(None, None, 4),) * 3
_CORNER_VOXELS = 5
_LEAST_NOISE = 0.005  # of the bright level; interpolation leaves ripples that never reach the corners
_MOST_NOISE = 0.2
_MOST_STRAY = 0.1
_LEAST_BACKGROUND = 0.2
_LEAST_NEGATIVE = 0.2  # z-scores leave about half of the brain below zero, and interpolation a few voxels
_DARKEST_PERCENTILE = 0.05
_LEAST_MEAN = 2.5  # in deviations above zero; a T2 may have no voxel near its true zero


def with_plain_background(scan: Volume) -> Volume:
    """A stripped scan with one value outside the brain, and higher ones inside. Others stay as they are."""
    lifted = _lifted(scan)
    if not has_skull(lifted):
        return lifted
    # Noise fills the whole picture, as a head does.
    denoised = _denoised(scan)
    if denoised is None:
        return scan
    lifted = _lifted(denoised)
    return scan if has_skull(lifted) else lifted


def _lifted(scan: Volume) -> Volume:
    """Z-scores put the background among the brain's values, where the models expect it below them."""
    background = scan.background
    sample = scan.data[_SAMPLE]
    values = sample[sample != background]
    has_background = 0 < values.size <= (1 - _LEAST_BACKGROUND) * sample.size
    if not has_background or np.mean(values < background) < _LEAST_NEGATIVE:
        return scan
    darkest, brightest = np.percentile(values, [_DARKEST_PERCENTILE, 99]).astype(np.float32)
    darkest = min(darkest, np.float32(values.mean() - _LEAST_MEAN * values.std()))
    floor = (brightest - darkest) / 100
    lifted = np.maximum(scan.data.astype(np.float32) - darkest, 0) + floor
    return Volume(np.where(scan.data != background, lifted, 0), scan.grid)


def _denoised(scan: Volume) -> Volume | None:
    """None unless what stands above the noise is one solid body of a brain's size."""
    ends = [np.r_[: min(_CORNER_VOXELS, size), -min(_CORNER_VOXELS, size) : 0] for size in scan.grid.shape]
    corners = scan.data[np.ix_(*ends)].astype(np.float32)
    level = np.median(corners)
    bright = np.percentile(np.abs(scan.data[_SAMPLE] - level), 99)
    noise = max(1.25 * np.percentile(np.abs(corners - level), 99.9), _LEAST_NOISE * bright)
    if noise > _MOST_NOISE * bright:
        return None
    shifted = scan.data - level
    signal = np.abs(shifted) > noise
    if has_skull(_lifted(Volume(shifted * signal, scan.grid))):
        return None
    brain = _largest_body(signal)
    # In a head, bone is as dark as air: it parts the scalp from the brain, or leaves hollows.
    if np.count_nonzero(signal ^ brain) > _MOST_STRAY * np.count_nonzero(brain):
        return None
    return Volume(np.where(brain, shifted, 0).astype(np.float32), scan.grid)


def _largest_body(signal: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    labels, count = ndimage.label(ndimage.binary_closing(signal) | signal)
    if not count:
        return signal
    largest = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    outside, _ = ndimage.label(np.pad(~largest, 1, constant_values=True))
    return np.asarray(outside != outside[0, 0, 0])[1:-1, 1:-1, 1:-1]
