"""DICOM RT Structure Set: outlines in millimetres, which become voxels only on a scan's slices."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pydicom
from skimage.draw import polygon

from engine.errors import InputError
from engine.imaging.grid import LPS_TO_RAS, Grid
from engine.imaging.masks.segments import Segment

_TOLERANCE_SLICES = 0.2


class StructureSet:
    def __init__(self, structures: pydicom.Dataset, name: str) -> None:
        self.name = name
        self._outlines = {
            int(roi.ReferencedROINumber): _closed_outlines(roi) for roi in structures.ROIContourSequence
        }
        self.names = {
            int(roi.ROINumber): str(roi.get("ROIName") or "") for roi in structures.StructureSetROISequence
        }

    def grid_of(self, numbers: Sequence[int], scans: Sequence[Grid]) -> Grid:
        """The scan on whose slices these structures lie.

        Thick slices may coincide with some of a thinner scan's, so the thickest is taken.
        """
        if not scans:
            raise InputError(
                f"{self.name} holds outlines, which need the grid of their scan. Import it with its case, "
                "or score it against a mask of voxels."
            )
        outlines = [outline for number in numbers for outline in self._outlines.get(number, ())]
        axes = [_slice_axis(outlines, scan) for scan in scans]
        thickness = {
            scan: round(scan.spacing_mm[axis], 2)
            for scan, axis in zip(scans, axes, strict=True)
            if axis is not None
        }
        if not thickness:
            raise InputError(
                f"The outlines of {self.name} lie on the slices of none of these scans. They may have been "
                "drawn on another series, such as the planning CT. Export them on one of the MR series."
            )
        grid = max(thickness, key=thickness.__getitem__)
        axis = axes[scans.index(grid)]
        assert axis is not None
        gaps = np.diff(sorted({round(_indices(outline, grid)[0, axis]) for outline in outlines}))
        if len(gaps) > 1 and gaps.min() == np.median(gaps) > 1:
            raise InputError(
                f"{self.name} is outlined on no two neighbouring slices, so its volumes would be too small. "
                "Interpolate it, or add the series that it was drawn on."
            )
        return grid

    def segments(self, grid: Grid) -> list[Segment]:
        return [
            Segment(number, name, partial(self._voxels, number, grid)) for number, name in self.names.items()
        ]

    def _voxels(self, number: int, grid: Grid) -> np.ndarray:
        """A voxel is inside if its centre is. An outline inside another is a hole."""
        data = np.zeros(grid.shape, bool)
        outlines = self._outlines.get(number, [])
        axis = _slice_axis(outlines, grid)
        assert axis is not None
        slices = np.moveaxis(data, axis, 0)
        for outline in outlines:
            indices = _indices(outline, grid)
            if (indices < -1).any() or (indices > grid.shape).any():
                raise self._outside(number)
            height = round(indices[0, axis])
            if not 0 <= height < len(slices):
                raise self._outside(number)
            rows, columns = np.delete(indices, axis, 1).round(3).T
            slices[height][polygon(rows, columns, slices.shape[1:])] ^= True
        return data

    def _outside(self, number: int) -> InputError:
        return InputError(
            f"'{self.names[number]}' of {self.name} reaches outside the scan. "
            "Check that it was drawn on this patient's series."
        )


def _closed_outlines(roi: pydicom.Dataset) -> list[np.ndarray]:
    """Each is (points, 3), in our millimetres."""
    return [
        np.array(contour.ContourData, float).reshape(-1, 3) @ LPS_TO_RAS[:3, :3]
        for contour in roi.get("ContourSequence") or ()
        if contour.ContourGeometricType.startswith("CLOSED")
    ]


def _indices(points: np.ndarray, grid: Grid) -> np.ndarray:
    return np.asarray(np.linalg.solve(grid.affine[:3, :3], (points - grid.affine[:3, 3]).T).T)


def _slice_axis(outlines: Sequence[np.ndarray], grid: Grid) -> int | None:
    """The axis along which every outline stays on one slice, if there is one."""
    is_flat = np.ones(3, bool)
    for outline in outlines:
        indices = _indices(outline, grid)
        is_flat &= np.abs(indices - np.rint(indices[0])).max(axis=0) < _TOLERANCE_SLICES
    return int(is_flat.argmax()) if is_flat.any() else None
