"""A model's mask as a DICOM Segmentation."""

from engine.imaging.case import Case
from engine.imaging.volume import LabelMap
from engine.reporting.exports import dicom_seg
from engine.reporting.exports.dicom_source import Author, DicomSource


def encode_seg(case: Case, mask: LabelMap, patient: str, source: str, model_version: str | None) -> bytes:
    return dicom_seg.encode_seg(DicomSource(case), mask, Author(source, model_version))
