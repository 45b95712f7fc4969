"""Builds a case's report from masks and estimates that are at hand. The web process reads this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from engine.clinical.change import change_between
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.volume import LabelMap
from engine.reporting.case.report import CaseReport
from engine.reporting.studies.estimates import Estimate, Outcome
from engine.segmenters.registry import REPORT_MODELS
from engine.workflows.benchmark.track_record import shipped_record
from engine.workflows.cases.recognising import CaseIdentity
from engine.workflows.diagnosis.saved_classifiers import Classifier, scan_classifiers
from engine.workflows.models.runnable import Model

NO_CLASSIFIER = "No classifier here has learnt from scans and outlines like these."


@dataclass(frozen=True, eq=False)
class ReportedMask:
    mask: LabelMap
    name: str
    model: Model | None = None
    """None for a mask that no model of ours drew as it is."""
    confirmed: bool = False


def range_models(model: Model | None) -> list[str]:
    """The models that a report's ranges are over. Around a person's outline they would mean nothing."""
    if model is None:
        return []
    return list(dict.fromkeys([model.name, *REPORT_MODELS]))


def build_report(case: Case, reported: ReportedMask, model_masks: Mapping[str, LabelMap]) -> CaseReport:
    """`model_masks` are those that the ranges are over. It has no estimate or change yet."""
    model = reported.model
    return CaseReport(
        case=case,
        mask=reported.mask,
        source=reported.name,
        version=model.version if model else None,
        models=model_masks,
        confirmed=reported.confirmed,
        notes=tuple(_mask_cautions(case, reported)),
        track_record=shipped_record(*model.key) if model else None,
    )


def _mask_cautions(case: Case, reported: ReportedMask) -> list[Caution]:
    cautions = []
    model = reported.model
    tumour_type = case.details.tumour_type
    if reported.mask is case.reference and case.assumed_scheme:
        text = f"The mask's labels are read as {case.assumed_scheme}."
        cautions.append(Caution(Concern.LABELS_ASSUMED, text))
    if model and model.tumour_types and tumour_type.is_known and tumour_type not in model.tumour_types:
        learnt = " and ".join(model.tumour_types)
        text = f"{model.name} learnt from {learnt}, and this is listed as {tumour_type}."
        cautions.append(Caution(Concern.OTHER_TUMOUR_TYPE, text))
    if model and CaseIdentity.of(case).was_seen_by(model.seen):
        text = "The model learnt from this patient: expect a flattering outline."
        cautions.append(Caution(Concern.SEEN_IN_TRAINING, text))
    return cautions


def with_change(report: CaseReport, earlier: CaseReport) -> CaseReport:
    if report.date and earlier.date and earlier.date > report.date:
        raise InputError(
            f"The earlier scan is of {earlier.date}, which is after {report.date}. Swap the two."
        )
    title = f"the scan of {earlier.date}" if earlier.date else "the earlier scan"
    held_back = report.held_back or earlier.held_back
    change = change_between(title, earlier.measured, report.measured, held_back=held_back)
    return replace(report, change=change)


def with_estimate(report: CaseReport, outcome_of: Callable[[Classifier], Outcome | None]) -> CaseReport:
    if report.held_back or not report.mask.data.any():
        return report
    chosen = most_trusted(outcome_of)
    if isinstance(chosen, Estimate):
        return replace(report, estimate=chosen)
    if chosen is None:
        return report
    return replace(report, no_estimate=chosen)


def most_trusted(outcome_of: Callable[[Classifier], Outcome | None]) -> Estimate | str | None:
    """The estimate for a report, or else why there is none, or None while an outcome is not computed yet.

    Trust is the lower end of the AUC's interval, so it never depends on what a classifier says of a case.
    """
    # The others have a segmenter of their own, and would describe another mask than the report's.
    classifiers = [classifier for classifier in scan_classifiers() if not classifier.card.source.masks]
    classifiers.sort(key=lambda classifier: classifier.card.metrics["auc"][1], reverse=True)
    for classifier in classifiers:
        outcome = outcome_of(classifier)
        if outcome is None or isinstance(outcome, Estimate):
            return outcome
    return NO_CLASSIFIER
