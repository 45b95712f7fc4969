"""Lines and planes in the patient's millimetres."""

from dataclasses import dataclass

import numpy as np

from engine.imaging.grid import Grid

Line = tuple[tuple[float, ...], tuple[float, ...]]
"""Its two ends."""


@dataclass(frozen=True)
class Plane:
    normal: tuple[float, ...]
    """Of unit length, towards the patient's right."""
    point_mm: tuple[float, ...]

    def right_of(self, positions_mm: np.ndarray) -> np.ndarray:
        """How far each position is from the plane, in millimetres; negative on the left."""
        return np.asarray((positions_mm - self.point_mm) @ self.normal)


def positions_of(inside: np.ndarray, grid: Grid) -> np.ndarray:
    """A row of millimetres for each voxel that is set."""
    return np.asarray(np.argwhere(inside) @ grid.affine[:3, :3].T + grid.affine[:3, 3])
