"""A line that a user has drawn on one slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from engine.imaging.grid import Grid

_STEP_MM = 0.5
_HALF_DIAGONAL = 0.71  # of a pixel: a thinner brush could pass between voxels


@dataclass(frozen=True)
class Stroke:
    label: int
    """A `Tissue`, or 0 for no tumour."""
    points_mm: Sequence[Sequence[float]]
    normal: Sequence[float]
    """Of the slice, and as long as the slice is thick."""
    radius_mm: float = 1.5
    spreads: bool = True
    """False for the plain brush and the eraser, which change only what they cover."""

    def indices(self, grid: Grid) -> np.ndarray:
        """The unrounded indices of close points along the stroke."""
        return np.asarray(np.linalg.solve(grid.affine[:3, :3], (self._line() - grid.affine[:3, 3]).T).T)

    def voxels(self, grid: Grid) -> tuple[np.ndarray, ...]:
        """The indices of the voxels that the stroke covers."""
        thickness = float(np.linalg.norm(self.normal))
        normal = np.divide(self.normal, thickness)
        line = self.indices(grid)
        margin = max(self.radius_mm, thickness) / grid.spacing_mm + 1
        low = np.clip(line.min(axis=0) - margin, 0, grid.shape).astype(int)
        high = np.clip(line.max(axis=0) + margin + 1, 0, grid.shape).astype(int)
        near = np.indices(high - low).reshape(3, -1).T + low

        positions = near @ grid.affine[:3, :3].T + grid.affine[:3, 3]
        heights = (positions - self.points_mm[0]) @ normal
        voxel_height = np.abs(normal @ grid.affine[:3, :3]).max()
        in_slice = np.abs(heights) < 0.499 * max(thickness, voxel_height)
        flattened = positions[in_slice] - np.outer(heights[in_slice], normal)
        distances, _ = KDTree(self._line()).query(flattened)
        reach = max(self.radius_mm, _HALF_DIAGONAL * float(np.median(grid.spacing_mm)))
        return tuple(near[in_slice][distances <= reach].T)

    def _line(self) -> np.ndarray:
        points = np.array(self.points_mm, float)
        along = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
        steps = np.linspace(0, along[-1], int(along[-1] / _STEP_MM) + 2)
        return np.column_stack([np.interp(steps, along, axis) for axis in points.T])
