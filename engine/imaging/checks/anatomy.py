"""How far two aligned scans show the same anatomy, whatever their sequences.

Sulci and ventricles give edges that run the same way in every sequence of one head, and in no other head.
The measure is the correlation of normalised gradient fields, with angles doubled so that an edge's sign
does not count. It is taken in blocks, and their median is used, so that a changed tumour does not count.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.imaging.checks.slices import PIXEL_MM, SIDE, SlicePlan, plan_slices
from engine.imaging.grid import regrid
from engine.imaging.origin import Upload
from engine.imaging.volume import Volume

SAME_HEAD = 0.18
"""Two sequences of one head agree by about 0.45, and scans of two heads by 0.09."""
_SLICES = 12
_SLAB_MM = (-1.5, 0, 1.5)
_RIM_PIXELS = 7
_BLOCKS = (_SLICES // 3, 3, SIDE // 12, 12, SIDE // 12, 12)
_LEAST_BLOCK_PIXELS = 200
_LEAST_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Edges:
    directions: np.ndarray
    """Complex, with twice the gradient's angle, and a length that nears 1 at a clear edge."""
    inside: np.ndarray
    """Away from the brain's surface, which is an edge in every patient."""

    def flipped(self, shift: int = 0) -> "Edges":
        """Reversed along each row, about a line that is `shift` half pixels from the middle."""
        directions = np.roll(self.directions[:, :, ::-1].conj(), shift, axis=2)
        return Edges(directions, np.roll(self.inside[:, :, ::-1], shift, axis=2))


def plan_for(scan: Volume) -> SlicePlan | None:
    return plan_slices(scan, _SLICES)


def edges_of(scan: Volume, plan: SlicePlan, blur_mm: float = 0) -> Edges:
    slices = plan.cut(scan, scan.background, _SLAB_MM)
    window = (1, _RIM_PIXELS, _RIM_PIXELS)
    is_tissue = ndimage.uniform_filter(slices, window) > 0.5 * slices.mean()
    inside = is_tissue & ndimage.minimum_filter(slices > 0, window)
    if not inside.any():
        return Edges(np.zeros(slices.shape, np.complex64), inside)
    levels = ndimage.gaussian_filter(np.sqrt(slices / slices.mean()), blur_mm / PIXEL_MM, axes=(1, 2))
    down, across = np.gradient(levels, axis=(1, 2))
    gradient = down + 1j * across
    squared = down**2 + across**2
    return Edges(gradient**2 / (squared + 2 * np.median(squared[inside]) + 1e-12), inside)


def agreement(first: Edges, second: Edges) -> float | None:
    """From about 0 to 1; None where the scans share too little of the brain to tell."""
    shared = first.inside & second.inside

    def block_sums(values: np.ndarray) -> np.ndarray:
        return np.asarray((values * shared).reshape(_BLOCKS).sum(axis=1).sum(axis=2).sum(axis=3))

    filled = block_sums(np.ones(shared.shape, np.float32)) > _LEAST_BLOCK_PIXELS
    if np.count_nonzero(filled) < _LEAST_BLOCKS:
        return None
    product = block_sums((first.directions * second.directions.conj()).real)
    energy = block_sums(np.abs(first.directions) ** 2) * block_sums(np.abs(second.directions) ** 2)
    return float(np.median((product / np.sqrt(energy + 1e-9))[filled]))


def mirrored(scan: Volume) -> Volume:
    axial = scan.grid.axial()
    return Volume(regrid(scan.data, scan.grid, axial)[:, :, ::-1], axial)


def registered(scan: Volume, fixed: Volume) -> Volume:
    """The scan's voxels, with a grid that lays them over `fixed`. This takes about half a second."""
    from engine.imaging.preprocessing.registration import coarse, register

    moving = _from_zero(scan)
    motion = register(coarse(moving), coarse(_from_zero(fixed)))
    return Volume(moving.data, Upload(moving.grid, motion).placed)


def _from_zero(scan: Volume) -> Volume:
    return Volume(np.subtract(scan.data, scan.background, dtype=np.float32), scan.grid)
