"""Whether the scans end inside a tumour."""

import numpy as np

from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.naming import titles
from engine.imaging.volume import LabelMap, Volume

_REACH_MM = 2.0  # a model's mask may stop just short of the last slice
_LEAST_CUT_MM2 = 50
_INWARD_MM = 10
_BLUNT = 0.6  # a brain's own last slice has far less of the area that lies `_INWARD_MM` farther in


def cut_off_cautions(case: Case, mask: LabelMap) -> tuple[Caution, ...]:
    """A warning that the volumes are lower bounds, if a scan ends inside the mask's tumour."""
    tumour = mask.on(case.grid).data
    box = bounding_box(tumour)
    if box is None:
        return ()
    voxels = np.argwhere(tumour[box]) + np.array([side.start for side in box])
    uploads = case.origin.uploads if case.origin else {}
    cut = [
        role
        for role, scan in case.sequences.items()
        if _meets_blunt_end(voxels, scan)
        or (role in uploads and _meets_border(voxels, case.grid, uploads[role].placed))
    ]
    if not cut:
        return ()
    if len(cut) == len(case.sequences):
        finding = "The scans end inside the tumour"
    else:
        finding = f"The tumour reaches the end of what was scanned in {titles(cut)}"
    return (Caution(Concern.TUMOUR_CUT_OFF, f"{finding}, so its volumes and diameters are lower bounds."),)


def _meets_blunt_end(voxels: np.ndarray, scan: Volume) -> bool:
    """Where the brain ends in a flat face, the rest was not scanned, even if the file goes on with zeros."""
    signal = scan.data != scan.background
    box = bounding_box(signal)
    if box is None:
        return False
    for axis, (side, step_mm) in enumerate(zip(box, scan.grid.spacing_mm, strict=True)):
        planes = np.moveaxis(signal, axis, 0)
        inward = min(max(round(_INWARD_MM / step_mm), 1), side.stop - side.start - 1)
        for end, inner in ((side.start, side.start + inward), (side.stop - 1, side.stop - 1 - inward)):
            depths_mm = np.abs(voxels[:, axis] - end) * step_mm
            if not _is_a_cut(depths_mm, scan.grid):
                continue
            if np.count_nonzero(planes[end]) > _BLUNT * np.count_nonzero(planes[inner]):
                return True
    return False


def _meets_border(voxels: np.ndarray, grid: Grid, scanned: Grid) -> bool:
    """A scan's own field of view may lie at an angle to the case's grid."""
    if scanned.lattice_step(grid) is not None:
        return False  # a file that was cropped to its brain touches it on every side
    to_scanned = np.linalg.solve(scanned.affine, grid.affine)
    indices = voxels @ to_scanned[:3, :3].T + to_scanned[:3, 3]
    inside = np.minimum(indices + 0.5, np.subtract(scanned.shape, 0.5) - indices)
    return _is_a_cut(np.abs((inside * scanned.spacing_mm).min(axis=1)), grid)


def _is_a_cut(depths_mm: np.ndarray, grid: Grid) -> bool:
    """Whether enough of the tumour's voxels lie this near to an end."""
    near_mm3 = np.count_nonzero(depths_mm <= _REACH_MM) * grid.voxel_ml * 1000
    return bool(near_mm3 >= _LEAST_CUT_MM2 * _REACH_MM)
