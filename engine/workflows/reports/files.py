"""A case's report as files."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from engine.imaging.formats.masks import encode_mask
from engine.reporting.case.report import CaseReport
from engine.reporting.tables import to_csv


def as_pdf(report: CaseReport) -> bytes:
    from engine.reporting.case.pdf import case_pdf

    return case_pdf(report)


def as_json(report: CaseReport) -> bytes:
    return json.dumps(report.to_dict(), indent=2, ensure_ascii=False).encode()


def as_csv(report: CaseReport) -> bytes:
    return to_csv(report.rows()).encode()


def as_nifti(report: CaseReport) -> bytes:
    return encode_mask(report.case.output.returned(report.mask))


def as_seg(report: CaseReport) -> bytes:
    from engine.reporting.case.dicom_seg import encode_seg

    return encode_seg(
        report.case,
        report.mask,
        report.case.details.patient or report.case.name,
        report.source,
        report.version,
    )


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
    ".dcm": Export("Outline as DICOM SEG", as_seg),
}
"""By the end of the file's name."""
