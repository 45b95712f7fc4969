"""Computes the masks and the estimate that a stored case's report lacks."""

from engine.workflows.cases.store import load_case
from engine.workflows.diagnosis.run import StoringClassifier
from engine.workflows.models.catalogue import model_named
from engine.workflows.progress import Progress, silent
from engine.workflows.reports.build import most_trusted
from engine.workflows.reports.store import Outline
from engine.workflows.segmentation.run import ensure_results


def complete_report(outline: Outline, progress: Progress = silent) -> None:
    """Its progress names no case, since names may be hidden."""
    progress(0.1, "Outlining the tumour")
    _run_models(outline, outline.missing_models())
    for visit in outline.visits():
        if not visit.file:
            _run_models(visit, [visit.source])
    progress(0.6, "Estimating from the images")
    most_trusted(StoringClassifier(outline.diagnosis_store).outcome)


def _run_models(outline: Outline, names: list[str]) -> None:
    if names:
        ensure_results(outline.row, load_case(outline.row), [model_named(name) for name in names])
