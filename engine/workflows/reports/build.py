"""Builds a case's report from masks and estimates that are at hand. The web process reads this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.clinical.change import Change, change_over
from engine.clinical.measurements import Criteria, assessable
from engine.clinical.visits import TimePoint, motion_between
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.coverage import cut_off_cautions
from engine.imaging.grid import regrid
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import LabelMap, Volume
from engine.reporting.case.report import CaseReport, Findings
from engine.reporting.studies.estimates import Estimate, Outcome
from engine.segmenters.registry import REPORT_MODELS
from engine.workflows.cases.recognising import CaseIdentity
from engine.workflows.diagnosis.saved_classifiers import Classifier, scan_classifiers
from engine.workflows.models.runnable import Model
from engine.workflows.reports.accuracy import shipped_accuracy

NO_CLASSIFIER = "No classifier here has learnt from scans and outlines like these."


@dataclass(frozen=True, eq=False)
class ReportedMask:
    mask: LabelMap
    name: str
    model: Model | None = None
    """None for a mask that no model of ours drew as it is."""
    confirmed: bool = False
    is_imported: bool = False
    """Whether another tool's model drew it."""


def range_models(model: Model | None) -> list[str]:
    """The models that a report's ranges are over. Around a person's outline they would mean nothing."""
    if model is None:
        return []
    return list(dict.fromkeys([model.name, *REPORT_MODELS]))


def build_report(case: Case, reported: ReportedMask, model_masks: Mapping[str, LabelMap]) -> CaseReport:
    """`model_masks` are those that the ranges are over. It has no estimate or change yet."""
    model = reported.model
    mask = assessable(reported.mask, case)
    ranged = {
        name: mask if own is reported.mask else assessable(own, case) for name, own in model_masks.items()
    }
    return CaseReport(
        case=case,
        findings=Findings(case, mask, ranged),
        source=reported.name,
        version=model.version if model else None,
        is_imported=reported.is_imported,
        confirmed=reported.confirmed,
        notes=(*_mask_cautions(case, reported), *cut_off_cautions(case, mask)),
        track_record=shipped_accuracy(model, case.sequences, mask.regions) if model else None,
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


def change_since(
    earlier: Iterable[tuple[Case, ReportedMask]], report: CaseReport, latest: ReportedMask
) -> Change:
    """`earlier` is oldest first. `latest` is the report's case in an outline of the same kind as theirs."""
    visits = []
    for case, outline in earlier:
        motion = motion_between(case, report.case)
        visits.append(replace(_time_point(_brain_of(case), outline, report.rules), motion=motion))
    visits.append(_time_point(report.case, latest, report.rules))
    for before, after in pairwise(visit.date for visit in visits if visit.date):
        if before > after:
            raise InputError(
                f"The scan of {before} is given as earlier than that of {after}. Give the oldest first."
            )
    return change_over(visits, report.findings.midline)


def _time_point(case: Case, outline: ReportedMask, rules: TumourRules) -> TimePoint:
    return TimePoint(
        case=case,
        mask=assessable(outline.mask, case).cropped(),
        criteria=replace(Criteria.of(case), rules=rules),
        outline=outline.name,
        confirmed=outline.confirmed,
    )


def _brain_of(case: Case) -> Case:
    """A copy of just the box that has signal, since a patient may have many visits."""
    _, grid = foreground(case)
    scans = {
        role: Volume(regrid(scan.data, scan.grid, grid).copy(), grid) for role, scan in case.sequences.items()
    }
    return replace(case, sequences=scans, reference=None)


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
