"""What is added to a report in the same way, whether its case is stored or is in files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engine.clinical.change import change_between
from engine.errors import InputError
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.reporting.case.report import CaseReport
from engine.workflows.diagnosis.saved_classifiers import Classifier, scan_classifiers
from engine.workflows.models.runnable import Model

NO_CLASSIFIER = "No classifier here has learnt from scans and outlines like these."


def model_notes(model: Model | None, tumour_type: str | None) -> list[str]:
    if (
        model
        and model.tumour_types
        and (kind := tumour_type_of(tumour_type)) not in (*model.tumour_types, TumourType.NOT_STATED)
    ):
        return [f"{model.name} learnt from {' and '.join(model.tumour_types)}, and this is listed as {kind}."]
    return []


def with_change(report: CaseReport, earlier: CaseReport) -> CaseReport:
    if report.date and earlier.date and earlier.date > report.date:
        raise InputError(
            f"The earlier scan is of {earlier.date}, which is after {report.date}. Swap the two."
        )
    title = f"the scan of {earlier.date}" if earlier.date else "the earlier scan"
    held_back = report.held_back or earlier.held_back
    return replace(
        report, change=change_between(title, earlier.measured, report.measured, held_back=held_back)
    )


def with_estimate(report: CaseReport, diagnosis: Mapping[str, Any]) -> CaseReport:
    for one in by_trust():
        if estimate := diagnosis["models"].get(one.name):
            facts = {"classifier": one.name, "auc": one.card.indices["auc"], "patients": one.card.patients}
            return replace(report, estimate=estimate | facts)
    return replace(report, no_estimate=NO_CLASSIFIER)


def by_trust() -> list[Classifier]:
    """By the lower end of the interval of their AUC, so never by what they say of a case."""
    return sorted(scan_classifiers(), key=lambda one: -one.card.indices["auc"][1])
