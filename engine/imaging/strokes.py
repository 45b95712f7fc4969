"""A line that a user has drawn on one slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.imaging.grid import Grid

_STEP_MM = 0.5


@dataclass(frozen=True)
class Stroke:
    label: int
    """A `Tissue`, or 0 for no tumour."""
    points_mm: Sequence[Sequence[float]]
    normal: Sequence[float]
    """Of the slice, and as long as the slice is thick."""
    radius_mm: float = 1.5

    def indices(self, grid: Grid) -> np.ndarray:
        """Of close points along it, unrounded."""
        return np.asarray(np.linalg.solve(grid.affine[:3, :3], (self._line() - grid.affine[:3, 3]).T).T)

    def voxels(self, grid: Grid) -> tuple[np.ndarray, ...]:
        """The indices of those that it paints."""
        line, thickness = self.indices(grid), float(np.linalg.norm(self.normal))
        margin = max(self.radius_mm, thickness) / grid.spacing_mm + 1
        low = np.clip(line.min(axis=0) - margin, 0, grid.shape).astype(int)
        high = np.clip(line.max(axis=0) + margin + 1, 0, grid.shape).astype(int)
        near = np.indices(high - low).reshape(3, -1).T + low
        places, normal = near @ grid.affine[:3, :3].T + grid.affine[:3, 3], np.divide(self.normal, thickness)
        heights = (places - self.points_mm[0]) @ normal
        in_slice = np.abs(heights) < 0.499 * max(thickness, np.abs(normal @ grid.affine[:3, :3]).max())
        flat = places[in_slice] - np.outer(heights[in_slice], normal)
        reach = max(self.radius_mm, 0.71 * float(np.median(grid.spacing_mm)))
        return tuple(near[in_slice][KDTree(self._line()).query(flat)[0] <= reach].T)

    def _line(self) -> np.ndarray:
        points = np.array(self.points_mm, float)
        along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        steps = np.linspace(0, along[-1], int(along[-1] / _STEP_MM) + 2)
        return np.column_stack([np.interp(steps, along, axis) for axis in points.T])
