"""Scans and masks. They are different types, and neither travels without its grid."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from engine.imaging.grid import Grid, bounding_box, regrid


class Tissue(IntEnum):
    CORE = 1
    OEDEMA = 2
    ENHANCING = 3


CLASS_COUNT = len(Tissue) + 1
REGIONS = {
    "WT": (Tissue.CORE, Tissue.OEDEMA, Tissue.ENHANCING),
    "TC": (Tissue.CORE, Tissue.ENHANCING),
    "ET": (Tissue.ENHANCING,),
}
REGION_TITLES = {"WT": "Whole tumour", "TC": "Tumour core", "ET": "Enhancing tumour"}
STRUCTURES = REGIONS | {"NCR": (Tissue.CORE,), "ED": (Tissue.OEDEMA,)}
"""The regions, and the two tissues that are not regions themselves."""
STRUCTURE_TITLES = REGION_TITLES | {"NCR": "Necrotic or non-enhancing core", "ED": "Oedema"}
TISSUE_BETWEEN = {"NCR": ("TC", "ET"), "ED": ("WT", "TC")}


def structures_of(regions: Collection[str]) -> tuple[str, ...]:
    """The regions, and the tissues that can be told from them."""
    return (*regions, *(name for name, pair in TISSUE_BETWEEN.items() if set(pair) <= set(regions)))


@dataclass(frozen=True, eq=False)
class Volume:
    """Intensities of one sequence."""

    data: np.ndarray
    grid: Grid

    @property
    def background(self) -> Any:
        """The value outside the brain: zero, unless a shift in intensity has moved every corner."""
        corners = self.data[np.ix_(*[[0, -1]] * 3)]
        return corners.flat[0] if (corners == corners.flat[0]).all() else self.data.dtype.type(0)


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A `Tissue` (or 0) for each voxel, as uint8."""

    data: np.ndarray
    grid: Grid
    regions: tuple[str, ...] = tuple(REGIONS)
    """The regions that this mask can speak of. A binary mask has one."""

    @classmethod
    def blank(cls, grid: Grid) -> "LabelMap":
        return cls(np.zeros(grid.shape, np.uint8), grid)

    @property
    def structures(self) -> tuple[str, ...]:
        return structures_of(self.regions)

    def region(self, name: str) -> np.ndarray:
        inside = self.data == int(STRUCTURES[name][0])
        for tissue in STRUCTURES[name][1:]:
            inside |= self.data == int(tissue)
        return np.asarray(inside)

    def volumes_ml(self) -> dict[str, float]:
        return {name: int(np.count_nonzero(self.region(name))) * self.grid.voxel_ml for name in self.regions}

    def on(self, grid: Grid) -> "LabelMap":
        return replace(self, data=regrid(self.data, self.grid, grid), grid=grid)

    def cropped(self) -> "LabelMap":
        """A copy of just the box that is labelled."""
        box = bounding_box(self.data) or (slice(0, 1),) * 3
        return replace(self, data=self.data[box].copy(), grid=self.grid.cropped(box))
