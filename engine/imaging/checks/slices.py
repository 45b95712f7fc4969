"""A few small slices through the brain: what the sequence network looks at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.imaging.grid import Grid, regrid
from engine.imaging.volume import Volume

SIDE = 96
PIXEL_MM = 2.0
_SAMPLE_MM = 4.0
_TISSUE = 0.1  # of the bright level
_BRAIN_HEIGHT_MM = 135  # what is farther below the crown is face and neck
_LEAST_AREA_MM2 = 4000
_MIDDLE = (slice(None), slice(24, 72, 2), slice(24, 72, 2))


@dataclass(frozen=True, eq=False)
class SlicePlan:
    """Where the slices lie, so that other scans of the same head can be cut alike."""

    grid: Grid
    axis: int
    indices: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    air: float
    """The intensity outside the head, in the scan that the plan was made for."""

    def cut(self, scan: Volume, air: float, offsets_mm: Sequence[float] = (0,)) -> np.ndarray:
        """Slices as (slice, SIDE, SIDE), with air at 0. Each is the sum of the planes at these offsets."""
        data = np.moveaxis(regrid(scan.data, scan.grid, self.grid, smooth=True), self.axis, 0)
        offsets = {round(offset / self.grid.spacing_mm[self.axis]) for offset in offsets_mm}
        slabs = np.zeros((len(self.indices), *data.shape[1:]), np.float32)
        for slab, index in zip(slabs, self.indices, strict=True):
            for offset in sorted(offsets):
                slab += data[min(max(index + offset, 0), len(data) - 1)].astype(np.float32)
        slabs -= np.float32(air) * len(offsets)
        return np.asarray(self.rows @ slabs.clip(0, out=slabs) @ self.columns.T)


def sample_slices(scan: Volume, count: int, axis: int | None = None) -> np.ndarray | None:
    """The scan's own slices, as `plan_slices` places them."""
    plan = plan_slices(scan, count, axis)
    return plan.cut(scan, plan.air) if plan else None


def plan_slices(scan: Volume, count: int, axis: int | None = None) -> SlicePlan | None:
    """Slices spread over the brain; None if the scan shows nothing of a brain's size.

    `axis` is 0 for axial, 1 for coronal and 2 for sagittal. By default thick slices are taken as they
    were scanned, and others axially.
    """
    axial = scan.grid.axial()
    if axis is None:
        is_thick = axial.spacing_mm.max() > 1.9 * axial.spacing_mm.min()
        axis = int(axial.spacing_mm.argmax()) if is_thick else 0
    data = np.moveaxis(regrid(scan.data, scan.grid, axial), axis, 0)
    spacing = np.array([axial.spacing_mm[axis], *np.delete(axial.spacing_mm, axis)])

    steps = np.maximum(_SAMPLE_MM // spacing, 1).astype(int)
    sample = data[:: steps[0], :: steps[1], :: steps[2]].astype(np.float32)
    air, bright = np.percentile(sample, [5, 99.5])
    tissue = sample > air + _TISSUE * (bright - air)
    areas_mm2 = tissue.sum(axis=(1, 2)) * (spacing * steps)[1:].prod()
    if areas_mm2.max() < _LEAST_AREA_MM2:
        return None

    filled = np.flatnonzero(areas_mm2 > 0.15 * areas_mm2.max()) * steps[0]
    first, last = filled[0], filled[-1]
    if axis == 0:
        first = max(first, last - _BRAIN_HEIGHT_MM / spacing[0])
    chosen = np.rint(first + (last - first) * np.linspace(0.15, 0.85, count)).astype(int)
    centre = np.argwhere(tissue[chosen // steps[0]])[:, 1:].mean(axis=0) * steps[1:]
    rows = _resampling(data.shape[1], spacing[1], centre[0])
    columns = _resampling(data.shape[2], spacing[2], centre[1])
    return SlicePlan(axial, axis, chosen, rows, columns, float(air))


def _resampling(size: int, spacing_mm: float, centre: float) -> np.ndarray:
    """The matrix that takes a line of voxels to SIDE pixels about `centre`, without aliasing."""
    positions = centre + (np.arange(SIDE) - (SIDE - 1) / 2) * PIXEL_MM / spacing_mm
    reach = max(0.75 * PIXEL_MM / spacing_mm, 1)
    weights = (1 - np.abs(positions[:, None] - np.arange(size)) / reach).clip(0)
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1), np.float32)


def channels_of(slices: np.ndarray) -> np.ndarray:
    """(slice, y, x, 2): brightness against the brain's median, and the same with its contrast evened out."""
    middle = slices[_MIDDLE]
    brain = middle[middle > _TISSUE * middle.mean()]
    if not brain.size:
        return np.zeros((*slices.shape, 2), np.float32)
    low, median, high = np.percentile(brain, [25, 50, 75]).astype(np.float32)
    brightness = np.minimum(slices / median, 4) - 1
    contrast = np.arcsinh((slices - median) / max(high - low, median / 100)) / 2
    return np.stack([brightness, contrast], axis=-1, dtype=np.float32)
