"""A case's report as files. Each format's library is loaded only when it is asked for."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.imaging.case import Case
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.archives import opened
from engine.imaging.formats.masks import encode_mask
from engine.reporting.case.report import CaseReport
from engine.reporting.tables import to_csv

if TYPE_CHECKING:
    from pydicom import Dataset

    from engine.reporting.exports.dicom_source import Author


def as_pdf(report: CaseReport) -> bytes:
    from engine.reporting.case.pdf import case_pdf

    return case_pdf(report)


def as_json(report: CaseReport) -> bytes:
    return json.dumps(report.to_dict(), indent=2, ensure_ascii=False).encode()


def as_csv(report: CaseReport) -> bytes:
    return to_csv(report.rows()).encode()


def as_nifti(report: CaseReport) -> bytes:
    return encode_mask(report.case.output.returned(report.mask))


def as_seg_nrrd(report: CaseReport) -> bytes:
    from engine.reporting.exports.slicer import encode_seg_nrrd

    return encode_seg_nrrd(report.case.output.returned(report.mask))


def as_seg(report: CaseReport, original: "Dataset | None" = None) -> bytes:
    """With an `original_header`, it joins the patient's own study."""
    from engine.reporting.exports.dicom_seg import encode_seg
    from engine.reporting.exports.dicom_source import DicomSource

    return encode_seg(DicomSource(report.case, original), report.mask, _author(report))


def as_rtstruct(report: CaseReport, original: "Dataset | None" = None) -> bytes:
    """With an `original_header`, it joins the patient's own study."""
    from engine.reporting.exports.dicom_source import DicomSource
    from engine.reporting.exports.rtstruct import encode_rtstruct

    return encode_rtstruct(DicomSource(report.case, original), report.mask, _author(report))


def original_header(found: FoundCase, case: Case) -> "Dataset":
    """A whole header of the series that masks are returned for. It names the patient, and is never stored."""
    from engine.imaging.dicom.series import read_header
    from engine.reporting.exports.dicom_source import DicomSource

    wanted = DicomSource(case).images[0].SeriesInstanceUID
    series = next(entry.series for entry in found.entries if entry.series and entry.series.uid == wanted)
    [header] = [read_header(file) for _, file in opened(series.members[:1])]
    header.decode()
    return header


def _author(report: CaseReport) -> "Author":
    from engine.reporting.exports.dicom_source import Author

    return Author(report.source, "unknown" if report.is_imported else report.version)


@dataclass(frozen=True)
class Export:
    title: str
    encode: Callable[[CaseReport], bytes]
    needs_dicom: bool = False

    def suits(self, report: CaseReport) -> bool:
        origin = report.case.origin
        return not self.needs_dicom or bool(origin and origin.dicom)


FILES = {
    ".pdf": Export("Report as PDF", as_pdf),
    ".json": Export("Measurements as JSON", as_json),
    ".csv": Export("Measurements as CSV", as_csv),
    ".nii.gz": Export("Outline as NIfTI", as_nifti),
    ".seg.nrrd": Export("Outline for 3D Slicer", as_seg_nrrd),
    ".dcm": Export("Outline as DICOM SEG", as_seg, needs_dicom=True),
    ".rtstruct.dcm": Export("Outline as DICOM RTSTRUCT", as_rtstruct, needs_dicom=True),
}
"""By the end of the file's name."""
