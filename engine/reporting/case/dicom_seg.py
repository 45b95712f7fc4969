"""A mask as a DICOM Segmentation that refers to the series it was made for."""

import io
import warnings
from importlib.metadata import version
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.dicom.series import frames_of
from engine.imaging.grid import LPS_TO_RAS, Grid
from engine.imaging.volume import REGION_TITLES, LabelMap, Tissue
from engine.reporting import palette

_TYPES = {
    Tissue.CORE: codes.SCT.Necrosis,
    Tissue.OEDEMA: codes.SCT.Edema,
    Tissue.ENHANCING: codes.SCT.Neoplasm,
}
_GROUPS = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
_SERIES_NUMBER = 9001


def encode_seg(case: Case, mask: LabelMap, patient: str, source: str, model_version: str | None) -> bytes:
    """Segments are numbered as our labels. The patient is the pseudonym, and the study is the source's."""
    if not (case.origin and case.origin.dicom):
        raise InputError(
            f"{case.name} did not come as DICOM, so there is no series for a SEG to refer to. Export NIfTI."
        )
    images = [_source_image(header, patient) for header in case.origin.dicom]
    returned = case.output.returned(mask)
    frames = np.stack([returned.on(grid).data[0] for image in images for grid in _frame_grids(image)])
    segments = [(title, colour, _TYPES[tissue]) for tissue, (title, colour) in palette.TISSUES.items()]
    if len(mask.regions) == 1:
        frames, segments = (
            frames.clip(0, 1),
            [(REGION_TITLES[mask.regions[0]], palette.ONE_REGION, codes.SCT.Neoplasm)],
        )
    algorithm = hd.AlgorithmIdentificationSequence(
        source[:64], codes.DCM.ArtificialIntelligence, model_version or "unknown"
    )
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            title,
            codes.SCT.MorphologicallyAbnormalStructure,
            kind,
            "AUTOMATIC" if model_version else "SEMIAUTOMATIC",
            algorithm,
            display_color=hd.color.CIELabColor.from_string(colour),
        )
        for number, (title, colour, kind) in enumerate(segments, 1)
    ]
    with warnings.catch_warnings(action="ignore"):  # of a pseudonym that is no family name, or an empty mask
        seg = hd.seg.Segmentation(
            images,
            frames,
            "BINARY",
            descriptions,
            series_instance_uid=hd.UID(),
            series_number=_SERIES_NUMBER,
            sop_instance_uid=hd.UID(),
            instance_number=1,
            manufacturer="Tumorboard",
            manufacturer_model_name="Tumorboard",
            software_versions=version("tumorboard"),
            device_serial_number="0",
            series_description="Tumour outline, for research use",
            specific_character_set="ISO_IR 192",
        )
    seg.save_as(file := io.BytesIO())
    return file.getvalue()


def _source_image(header: dict[str, Any], patient: str) -> pydicom.Dataset:
    image = pydicom.Dataset.from_json(header)
    image.file_meta = pydicom.dataset.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.PatientName = image.PatientID = patient[:64]
    for keyword in ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"):
        image.setdefault(keyword, "")
    image.setdefault("FrameOfReferenceUID", image.SeriesInstanceUID)
    # highdicom looks for these among the shared groups only, and Philips repeats them in each frame's.
    for shared in image.get("SharedFunctionalGroupsSequence", ()):
        for group in _GROUPS[1:]:
            shared.setdefault(group, [next(frames_of(image, group))])
    return image


def _frame_grids(image: pydicom.Dataset) -> list[Grid]:
    grids = []
    for position, orientation, measures in zip(*(frames_of(image, group) for group in _GROUPS), strict=True):
        along_row, along_column = np.array(orientation.ImageOrientationPatient, float).reshape(2, 3)
        row_mm, column_mm = map(float, measures.PixelSpacing)
        affine = np.eye(4)
        axes = (np.cross(along_row, along_column), along_column * row_mm, along_row * column_mm)
        affine[:3] = np.column_stack([*axes, np.array(position.ImagePositionPatient, float)])
        grids.append(Grid((1, image.Rows, image.Columns), LPS_TO_RAS @ affine))
    return grids
