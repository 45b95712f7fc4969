"""From files to a case's report, with no database."""

import datetime
import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.placing import read_case_mask
from engine.imaging.loading.reading import about, read_found
from engine.imaging.tumour_types import tumour_type_of
from engine.reporting.case.report import CaseReport, is_post_operative
from engine.workflows.benchmark.track_record import shipped_record
from engine.workflows.jobs.parallel import WarmProcess
from engine.workflows.models.runnable import Model
from engine.workflows.reports.parts import NO_CLASSIFIER, by_trust, model_notes, with_estimate
from engine.workflows.segmentation.compute import segment


@dataclass(frozen=True)
class ReportRequest:
    models: Sequence[Model]
    """The first gives the mask, unless a file does."""
    scheme: Scheme | None = None
    tumour_type: str | None = None
    post_operative: bool = False
    confirmed: bool = False


def report_of_files(found: FoundCase, mask_file: Path | None, request: ReportRequest) -> CaseReport:
    case, notes = read_found(found, with_mask=False), []
    if mask_file:
        name = "the mask that was given" if found.identity else mask_file.name
        with about(case.name):
            drawn_on = found.choices.drawn_on or (case.origin.output if case.origin else None)
            given, warnings, assumed = read_case_mask(
                NamedFile(mask_file, name), case, request.scheme, drawn_on
            )
        notes += [*map(str, warnings), *([f"The mask's labels are read as {assumed}."] if assumed else [])]
    first, *others = request.models if not mask_file else [None, *request.models]
    models = [
        *filter(None, [first]),
        *(one for one in others if one and not one.obstacle(case.name, case.sequences)),
    ]
    masks = {one.name: result.mask for one, result in zip(models, segment(case, models), strict=False)}
    date = found.details.get("scan_date")
    return CaseReport(
        case,
        masks[first.name] if first else given,
        first.name if first else name,
        first.version if first else None,
        masks,
        tumour_type_of(request.tumour_type).rules.name,
        date if isinstance(date, datetime.date) else None,
        post_operative=request.post_operative or is_post_operative(found.details.get("treatment_status")),
        confirmed=request.confirmed,
        notes=(*notes, *model_notes(first, request.tumour_type)),
        patient=found.details.get("patient"),
        track_record=shipped_record(*first.key) if first else None,
    )


def with_new_estimate(report: CaseReport, tumour_type: str | None) -> CaseReport:
    """Of the most trusted classifier that suits the case."""
    from engine.workflows.diagnosis.compute import diagnose

    for one in by_trust() if report.mask.data.any() and not report.held_back else ():
        if not one.card.source.masks:  # the others would describe another mask than the report's
            case = replace(report.case, reference=None if report.version else report.mask)
            found = diagnose(
                case, [one], report.source if report.version else None, lambda _: report.mask, tumour_type
            )
            if found["models"]:
                return with_estimate(report, found)
    return replace(report, no_estimate=NO_CLASSIFIER)


@contextmanager
def estimating(tumour_type: str | None) -> Iterator[Callable[[CaseReport], CaseReport]]:
    """As `with_new_estimate`, in a second process, which loads its libraries while this one segments."""

    def estimate(report: CaseReport) -> CaseReport:
        answer = helper.submit(_estimate_of, replace(report, models={}), tumour_type)
        report.rows()  # measures every mask meanwhile
        found, reason = answer.result()
        return replace(report, estimate=found, no_estimate=reason)

    with WarmProcess(threads=1) as helper:
        helper.submit(_load_classifiers)
        yield estimate


def _load_classifiers() -> None:
    for module in ("workflows.diagnosis.compute", "classifiers.fitted", "features.radiomics"):
        importlib.import_module(f"engine.{module}")


def _estimate_of(report: CaseReport, tumour_type: str | None) -> tuple[Mapping[str, Any] | None, str]:
    report = with_new_estimate(report, tumour_type)
    return report.estimate, report.no_estimate
