"""Scans and masks. They are different types, and neither travels without its grid."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from engine.imaging.grid import Grid, regrid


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


@dataclass(frozen=True, eq=False)
class Volume:
    """Intensities of one sequence."""

    data: np.ndarray
    grid: Grid


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A `Tissue` (or 0) for each voxel, as uint8."""

    data: np.ndarray
    grid: Grid
    regions: tuple[str, ...] = tuple(REGIONS)
    """The regions that this mask can speak of. A binary mask has one."""

    def region(self, name: str) -> np.ndarray:
        inside = self.data == int(REGIONS[name][0])
        for tissue in REGIONS[name][1:]:
            inside |= self.data == int(tissue)
        return np.asarray(inside)

    def volumes_ml(self) -> dict[str, float]:
        return {name: int(np.count_nonzero(self.region(name))) * self.grid.voxel_ml for name in self.regions}

    def on(self, grid: Grid) -> "LabelMap":
        return replace(self, data=regrid(self.data, self.grid, grid), grid=grid)
