"""What each kind of job does. A task can be run again after a crash without doing anything twice."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from db import cases
from db.files import room
from engine.errors import InputError
from engine.graphs.methods import Cut
from engine.imaging.labels import parse_scheme
from engine.imaging.masks import encode_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.nifti import encode_nifti
from engine.imaging.phantom import make_phantom
from engine.imaging.preparation import foreground, require_brain_only
from engine.imaging.reading import NamedFile, read_case
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.benchmarking import run_benchmark
from engine.workflows.catalogue import model_named
from engine.workflows.jobs import STAGED_TABLE
from engine.workflows.library import StoredCase, get_case, load_case, store_case
from engine.workflows.models import find_model
from engine.workflows.progress import Progress, part_of
from engine.workflows.results import ensure_results, import_mask
from engine.workflows.runs import TrainingRequest
from engine.workflows.selection import Selection

EXAMPLE_COHORT, EXAMPLE_NAME = "examples", "Synthetic example"

Result = dict[str, Any]
"""`problems`, a message for each thing that failed, and what else the page that asked needs."""


def upload(
    progress: Progress,
    staging: str,
    uploads: Sequence[dict[str, Any]],
    cohort: str,
    models: Sequence[str],
    labels: str | None,
) -> Result:
    chosen, scheme = [find_model(name) for name in models], parse_scheme(labels)
    case_ids, problems = [], []
    for index, staged in enumerate(uploads):
        within = part_of(progress, index, len(uploads))
        within(0.05, f"Reading {staged['name']}")
        files = {
            role: NamedFile(room("uploads") / staging / path, name)
            for role, (path, name) in staged["files"].items()
        }
        try:
            case = read_case(staged["name"], files, scheme)
            # What would stop every model must stop the case being stored.
            obstacles = [model.obstacle(case.name, case.sequences) for model in chosen]
            if obstacles and all(obstacles):
                raise InputError(obstacles[0])
            require_brain_only(case.name, *foreground(case))
            row = store_case(case, files, cohort)
            whole = case if case.reference or not row.reference_digest else load_case(row)
            ensure_results(row, whole, chosen, part_of(within, 0.25, 1.25))
            case_ids.append(row.id)
        except InputError as error:
            problems.append(str(error))
    return {"case_ids": case_ids, "problems": problems, "models": models}


def segment(progress: Progress, case_id: int, models: Sequence[str]) -> Result:
    row = get_case(case_id)
    progress(0.05, f"Reading {row.name}")
    ensure_results(row, load_case(row), [model_named(name) for name in models], part_of(progress, 0.25, 1.25))
    return {"case_ids": [case_id], "problems": [], "models": models}


def example(progress: Progress) -> Result:
    progress(0.05, "Generating the synthetic example")
    row = cases.find(EXAMPLE_COHORT, EXAMPLE_NAME)
    row = row if row and row.synthetic else _store_example()
    return segment(part_of(progress, 1, 2), row.id, DEFAULT_COMPARISON)


def _store_example() -> StoredCase:
    case = make_phantom(EXAMPLE_NAME)
    contents = {
        role: encode_nifti(scan.data, scan.grid, "synthetic") for role, scan in case.sequences.items()
    }
    if case.reference:
        contents[REFERENCE] = encode_mask(case.reference)
    with tempfile.TemporaryDirectory() as scratch:
        files = {}
        for role, content in contents.items():
            path = Path(scratch, f"synthetic_{role}.nii.gz")
            path.write_bytes(content)
            files[role] = NamedFile(path, path.name)
        return store_case(case, files, EXAMPLE_COHORT, synthetic=True)


def masks(
    progress: Progress,
    staging: str,
    files: Sequence[tuple[int, str, str]],
    model: str,
    labels: str | None,
    saw_cases: bool | None,
) -> Result:
    scheme, notes, problems = parse_scheme(labels), [], []
    for index, (case_id, stored, name) in enumerate(files):
        progress(index / len(files), f"Importing {name}")
        file = NamedFile(room("uploads") / staging / str(case_id) / stored, name)
        try:
            notes += import_mask(get_case(case_id), file, model, scheme, saw_cases)
        except InputError as error:
            problems.append(str(error))
    summary = f"Imported {len(files) - len(problems)} of {len(files)} masks as {model}."
    return {"problems": problems, "notes": [summary, *dict.fromkeys(notes)]}


def benchmark(progress: Progress, selection: dict[str, Any]) -> Result:
    run_benchmark(Selection(**selection), progress)
    return {"problems": []}


def supervoxels(
    progress: Progress, kind: str, case_ids: Sequence[int], cuts: Sequence[dict[str, Any]]
) -> Result:
    from engine.workflows.lab_runs import ensure_stored

    chosen = [Cut(**cut) for cut in cuts]
    return _each_case(progress, case_ids, lambda row, within: ensure_stored(kind, row, chosen, within))


def features(
    progress: Progress,
    request: dict[str, Any],
    model: str | None,
    case_ids: Sequence[int],
    with_pictures: bool,
) -> Result:
    from engine.features.registry import Request
    from engine.workflows.feature_runs import ensure_features
    from engine.workflows.stored_features import FeatureStore

    store = FeatureStore(Request(**request), model_named(model) if model else None)
    return _each_case(progress, case_ids, partial(ensure_features, store, with_pictures=with_pictures))


def _each_case(
    progress: Progress, case_ids: Sequence[int], work: Callable[[StoredCase, Progress], None]
) -> Result:
    problems = []
    for index, case_id in enumerate(case_ids):
        try:
            work(get_case(case_id), part_of(progress, index, len(case_ids)))
        except InputError as error:
            problems.append(str(error))
    return {"problems": problems}


def study(progress: Progress, request: dict[str, Any], staging: str | None) -> Result:
    from engine.workflows.study_request import StudyRequest
    from engine.workflows.studying import run_study

    table: dict[str, Any] = {"table": str(room("uploads") / staging / STAGED_TABLE)} if staging else {}
    study_id, _ = run_study(StudyRequest(**(request | table)), progress)
    return {"problems": [], "study": str(study_id)}


def diagnosis(progress: Progress, case_id: int, segmenter: str | None) -> Result:
    from engine.workflows.diagnosing import diagnose
    from engine.workflows.feature_runs import stored_mask
    from engine.workflows.saved_classifiers import scan_classifiers
    from engine.workflows.stored_diagnoses import store_diagnosis

    progress(0.3, f"Diagnosing {(row := get_case(case_id)).name}")
    case = load_case(row)
    found = diagnose(
        case,
        scan_classifiers(),
        segmenter,
        lambda name: stored_mask(row, case, model_named(name))[1],
        row.tumour_type,
    )
    store_diagnosis(row, segmenter, found)
    return {"problems": []}


def table_diagnosis(progress: Progress, classifier: str, name: str, staging: str) -> Result:
    from engine.reporting.estimates import estimate_rows
    from engine.workflows.diagnosing import diagnose_table
    from engine.workflows.saved_classifiers import classifier_named

    found = diagnose_table(room("uploads") / staging / STAGED_TABLE, name, classifier_named(classifier))
    return {"problems": [], "classifier": classifier, "rows": estimate_rows(found)}


def training(progress: Progress, request: dict[str, Any]) -> Result:
    from engine.workflows.training import train_model

    model = train_model(TrainingRequest(**request), progress)
    return {"problems": [], "notes": [f"{model.name} is trained. It is listed with the other models."]}


def searches(progress: Progress, request: dict[str, Any], trials: int) -> Result:
    from engine.workflows.tuning import tune_model

    tune_model(TrainingRequest(**request), trials, progress)
    return {"problems": []}


TASKS: dict[str, Callable[..., Result]] = {
    task.__name__: task
    for task in (
        upload,
        segment,
        example,
        masks,
        benchmark,
        supervoxels,
        features,
        study,
        diagnosis,
        table_diagnosis,
        training,
        searches,
    )
}
