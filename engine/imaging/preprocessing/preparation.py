"""From a case as uploaded to what every model starts from."""

import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.skull import BRAIN_ML
from engine.imaging.volume import LabelMap, Volume

PREPARATION_VERSION = 1
"""Part of each stored result's key: raise it when `prepare` gives other values."""

_MAX_EXTENT_MM = 400
_SAMPLE = (slice(None, None, 2),) * 3  # an eighth of the voxels is plenty for a statistic

T = TypeVar("T")


@dataclass
class _Derived:
    parts: set[Hashable]
    """Its own key, and those of all that it was built from."""
    value: Any = None
    own_seconds: float = 0.0


@dataclass(frozen=True, eq=False)
class PreparedCase:
    """Axial slices at 1 mm, cropped to the brain, with each sequence's 99th percentile at 1."""

    name: str
    sequences: dict[str, np.ndarray]
    brain: np.ndarray
    grid: Grid
    reference: LabelMap | None = None
    _derived: dict[Hashable, _Derived] = field(default_factory=dict, repr=False)
    _building: list[_Derived] = field(default_factory=list, repr=False)

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Build something once for all models that ask for it under the same key."""
        started = time.perf_counter()
        if key not in self._derived:
            derived = _Derived({key})
            self._building.append(derived)
            try:
                derived.value = build()
            finally:
                self._building.pop()
            derived.own_seconds += time.perf_counter() - started
            self._derived[key] = derived
        if self._building:
            user = self._building[-1]
            user.parts |= self._derived[key].parts
            user.own_seconds -= time.perf_counter() - started
        value: T = self._derived[key].value
        return value

    def seconds_to_build(self, key: Hashable) -> float:
        """With each part that it shares counted once, whoever built it, so that models' times compare."""
        return sum(self._derived[part].own_seconds for part in self._derived[key].parts)

    def standardised(self, sequences: Sequence[str], *, saturate: bool = False) -> np.ndarray:
        """Channels with zero mean and unit deviation over the brain, (sequence, z, y, x).

        The statistics are of values cut to the 99th percentile. The values themselves are cut
        only with `saturate`, because the brightest hundredth is mostly tumour.
        """
        channels = np.empty((len(sequences), *self.brain.shape), np.float32)
        for channel, name in zip(channels, sequences, strict=True):
            scan = self.sequences[name]
            sample = np.minimum(_signal_sample(scan), 1)
            np.subtract(np.minimum(scan, 1) if saturate else scan, sample.mean(), out=channel)
            channel /= max(sample.std(), np.float32(1e-3))
        return channels


def _signal_sample(scan: np.ndarray) -> np.ndarray:
    """Some non-zero voxels. Zeros inside the brain are where this sequence's field of view ends."""
    sample = scan[_SAMPLE][scan[_SAMPLE] != 0]
    return np.asarray(sample) if sample.size else np.ones(1, np.float32)


def foreground(case: Case) -> tuple[np.ndarray, Grid]:
    """Where any sequence has signal, as axial slices cropped to it, and the grid of that crop."""
    axial = case.grid.axial()
    scans = iter(case.sequences.values())
    first = next(scans)
    signal = first.data != first.background
    for scan in scans:
        signal |= scan.data != scan.background
    signal = regrid(signal, case.grid, axial)
    box = bounding_box(signal)
    if box is None:
        raise InputError(f"{case.name} is blank in every sequence. Export the scans again.")
    return np.ascontiguousarray(signal[box]), axial.cropped(box)


def require_brain_only(case: Case, brain: np.ndarray, grid: Grid) -> None:
    name = case.name
    brain_ml = np.count_nonzero(brain) * grid.voxel_ml
    if brain_ml > BRAIN_ML[1] or case.has_skull:
        raise InputError(
            f"{name} still has its skull or background, and the models need the brain alone. The brain is "
            "not extracted from a few slices, nor when the extractor is 'none'. Add the whole scan again."
        )
    if brain_ml < BRAIN_ML[0] or (grid.spacing_mm * grid.shape).max() > _MAX_EXTENT_MM:
        raise InputError(
            f"{name} has signal in {brain_ml:,.1f} ml, within {grid.describe()}, which is not the "
            "size of a brain. Check the voxel size in the header, and the brain extraction."
        )


def prepare(case: Case) -> PreparedCase:
    native_brain, crop = foreground(case)
    require_brain_only(case, native_brain, crop)
    grid = crop.respaced(1.0)

    def scaled(scan: Volume) -> np.ndarray:
        cropped = regrid(scan.data, case.grid, crop)
        data = regrid(cropped, crop, grid, smooth=True).astype(np.float32, order="C")
        if scan.background:
            data -= scan.background
        data /= np.percentile(np.abs(_signal_sample(data)), 99)
        return data

    with ThreadPoolExecutor() as pool:
        sequences = dict(zip(case.sequences, pool.map(scaled, case.sequences.values()), strict=True))
    brain = regrid(native_brain.view(np.uint8), crop, grid).view(bool)
    reference = case.reference.on(grid) if case.reference else None
    return PreparedCase(case.name, sequences, brain, grid, reference)
