"""Reports as a PDF. Each case starts on a page of its own."""

from collections.abc import Iterable
from typing import Any

from reportlab.platypus import KeepTogether, PageBreak, Spacer

from engine.clinical.change import Change
from engine.imaging.naming import titles
from engine.reporting.case import change_words, words
from engine.reporting.case.pdf_pictures import ReportPictures
from engine.reporting.case.report import CaseReport
from engine.reporting.case.timeline import size_curve
from engine.reporting.pdf_text import WIDTH, document, table, text

_MOST_WARNINGS = 12


def case_pdf(report: CaseReport) -> bytes:
    return reports_pdf([report])


def reports_pdf(reports: Iterable[CaseReport]) -> bytes:
    """A report's scans are let go of before the next is asked for."""
    parts: list[Any] = []
    for report in reports:
        if parts:
            parts.append(PageBreak())
        parts += _parts_of(report)
    return document("Tumorboard report", parts)


def _parts_of(report: CaseReport) -> list[Any]:
    pictures = ReportPictures(report)
    parts: list[Any] = [text(report.case.name, "title"), text(_provenance(report), "small")]
    if report.background:
        parts.append(text(words.background_text(report)))
    parts.append(text(words.headline(report), "lead"))
    if report.warnings:
        parts.append(text(_warnings(report), "warning"))
    parts += [pictures.of_case(), Spacer(1, 4), table(words.measurement_rows(report))]
    parts.append(text(_method(report), "small"))
    if report.measured.lesion_count > 1:
        rows = words.lesion_rows(report)
        title = (
            "Each lesion" if len(rows) == report.measured.lesion_count else f"The {len(rows)} largest lesions"
        )
        parts += [text(title, "heading"), table(rows)]
    for section in words.sections(report):
        paragraphs = [
            text(section.title, "heading"),
            text(section.answer, "answer"),
            *map(text, section.details),
        ]
        if section.small_print:
            paragraphs.append(text(" ".join(section.small_print), "small"))
        parts.append(KeepTogether(paragraphs))
    if report.change and report.change.region:
        parts.append(_timeline(report, report.change, pictures))
    return parts


def _timeline(report: CaseReport, change: Change, pictures: ReportPictures) -> Any:
    has_category = not change_words.unconfirmed_visits(change)
    return KeepTogether(
        [
            text(f"{report.case.name} over time", "heading"),
            pictures.of_visits(change),
            Spacer(1, 8),
            size_curve(change, WIDTH, 130, with_thresholds=has_category),
            Spacer(1, 4),
            table(change_words.visit_rows(change)),
        ]
    )


def _provenance(report: CaseReport) -> str:
    facts = []
    if report.date:
        facts.append(f"Scanned on {report.date}.")
    facts.append(f"From {titles(report.case.sequences)}.")
    if report.version:
        facts.append(f"Outlined by {report.source}, version {report.version}.")
    else:
        facts.append(f"Outline from {report.source}.")
    if report.confirmed:
        facts.append("The outline has been confirmed.")
    return " ".join(facts)


def _warnings(report: CaseReport) -> str:
    shown = report.warnings[:_MOST_WARNINGS]
    if len(report.warnings) > _MOST_WARNINGS:
        shown.append(f"{len(report.warnings) - _MOST_WARNINGS} more are in the JSON.")
    return " ".join(shown)


def _method(report: CaseReport) -> str:
    criteria = report.measured.criteria
    method = (
        "The patient's left is on the right of each picture. The dashed line is the brain's own midline; "
        "bilateral means a quarter or more of the volume on each side. Diameters are of the largest "
        "enhancing lesion, in the axial plane; it is measurable from "
        f"{criteria.least_longest_mm:.0f} x {criteria.least_perpendicular_mm:.0f} mm. "
        f"A lesion is counted from {words.least_lesion_text(report)}."
    )
    if len(report.findings.model_masks) > 1:
        method += f" The ranges are over {', '.join(report.findings.model_masks)}."
    return method
