"""DICOM Segmentation: frames that each lie on one slice. Empty ones are usually left out."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pydicom

from engine.errors import InputError
from engine.imaging.dicom.series import frames_of
from engine.imaging.formats.image_file import MAX_VOXELS
from engine.imaging.formats.label_names import meaning_of
from engine.imaging.grid import LPS_TO_RAS, Grid
from engine.imaging.masks.segments import Segment

_TOLERANCE_SLICES = 0.05


def seg_segments(seg: pydicom.Dataset, name: str, scans: Sequence[Grid]) -> tuple[list[Segment], Grid]:
    """Returns the segments, and a grid of the slices from the first frame to the last."""
    grid, slices = _stack(seg, name, scans)
    frames = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns)
    is_label_map = seg.SegmentationType == "LABELMAP"
    threshold = seg.MaximumFractionalValue / 2 if seg.SegmentationType == "FRACTIONAL" else 0
    owners = [item.get("ReferencedSegmentNumber") for item in frames_of(seg, "SegmentIdentificationSequence")]

    def voxels(number: int) -> np.ndarray:
        data = np.zeros(grid.shape, bool)
        for frame, index, owner in zip(frames, slices, owners, strict=True):
            if is_label_map:
                data[index] |= frame == number
            elif owner == number:
                data[index] |= frame > threshold
        return data

    described = {int(item.SegmentNumber): item for item in seg.SegmentSequence if item.SegmentNumber}
    return [Segment(number, _name(item), partial(voxels, number)) for number, item in described.items()], grid


def _name(segment: pydicom.Dataset) -> str:
    """Its label or, where that says nothing, its coded type."""
    label = str(segment.get("SegmentLabel") or "")
    if meaning_of(label) is None:
        for code in segment.get("SegmentedPropertyTypeCodeSequence", ()):
            if meaning_of(str(code.get("CodeMeaning"))):
                return str(code.CodeMeaning)
    return label


def _stack(seg: pydicom.Dataset, name: str, scans: Sequence[Grid]) -> tuple[Grid, np.ndarray]:
    """Returns the grid, and each frame's slice in it."""
    cosines = next(frames_of(seg, "PlaneOrientationSequence")).ImageOrientationPatient
    along_row, along_column = np.array(cosines, float).reshape(2, 3)
    normal = np.cross(along_row, along_column)
    measures = next(frames_of(seg, "PixelMeasuresSequence"))
    row_mm, column_mm = map(float, measures.PixelSpacing)
    positions = np.array(
        [item.ImagePositionPatient for item in frames_of(seg, "PlanePositionSequence")], float
    )
    heights = positions @ normal
    first = positions[heights.argmin()]
    last = positions[heights.argmax()]
    heights -= heights.min()

    stacks = []
    for step in _possible_steps(measures, heights, normal, scans):
        slices = np.rint(heights / (step @ normal)).astype(int)
        if slices.max():
            exact = (last - first) / slices.max()  # headers round the spacing, and the errors would add up
            if abs((exact - step) @ normal) > _TOLERANCE_SLICES * (step @ normal):
                continue
            step = exact
        misplaced_mm = np.abs(first + slices[:, None] * step - positions).max()
        shape = (int(slices.max()) + 1, seg.Rows, seg.Columns)
        if misplaced_mm <= _TOLERANCE_SLICES * (step @ normal) and math.prod(shape) <= MAX_VOXELS:
            affine = np.eye(4)
            affine[:3] = np.column_stack([step, along_column * row_mm, along_row * column_mm, first])
            stacks.append((Grid(shape, LPS_TO_RAS @ affine), slices))
    if not stacks:
        raise InputError(f"The frames of {name} do not make one stack of slices. Export it as NIfTI or NRRD.")
    on_a_scan = [stack for stack in stacks if any(stack[0].lattice_step(scan) is not None for scan in scans)]
    return (on_a_scan or stacks)[0]


def _possible_steps(
    measures: pydicom.Dataset, heights: np.ndarray, normal: np.ndarray, scans: Sequence[Grid]
) -> Iterator[np.ndarray]:
    """The ways from one slice to the next, best founded first. The standard does not require the spacing."""
    if measures.get("SpacingBetweenSlices"):
        yield normal * abs(float(measures.SpacingBetweenSlices))
    for scan in scans:
        axes = (LPS_TO_RAS @ scan.affine)[:3, :3].T
        across = axes[np.abs(axes @ normal / scan.spacing_mm).argmax()]
        yield across * np.sign(across @ normal)
    gaps = np.diff(np.unique(heights.round(2)))
    if gaps.size:
        yield normal * gaps.min()
    if measures.get("SliceThickness"):
        yield normal * float(measures.SliceThickness)
