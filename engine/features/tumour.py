"""A region of a case, with its scans, in the one voxel order in which features are computed.

Arrays are (z, y, x), towards superior, posterior and left: the order of DICOM and of BraTS files.
Wavelets are not symmetric, so without this the order in which a file was saved would change features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numba import njit

from engine.errors import InputError
from engine.features.protocol import UnmeasurableError
from engine.imaging.formats.image_file import MAX_VOXELS
from engine.imaging.grid import Box, Grid, bounding_box, regrid
from engine.imaging.volume import STRUCTURE_TITLES, LabelMap, Volume

DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
"""The 13 ways to a neighbour, of each opposite pair the one that leads further on in memory."""


@dataclass(frozen=True, eq=False)
class Scan:
    data: np.ndarray
    background: float = 0.0
    mean: float = 0.0
    deviation: float = 1.0

    def part(self, indices: Sequence[slice | np.ndarray], dtype: type = np.float64) -> np.ndarray:
        """The voxels at these indices, standardised, with the background left at zero."""
        # Slices come first, since they copy nothing.
        data = self.data[tuple(index if isinstance(index, slice) else slice(None) for index in indices)]
        for axis, index in enumerate(indices):
            if not isinstance(index, slice):
                data = data.take(index, axis)
        values: np.ndarray = data.astype(dtype, order="C")
        signal = values != values.dtype.type(self.background)
        values -= self.mean
        values /= self.deviation
        values *= signal
        return values

    def as_stored(self) -> "Scan":
        return Scan(self.data)

    def standardised(self, spread: float = 1.0) -> "Scan":
        """The scan with zero mean and this deviation, over the voxels that are not background."""
        mean, deviation = _signal_moments(self.data, self.background)
        return replace(self, mean=mean, deviation=deviation / spread)


@dataclass(frozen=True, eq=False)
class Lattice:
    """A region's voxels in a flat, padded box, so that a neighbour is a fixed step away."""

    shape: tuple[int, ...]
    places: np.ndarray

    @classmethod
    def of(cls, inside: np.ndarray, margin: int = 1) -> "Lattice":
        padded = np.pad(inside, margin)
        return cls(padded.shape, np.flatnonzero(padded).astype(np.uint32))

    def steps(self, offsets: np.ndarray = DIRECTIONS) -> np.ndarray:
        return np.asarray(offsets @ [self.shape[1] * self.shape[2], self.shape[2], 1])

    def blank(self, count: int) -> np.ndarray:
        """For images of grey levels, which run from 1: zero is outside the region."""
        return np.zeros((count, int(np.prod(self.shape))), np.uint16)


@dataclass(frozen=True, eq=False)
class Tumour:
    scans: Mapping[str, Volume]
    """Whole, on `grid`."""
    grid: Grid
    box: Box
    inside: np.ndarray
    """The region, within `box`."""

    def scan(self, sequence: str) -> Scan:
        volume = self.scans[sequence]
        return Scan(volume.data, float(volume.background))

    @cached_property
    def voxels(self) -> np.ndarray:
        """The region's voxels, as flat indices into `box`."""
        return np.flatnonzero(self.inside)

    @cached_property
    def widest_slice(self) -> int:
        """Its index within `box`."""
        return int(self.inside.sum(axis=(1, 2)).argmax())

    @property
    def pixel_aspect(self) -> float:
        return float(self.grid.spacing_mm[1] / self.grid.spacing_mm[2])

    def shown(self, values: np.ndarray) -> np.ndarray:
        """The widest slice of the region's values."""
        pixels = np.full(self.inside.shape[1:], np.nan)
        start = np.count_nonzero(self.inside[: self.widest_slice])
        inside = self.inside[self.widest_slice]
        pixels[inside] = values[start : start + np.count_nonzero(inside)]
        return pixels


def tumour_of(scans: Mapping[str, Volume], mask: LabelMap, region: str, voxel_mm: float = 0) -> Tumour:
    """`scans` are on the mask's grid."""
    title = STRUCTURE_TITLES[region].lower()
    grid = mask.grid.radiological()
    if region not in mask.structures:
        raise UnmeasurableError(f"The mask does not tell the {title} apart.")
    box, inside = _region(mask.on(grid), region, f"The {title}")
    resampled = bool(voxel_mm) and not np.allclose(grid.spacing_mm, voxel_mm, rtol=1e-3)
    if resampled:
        grid = grid.respaced(voxel_mm)
        if np.prod(grid.shape, dtype=float) > MAX_VOXELS:
            raise InputError(
                f"At {voxel_mm:g} mm the scans would have over {MAX_VOXELS:,} voxels, the limit. "
                "Choose a larger voxel_mm."
            )
        box, inside = _region(mask.on(grid), region, f"At {voxel_mm:g} mm, the {title}")

    def moved(scan: Volume) -> Volume:
        # Resampling fills in with zeros, which must then be the background.
        data = scan.data
        if resampled and scan.background:
            data -= np.float32(scan.background)
        return Volume(regrid(data, scan.grid, grid, smooth=True), grid)

    return Tumour({name: moved(scan) for name, scan in scans.items()}, grid, box, inside)


def _region(mask: LabelMap, region: str, subject: str) -> tuple[Box, np.ndarray]:
    labelled = bounding_box(mask.data) or (slice(0, 1),) * 3
    inside = replace(mask, data=mask.data[labelled]).region(region)
    within = bounding_box(inside)
    if within is None:
        raise UnmeasurableError(f"{subject} is empty.")
    inside = np.ascontiguousarray(inside[within])
    if inside.size == 1:
        raise UnmeasurableError(f"{subject} is one voxel.")
    if min(inside.shape) == 1:
        raise UnmeasurableError(f"{subject} lies on one slice.")
    box = tuple(
        slice(outer.start + side.start, outer.start + side.stop)
        for outer, side in zip(labelled, within, strict=True)
    )
    return box, inside


def _signal_moments(data: np.ndarray, background: float) -> tuple[float, float]:
    forwards = np.flip(data, tuple(axis for axis, stride in enumerate(data.strides) if stride < 0))
    values = forwards.ravel("K").view()
    values.flags.writeable = False  # as arrays from files are, so that one kernel is compiled for both
    count, total, squares = _sums(values, background)
    mean = total / max(count, 1)
    variance = squares / max(count, 1) - mean**2
    if variance <= 0:
        raise UnmeasurableError("A scan has one intensity besides its background.")
    return background + mean, variance**0.5


@njit(cache=True, nogil=True, fastmath=True)
def _sums(values: np.ndarray, background: float) -> tuple[int, float, float]:
    count = 0
    total = 0.0
    squares = 0.0
    for index in range(len(values)):
        value = values[index] - background
        if value != 0:
            count += 1
        total += value
        squares += value * value
    return count, total, squares
