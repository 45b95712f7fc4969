"""Runs a study, and stores its record."""

from engine.classifiers.records import Study
from engine.workflows.progress import Progress, silent
from engine.workflows.studies.compute import compute_study
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.store import store_study


def run_study(request: StudyRequest, progress: Progress = silent) -> tuple[int, Study]:
    """Returns the stored study's id, and the study."""
    if request.classifier:
        from engine.workflows.studies.validation import validate_classifier

        study = validate_classifier(request, progress)
    else:
        study = compute_study(request, progress)
    return store_study(study), study
