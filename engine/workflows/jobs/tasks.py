"""What each kind of job does. A task can be run again after a crash without doing anything twice."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from db import cases
from db.files import data_dir
from engine.errors import InputError
from engine.graphs.methods import Cut
from engine.imaging.case import Case
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme, parse_scheme
from engine.imaging.naming import REFERENCE
from engine.imaging.phantom import make_phantom
from engine.imaging.preprocessing.preparation import foreground, require_brain_only
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.benchmark.run import run_benchmark
from engine.workflows.benchmark.selection import Selection
from engine.workflows.cases.run import encode_scan, import_and_load, new_row, store_case
from engine.workflows.cases.staging import Staging
from engine.workflows.cases.store import StoredCase, get_case, load_case
from engine.workflows.jobs.parallel import spread
from engine.workflows.jobs.queue import STAGED_TABLE
from engine.workflows.models.catalogue import model_named
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.progress import Progress, part_of, silent
from engine.workflows.segmentation.mask_import import import_mask
from engine.workflows.segmentation.run import ensure_results
from engine.workflows.training.store import TrainingRequest

EXAMPLE_COHORT, EXAMPLE_NAME = "examples", "Synthetic example"

Result = dict[str, Any]
"""`problems`, a message for each thing that failed, and what else the page that asked needs."""


def upload(progress: Progress, draft: str, cohort: str, models: Sequence[str], labels: str | None) -> Result:
    """The files stay while there is a problem, so that the user can correct it without sending them again."""
    chosen, scheme, staging = [find_model(name) for name in models], parse_scheme(labels), Staging(draft)
    progress(0.02, "Sorting the files")
    work = partial(_take_upload, cohort=cohort, models=chosen, scheme=scheme)
    outcomes = [
        one for _, one in spread(work, staging.corrected_plan().cases, attrgetter("name"), "Case", progress)
    ]
    problems = [str(one) for one in outcomes if isinstance(one, InputError)]
    return {
        "case_ids": [one for one in outcomes if isinstance(one, int)],
        "problems": problems,
        "models": models,
    }


def _take_upload(
    found: FoundCase, progress: Progress, cohort: str, models: Sequence[Model], scheme: Scheme | None
) -> int:
    if found.problem:  # its message is not for the database: an unread archive may bear a patient's name
        raise InputError("An archive could not be read. The list of cases names it, under Problem.")

    def check(case: Case) -> None:
        """What would stop every model must stop the case being stored."""
        obstacles = [model.obstacle(case.name, case.sequences) for model in models]
        if obstacles and all(obstacles):
            raise InputError(obstacles[0])
        if models:
            require_brain_only(case, *foreground(case))

    row, case = import_and_load(found, cohort, scheme, part_of(progress, 0, 2), check)
    ensure_results(row, case, models, part_of(progress, 1, 2))
    return row.id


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
    scans = {role: encode_scan(scan, "synthetic") for role, scan in case.sequences.items()}
    row = new_row(case, EXAMPLE_COHORT, hashlib.sha256(b"".join(scans.values())).hexdigest(), synthetic=True)
    return store_case(
        row, case, scans, {role: f"synthetic_{role}.nii.gz" for role in (*scans, REFERENCE)}, {}
    )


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
        file = NamedFile(data_dir("uploads") / staging / stored, name)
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
    from engine.workflows.supervoxels.run import ensure_stored

    chosen = [Cut(**cut) for cut in cuts]
    return _each_case(progress, case_ids, partial(ensure_stored, kind, chosen), most_processes=1)


def features(
    progress: Progress,
    request: dict[str, Any],
    model: str | None,
    case_ids: Sequence[int],
    with_pictures: bool,
) -> Result:
    from engine.features.registry import FeatureRequest
    from engine.workflows.features.run import ensure_features
    from engine.workflows.features.store import FeatureStore

    store = FeatureStore(FeatureRequest(**request), model_named(model) if model else None)
    return _each_case(progress, case_ids, partial(ensure_features, store, with_pictures=with_pictures))


def _each_case(
    progress: Progress, case_ids: Sequence[int], work: Callable[[StoredCase, Progress], None], **options: int
) -> Result:
    rows = list(filter(None, map(cases.get, case_ids)))
    outcomes = spread(work, rows, attrgetter("name"), "Case", progress, **options)
    return {"problems": [str(one) for _, one in outcomes if isinstance(one, InputError)]}


def study(progress: Progress, request: dict[str, Any], staging: str | None) -> Result:
    from engine.workflows.studies.request import StudyRequest
    from engine.workflows.studies.run import run_study

    table: dict[str, Any] = {"table": str(data_dir("uploads") / staging / STAGED_TABLE)} if staging else {}
    study_id, _ = run_study(StudyRequest(**(request | table)), progress)
    return {"problems": [], "study": str(study_id)}


def diagnosis(progress: Progress, case_id: int, segmenter: str | None) -> Result:
    from engine.workflows.diagnosis.compute import diagnose
    from engine.workflows.diagnosis.saved_classifiers import scan_classifiers
    from engine.workflows.diagnosis.store import store_diagnosis
    from engine.workflows.features.run import stored_mask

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


def present(progress: Progress, case_id: int, source: str) -> Result:
    """All that the Present page lacks. Its progress names no case, since names may be hidden."""
    from engine.workflows.reports.store import Outline

    progress(0.1, "Outlining the tumour")
    outline = Outline.of(get_case(case_id), source)
    for one in filter(None, (outline, outline.earlier())):
        if missing := one.missing_models():
            ensure_results(one.row, load_case(one.row), [model_named(name) for name in missing])
    progress(0.6, "Estimating from the images")
    if not outline.held_back and outline.diagnosis() is None:
        diagnosis(silent, case_id, outline.segmenter)
    return {"problems": []}


def scribble(
    progress: Progress, case_id: int, start: str | None, strokes: Sequence[Any], header: dict[str, Any] | None
) -> Result:
    from engine.reporting.case.comparison import volumes_caption
    from engine.reporting.viewer_payload import mask_payload
    from engine.workflows.segmentation.corrections import corrected_mask

    mask = corrected_mask(case_id, start, strokes)
    payload = mask_payload(mask, header | {"caption": volumes_caption(mask.volumes_ml())}) if header else b""
    return {"problems": [], "payload": base64.b64encode(payload).decode()}


def correction(
    progress: Progress, case_id: int, start: str | None, strokes: Sequence[Any], as_reference: bool
) -> Result:
    from engine.workflows.segmentation.corrections import save_correction

    return {"problems": [], "name": save_correction(case_id, start, strokes, as_reference=as_reference)}


def table_diagnosis(progress: Progress, classifier: str, name: str, staging: str) -> Result:
    from engine.reporting.studies.estimates import estimate_rows
    from engine.workflows.diagnosis.compute import diagnose_table
    from engine.workflows.diagnosis.saved_classifiers import classifier_named

    found = diagnose_table(data_dir("uploads") / staging / STAGED_TABLE, name, classifier_named(classifier))
    return {"problems": [], "classifier": classifier, "rows": estimate_rows(found)}


def training(progress: Progress, request: dict[str, Any]) -> Result:
    from engine.workflows.training.run import train_model

    model = train_model(TrainingRequest(**request), progress)
    return {"problems": [], "notes": [f"{model.name} is trained. It is listed with the other models."]}


def searches(progress: Progress, request: dict[str, Any], trials: int) -> Result:
    from engine.workflows.training.search import tune_model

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
        present,
        scribble,
        correction,
        table_diagnosis,
        training,
        searches,
    )
}
