"""The series that a DICOM export refers to, and whose patient and study the export is filed under."""

import uuid
from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import highdicom as hd
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.dicom.series import frames_of
from engine.imaging.grid import LPS_TO_RAS, Grid
from engine.imaging.volume import LabelMap

DESCRIPTION = "Tumour outline, for research use"
_GROUPS = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
_MAY_BE_EMPTY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "ReferringPhysicianName",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
_LONGEST_TEXT = 64


@dataclass(frozen=True)
class Author:
    name: str
    """Of the model, or of the file, that the mask is from."""
    model_version: str | None = None
    """None for a mask that a person drew or corrected."""

    @property
    def algorithm_type(self) -> str:
        return "AUTOMATIC" if self.model_version else "MANUAL"

    @property
    def plain_name(self) -> str:
        """It fits any character set, and DICOM's limit on length."""
        return self.name.encode("ascii", "replace").decode().replace("\\", "/")[:_LONGEST_TEXT]


@dataclass(frozen=True, eq=False)
class Frame:
    image: pydicom.Dataset
    number: int
    """Within the image, from 1."""
    grid: Grid


class DicomSource:
    """With `original`, a header of the patient's own study, an export joins that study.

    Otherwise it is the pseudonym's, in a study of its own: one study cannot belong to two patients.
    """

    def __init__(self, case: Case, original: pydicom.Dataset | None = None) -> None:
        if not (case.origin and case.origin.dicom):
            raise InputError(
                f"{case.name} did not come as DICOM, so there is no series for a SEG or an RTSTRUCT "
                "to refer to. Export NIfTI."
            )
        self.case = case
        self.original = original
        self.images = [_source_image(header) for header in case.origin.dicom]
        self.frames = [frame for image in self.images for frame in _frames_in(image)]

    def labels_of(self, mask: LabelMap) -> np.ndarray:
        """A slice for each frame."""
        returned = self.case.output.returned(mask)
        return np.stack([returned.on(frame.grid).data[0] for frame in self.frames])

    def new_series(self, number: int) -> dict[str, Any]:
        """What every export says of itself, as highdicom's keywords."""
        return {
            "series_instance_uid": hd.UID(),
            "series_number": number,
            "sop_instance_uid": hd.UID(),
            "instance_number": 1,
            "manufacturer": "Tumorboard",
            "manufacturer_model_name": "Tumorboard",
            "software_versions": version("tumorboard"),
            "device_serial_number": "0",
            "series_description": DESCRIPTION,
            "specific_character_set": "ISO_IR 192",
        }

    def file_under_patient(self, export: hd.SOPClass) -> None:
        """`export` has been made as a part of the source's study."""
        # highdicom shares the elements that it copies, and some are changed below.
        export.copy_patient_and_study_information(deepcopy(self.original or self.images[0]))
        if self.original:
            # The name must be the same bytes as in the images.
            export.SpecificCharacterSet = self.original.get("SpecificCharacterSet") or "ISO_IR 100"
            return
        pseudonym = (self.case.details.patient or self.case.name).replace("\\", "/")[: _LONGEST_TEXT - 1]
        export.PatientID = pseudonym
        export.PatientName = f"{pseudonym}^"
        source_study = self.images[0].StudyInstanceUID
        export.StudyInstanceUID = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'{source_study} {pseudonym}').int}"
        if "ReferencedSeriesSequence" in export:
            study = dataset(
                StudyInstanceUID=source_study, ReferencedSeriesSequence=export.ReferencedSeriesSequence
            )
            export.StudiesContainingOtherReferencedInstancesSequence = [study]
            del export.ReferencedSeriesSequence


def dataset(**attributes: Any) -> pydicom.Dataset:
    made = pydicom.Dataset()
    for keyword, value in attributes.items():
        setattr(made, keyword, value)
    return made


def _source_image(header: dict[str, Any]) -> pydicom.Dataset:
    image = pydicom.Dataset.from_json(header)
    image.file_meta = pydicom.dataset.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    for keyword in _MAY_BE_EMPTY:
        image.setdefault(keyword, "")
    image.setdefault("FrameOfReferenceUID", image.SeriesInstanceUID)
    # highdicom looks for these among the shared groups only, and Philips repeats them in each frame's.
    for shared in image.get("SharedFunctionalGroupsSequence", ()):
        for group in _GROUPS[1:]:
            shared.setdefault(group, [next(frames_of(image, group))])
    return image


def _frames_in(image: pydicom.Dataset) -> list[Frame]:
    frames = []
    groups = zip(*(frames_of(image, group) for group in _GROUPS), strict=True)
    for number, (position, orientation, measures) in enumerate(groups, 1):
        along_row, along_column = np.array(orientation.ImageOrientationPatient, float).reshape(2, 3)
        row_mm, column_mm = map(float, measures.PixelSpacing)
        axes = (np.cross(along_row, along_column), along_column * row_mm, along_row * column_mm)
        affine = np.eye(4)
        affine[:3] = np.column_stack([*axes, np.array(position.ImagePositionPatient, float)])
        frames.append(Frame(image, number, Grid((1, image.Rows, image.Columns), LPS_TO_RAS @ affine)))
    return frames
