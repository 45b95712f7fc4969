"""Tells a head from a brain that has been cut out of it."""

import numpy as np

from engine.imaging.grid import bounding_box, regrid
from engine.imaging.volume import Volume

# Adult brains with their CSF stay under 2,100 ml; a head with its skull is over 3,000 ml.
BRAIN_ML = (100, 2400)
_WIDEST_BRAIN_MM2 = 23_000
_SAMPLE_MM = 4
_SKULL_DEPTH_MM = 20
_MOST_DARK_RINGED = 0.6
_HEAD_MM = (85, 110)  # the least that is taken for a head, and what always is
_LEAST_CORRELATION = 0.9
_FAINT = 0.2  # of the bright level


def has_skull(scan: Volume) -> bool:
    """By its size, by its widest slice, or by a dark ring below its surface: a child's head is small."""
    axial = scan.grid.axial()
    data = regrid(scan.data, scan.grid, axial)
    spacing = axial.spacing_mm
    steps = np.maximum(_SAMPLE_MM // spacing, 1).astype(int)
    signal = data[:: steps[0], :: steps[1], :: steps[2]] != scan.background
    areas_mm2 = signal.sum(axis=(1, 2)) * (spacing * steps)[1:].prod()
    if areas_mm2.max() > _WIDEST_BRAIN_MM2 or areas_mm2.sum() * (spacing * steps)[0] > BRAIN_ML[1] * 1000:
        return True
    if bounding_box(signal) is None:
        return False
    widest = np.argsort(-areas_mm2, kind="stable")[:8] * steps[0]
    rows = data[widest, : data.shape[1] // steps[1] * steps[1]].astype(np.float32) - scan.background
    rows = rows.reshape(-1, steps[1], data.shape[2]).mean(axis=1)  # or noise would pass for bone
    return ringed_share(rows, spacing[2]) > _MOST_DARK_RINGED


def ringed_share(rows: np.ndarray, step_mm: float) -> float:
    """Of the rays from the left and the right, those that meet bright scalp, then dark bone, then brain."""
    rows = rows[np.count_nonzero(rows, axis=1) * step_mm > 4 * _SKULL_DEPTH_MM]
    if not len(rows):
        return 0.0
    rays = np.concatenate([rows, rows[:, ::-1]]) / np.median(np.abs(rows[rows != 0]))
    depths = (rays != 0).argmax(axis=1)[:, None] + np.arange(max(round(_SKULL_DEPTH_MM / step_mm), 1))
    below = np.take_along_axis(rays, depths.clip(max=rays.shape[1] - 1), axis=1)
    return float(((np.maximum.accumulate(below, axis=1) > 0.7) & (below < 0.35)).any(axis=1).mean())


def is_whole_head(scan: Volume) -> bool:
    """By its longest run of like outlines: some data sets stack slices of several planes in one file."""
    spacing = scan.grid.spacing_mm
    extent = spacing * scan.grid.shape
    axis = int(spacing.argmax())
    if spacing[axis] < 2 * spacing.min():
        return bool(extent.min() >= _HEAD_MM[0])
    step = max(int(_SAMPLE_MM // spacing.min()), 1)
    slices = np.moveaxis(scan.data, axis, 0)[:, ::step, ::step].astype(np.float32)
    slices -= slices.min()
    slices /= np.percentile(slices, 99) or 1
    from_air = np.abs(slices - np.median(slices[:, [0, -1]]))
    from_air /= np.percentile(from_air, 99) or 1
    outlines = (
        slices.clip(0, _FAINT),
        slices.clip(_FAINT, 2 * _FAINT),  # evening out the coils brightens the air, differently in each slice
        from_air.clip(0, _FAINT),  # a phase-sensitive inversion recovery has its air at mid grey
    )
    correlations = np.max([_neighbour_correlations(outline) for outline in outlines], axis=0)
    breaks = np.flatnonzero(correlations < _LEAST_CORRELATION)
    longest_mm = np.diff([-1, *breaks, len(slices) - 1]).max() * spacing[axis]
    return bool(longest_mm >= np.clip(0.8 * extent[axis], *_HEAD_MM))


def _neighbour_correlations(slices: np.ndarray) -> np.ndarray:
    """Of each slice with the next."""
    from scipy import ndimage

    outlines = ndimage.gaussian_filter(slices, (0, 1, 1)).reshape(len(slices), -1)
    outlines -= outlines.mean(axis=1, keepdims=True)
    outlines /= np.linalg.norm(outlines, axis=1, keepdims=True) + 1e-6
    return np.asarray((outlines[1:] * outlines[:-1]).sum(axis=1))
