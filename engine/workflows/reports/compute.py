"""From a case to its report, with no database."""

import importlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from engine.imaging.case import Case
from engine.imaging.checks.same_patient import check_same_patient
from engine.imaging.discovery.found import FoundCase, mask_on_disk
from engine.imaging.discovery.search import files_in
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.placing import with_reference
from engine.imaging.loading.reading import about
from engine.reporting.case.report import CaseReport, Findings
from engine.reporting.studies.estimates import Estimate
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.jobs.parallel import WarmProcess
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.reports.build import (
    ReportedMask,
    build_report,
    change_since,
    range_models,
    with_estimate,
)
from engine.workflows.segmentation.compute import CaseSegmenter

GIVEN_MASK = "the mask that was given"


@dataclass(frozen=True, eq=False)
class Visit:
    case: Case
    mask_name: str | None = None
    """Set if the user gave a mask, which is then the case's reference."""
    trust: frozenset[str] = frozenset()
    """The checks that the user has overruled."""

    @classmethod
    def of(cls, case: Case, found: FoundCase, mask: Path | None, scheme: Scheme | None) -> "Visit":
        """`mask` is a file, or a folder with a file for each label."""
        if mask is None:
            return cls(case, trust=found.choices.trust)
        # Beside DICOM, a file may be named after the patient.
        name = GIVEN_MASK if found.identity else mask.name
        drawn_on = found.choices.drawn_on or (case.origin.output if case.origin else None)
        with about(case.name), tempfile.TemporaryDirectory() as scratch:
            file = mask_on_disk(files_in(mask), Path(scratch)) if mask.is_dir() else NamedFile(mask, name)
            case = with_reference(case, file, scheme, drawn_on, trust=found.choices.trust)
        return cls(case, name, found.choices.trust)


@dataclass(frozen=True)
class ReportRequest:
    model_names: Sequence[str] = ()
    """The first gives the mask, unless the user does, and all give the ranges. With none, the usual ones."""
    confirmed: bool = False

    def __post_init__(self) -> None:
        for name in self.model_names:
            find_model(name)

    @property
    def first_model(self) -> Model:
        return find_model(self.model_names[0] if self.model_names else DEFAULT_MODEL)


def with_new_estimate(report: CaseReport) -> CaseReport:
    from engine.workflows.diagnosis.compute import CaseClassifier

    segmenter = report.source if report.version else None
    classifier = CaseClassifier(report.case, segmenter, lambda _: report.mask, confirmed=report.confirmed)
    return with_estimate(report, classifier.outcome)


def compute_report(
    visit: Visit,
    request: ReportRequest,
    earlier: Sequence[Visit] | None = None,
    estimate: Callable[[CaseReport], CaseReport] = with_new_estimate,
) -> CaseReport:
    """`earlier` visits are oldest first, and the first of them is the baseline."""
    case = visit.case
    overruled = [
        caution
        for other in earlier or ()
        for caution in check_same_patient(case, other.case, visit.trust | other.trust)
    ]
    segmenter = CaseSegmenter(case)
    reported = _given(visit, request) or _segmented(segmenter, request)
    masks = {}
    for name in request.model_names or range_models(reported.model):
        model = find_model(name)
        if reported.model and model.key == reported.model.key:
            masks[model.name] = reported.mask
        elif not model.obstacle(case.name, case.sequences):
            masks[model.name] = segmenter.segment(model).mask
    report = build_report(case, reported, masks)
    if earlier:
        report = _with_change(replace(report, notes=(*report.notes, *overruled)), reported, earlier, request)
    return estimate(report)


def _with_change(
    report: CaseReport, reported: ReportedMask, earlier: Sequence[Visit], request: ReportRequest
) -> CaseReport:
    """A person and a model draw differently, which is no change in the tumour.

    So the masks that were given count only if every visit has one, or if someone has checked them all.
    """
    given = [_given(visit, request) for visit in earlier]
    if not request.confirmed and (reported.model or not all(given)):
        given = [None for _ in earlier]
        if not reported.model:
            reported = _segmented(CaseSegmenter(report.case), request)
    outlines = (
        (visit.case, own or _segmented(CaseSegmenter(visit.case), request))
        for visit, own in zip(earlier, given, strict=True)
    )
    return replace(report, change=change_since(outlines, report, reported))


def _given(visit: Visit, request: ReportRequest) -> ReportedMask | None:
    if visit.mask_name and visit.case.reference:
        return ReportedMask(visit.case.reference, visit.mask_name, confirmed=request.confirmed)
    return None


def _segmented(segmenter: CaseSegmenter, request: ReportRequest) -> ReportedMask:
    model = request.first_model
    return ReportedMask(segmenter.segment(model).mask, model.name, model, request.confirmed)


@contextmanager
def estimating() -> Iterator[Callable[[CaseReport], CaseReport]]:
    """Gives `with_new_estimate` in a second process, which loads its libraries while this one segments."""

    def estimate(report: CaseReport) -> CaseReport:
        answer = helper.submit(
            _estimate_of, replace(report, findings=Findings(report.case, report.mask), change=None)
        )
        report.rows()  # measures every mask meanwhile
        found, reason = answer.result()
        return replace(report, estimate=found, no_estimate=reason)

    with WarmProcess(threads=1) as helper:
        helper.submit(_load_classifiers)
        yield estimate


def _load_classifiers() -> None:
    for module in ("engine.workflows.diagnosis.compute", "engine.features.radiomics", "shap"):
        importlib.import_module(module)


def _estimate_of(report: CaseReport) -> tuple[Estimate | None, str]:
    report = with_new_estimate(report)
    return report.estimate, report.no_estimate
