"""A mask as a DICOM RT Structure Set: a structure for each region, outlined on the source's slices."""

import io
import warnings
from collections.abc import Iterator

import highdicom as hd
import numpy as np
import pydicom
from PIL import ImageColor
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage
from skimage.measure import find_contours

from engine.imaging.grid import LPS_TO_RAS
from engine.imaging.volume import REGION_TITLES, REGIONS, LabelMap
from engine.reporting import palette
from engine.reporting.exports.dicom_source import Author, DicomSource, Frame, dataset

_SERIES_NUMBER = 9002
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # what planning systems expect a reference to a study to name


def encode_rtstruct(source: DicomSource, mask: LabelMap, author: Author) -> bytes:
    """The structures have no type such as GTV, since a target volume is for a physician to choose."""
    first = source.images[0]
    with warnings.catch_warnings(action="ignore"):  # of a name that has no family name
        structures = hd.SOPClass(
            study_instance_uid=first.StudyInstanceUID,
            sop_class_uid=RTStructureSetStorage,
            modality="RTSTRUCT",
            transfer_syntax_uid=ImplicitVRLittleEndian,  # the other allows a contour only 64 kB
            **source.new_series(_SERIES_NUMBER),
        )
        source.file_under_patient(structures)
    structures.StructureSetLabel = "Research outline"
    structures.StructureSetDate = structures.InstanceCreationDate
    structures.StructureSetTime = structures.InstanceCreationTime
    structures.OperatorsName = ""
    structures.ApprovalStatus = "UNAPPROVED"
    structures.FrameOfReferenceUID = first.FrameOfReferenceUID
    structures.PositionReferenceIndicator = ""
    structures.ReferencedFrameOfReferenceSequence = [_frame_of_reference(source)]

    labels = source.labels_of(mask)
    structures.StructureSetROISequence = []
    structures.ROIContourSequence = []
    structures.RTROIObservationsSequence = []
    for number, region in enumerate(mask.regions, 1):
        structures.StructureSetROISequence.append(
            dataset(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=first.FrameOfReferenceUID,
                ROIName=REGION_TITLES[region],
                ROIGenerationAlgorithm=author.algorithm_type,
            )
        )
        colour = ImageColor.getrgb(palette.REGION_COLOURS[region])
        outlined = dataset(ReferencedROINumber=number, ROIDisplayColor=list(colour))
        contours = list(_contours(source.frames, np.isin(labels, REGIONS[region])))
        if contours:
            outlined.ContourSequence = contours
        structures.ROIContourSequence.append(outlined)
        structures.RTROIObservationsSequence.append(
            dataset(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType="",
                ROIInterpreter="",
            )
        )
    file = io.BytesIO()
    structures.save_as(file)
    return file.getvalue()


def _frame_of_reference(source: DicomSource) -> pydicom.Dataset:
    first = source.images[0]
    series = dataset(
        SeriesInstanceUID=first.SeriesInstanceUID,
        ContourImageSequence=[_reference(frame) for frame in source.frames],
    )
    study = dataset(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    return dataset(FrameOfReferenceUID=first.FrameOfReferenceUID, RTReferencedStudySequence=[study])


def _reference(frame: Frame) -> pydicom.Dataset:
    image = frame.image
    reference = dataset(
        ReferencedSOPClassUID=image.SOPClassUID, ReferencedSOPInstanceUID=image.SOPInstanceUID
    )
    if "NumberOfFrames" in image:
        reference.ReferencedFrameNumber = frame.number
    return reference


def _contours(frames: list[Frame], inside: np.ndarray) -> Iterator[pydicom.Dataset]:
    """They run between the pixels' centres. One that lies inside another is a hole."""
    for frame, pixels in zip(frames, inside, strict=True):
        if not pixels.any():
            continue
        to_dicom = (LPS_TO_RAS @ frame.grid.affine)[:3]
        for closed in find_contours(np.pad(pixels, 1), 0.5):
            points = (closed[:-1] - 1) @ to_dicom[:, 1:3].T + to_dicom[:, 3]
            yield dataset(
                ContourImageSequence=[_reference(frame)],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=[f"{mm:.3f}" for mm in points.ravel()],
            )
