"""Where a case came from: the way back to each uploaded grid, and what was done to the scans."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.imaging.grid import Grid, regrid
from engine.imaging.volume import LabelMap


@dataclass(frozen=True, eq=False)
class Upload:
    grid: Grid
    """As in the file."""
    motion: np.ndarray = field(default_factory=lambda: np.eye(4))
    """From the file's millimetres to the case's."""

    @property
    def placed(self) -> Grid:
        """Where the file's voxels lie in the case."""
        return Grid(self.grid.shape, self.motion @ self.grid.affine)

    def back(self, data: np.ndarray, grid: Grid, *, smooth: bool = False) -> np.ndarray:
        """Voxels of the case, as they lie in the file."""
        return regrid(data, grid, self.placed, smooth=smooth)

    def returned(self, mask: LabelMap) -> LabelMap:
        return replace(mask, data=self.back(mask.data, mask.grid), grid=self.grid)


@dataclass(frozen=True)
class Step:
    title: str
    note: str
    picture: str | None = None
    """A data URL. A step that was not needed has none."""


@dataclass(frozen=True, eq=False)
class Origin:
    uploads: Mapping[str, Upload]
    output: str
    """The sequence on whose uploaded grid masks are returned."""
    steps: tuple[Step, ...] = ()
    """None for scans that came ready."""
    dicom: list[dict[str, Any]] = field(default_factory=list)
    """Of that sequence's series, the headers that a segmentation refers to."""
