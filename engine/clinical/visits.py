"""A patient's visits, laid over each other, and which focus of one is which of the next."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from engine.clinical.foci import Focus
from engine.clinical.lines import positions_of
from engine.clinical.measurements import Criteria, cropped_axial, foci_of
from engine.imaging.case import Case
from engine.imaging.grid import Grid, regrid
from engine.imaging.volume import LabelMap, Volume

_PREFERRED = ("t1ce", "t1", "flair", "t2")
_BRAIN_LEVEL = 0.08
_ALREADY_ALIGNED = 0.99
_LEAST_OVERLAP = 0.85
_LEAST_TURN = np.radians(2)
_MOST_DRIFT_MM = 5.0


@dataclass(frozen=True, eq=False)
class TimePoint:
    """One visit's scans and outline."""

    case: Case
    mask: LabelMap
    criteria: Criteria
    outline: str
    """The name of the model, or of the file, that the mask is from."""
    confirmed: bool = False
    motion: np.ndarray | None = field(default_factory=lambda: np.eye(4))
    """From its millimetres to those of the latest visit. None if the two could not be aligned."""

    @property
    def date(self) -> datetime.date | None:
        return self.case.details.scan_date

    def placed(self, grid: Grid) -> Grid:
        """Where a grid of this visit lies in the latest."""
        return grid if self.motion is None else Grid(grid.shape, self.motion @ grid.affine)

    def foci(self, region: str) -> list[Focus]:
        """Measured in the latest visit's axial planes, so that a tilt of the head is no change in size."""
        mask = cropped_axial(self.mask)
        if self.motion is not None and _turn(self.motion) >= _LEAST_TURN:
            return foci_of(replace(mask, grid=self.placed(mask.grid)), region, self.criteria)
        # Resampling for so small a turn would add more error than it takes away.
        return [
            replace(focus, grid=self.placed(focus.grid)) for focus in foci_of(mask, region, self.criteria)
        ]


@dataclass(frozen=True, eq=False)
class Track:
    """One lesion over time. At a visit it has no focus if it is absent, and several if it has split."""

    foci: list[list[Focus]]
    """By visit, oldest first."""


def motion_between(earlier: Case, latest: Case) -> np.ndarray | None:
    """The rigid motion from one visit's millimetres to the other's. None if the brains do not then agree."""
    from engine.imaging.preprocessing.registration import coarse, register

    shared = [role for role in _PREFERRED if role in earlier.sequences and role in latest.sequences]
    moving, fixed = (coarse(_scan_of(case, shared)) for case in (earlier, latest))
    if min(_overlaps(moving, fixed, np.eye(4))) >= _ALREADY_ALIGNED:
        return np.eye(4)
    motion = register(moving, fixed)
    return motion if max(_overlaps(moving, fixed, motion)) >= _LEAST_OVERLAP else None


def tracks_of(foci_by_visit: Sequence[Sequence[Focus]]) -> list[Track]:
    """Foci of successive visits are one lesion if they overlap, or else are close and have no other match."""
    lesions = DisjointSet([focus for foci in foci_by_visit for focus in foci])
    for before, after in pairwise(foci_by_visit):
        for earlier, later in _matches(before, after):
            lesions.merge(earlier, later)
    return [
        Track([[focus for focus in foci if focus in members] for foci in foci_by_visit])
        for members in lesions.subsets()
    ]


def _matches(before: Sequence[Focus], after: Sequence[Focus]) -> list[tuple[Focus, Focus]]:
    positions = {focus: positions_of(focus.body, focus.grid) for focus in (*before, *after)}
    centres = {focus: _centre_mm(focus.grid) for focus in positions}
    near = [
        (earlier, later)
        for earlier, later in product(before, after)
        if np.linalg.norm(centres[earlier] - centres[later]) <= _reach_mm(earlier) + _reach_mm(later)
    ]
    matches = [(earlier, later) for earlier, later in near if _covers(earlier, positions[later])]
    matched = {focus for pair in matches for focus in pair}

    # A small lesion can move by its own width, as oedema comes and goes.
    gaps = {}
    for earlier, later in near:
        if matched.isdisjoint((earlier, later)) and earlier.body.any() and later.body.any():
            gaps[earlier, later] = KDTree(positions[earlier]).query(positions[later])[0].min()
    for pair in sorted(gaps, key=gaps.__getitem__):
        if gaps[pair] <= _MOST_DRIFT_MM and matched.isdisjoint(pair):
            matches.append(pair)
            matched.update(pair)
    return matches


def _centre_mm(grid: Grid) -> np.ndarray:
    return np.asarray(grid.affine[:3] @ [*np.subtract(grid.shape, 1) / 2, 1])


def _reach_mm(focus: Focus) -> float:
    return float(np.linalg.norm(focus.grid.spacing_mm * focus.grid.shape) + _MOST_DRIFT_MM) / 2


def _covers(focus: Focus, positions_mm: np.ndarray) -> bool:
    to_index = np.linalg.inv(focus.grid.affine)
    indices = np.rint(positions_mm @ to_index[:3, :3].T + to_index[:3, 3]).astype(int)
    in_box = ((indices >= 0) & (indices < focus.grid.shape)).all(axis=1)
    return bool(focus.body[tuple(indices[in_box].T)].any())


def _scan_of(case: Case, shared: Sequence[str]) -> Volume:
    scan = case.sequences[next(role for role in (*shared, *_PREFERRED) if role in case.sequences)]
    if scan.background:
        return Volume(np.where(scan.data == scan.background, 0, scan.data - scan.data.min()), scan.grid)
    return scan


def _overlaps(moving: Volume, fixed: Volume, motion: np.ndarray) -> list[float]:
    """The share of each brain that lies in the other."""
    moved = regrid(moving.data, Grid(moving.grid.shape, motion @ moving.grid.affine), fixed.grid)
    shared = np.count_nonzero((moved > _BRAIN_LEVEL) & (fixed.data > _BRAIN_LEVEL))
    return [float(shared / np.count_nonzero(scan.data > _BRAIN_LEVEL)) for scan in (moving, fixed)]


def _turn(motion: np.ndarray) -> float:
    """In radians."""
    return float(np.arccos(np.clip((np.trace(motion[:3, :3]) - 1) / 2, -1, 1)))
