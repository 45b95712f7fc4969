import datetime
import io
import subprocess
import sys

import numpy as np
import pytest

from db import jobs as queue
from engine.workflows import worker
from engine.workflows.cases import store as case_store
from engine.workflows.deletion import delete_cases
from engine.workflows.jobs import queue as jobs
from engine.workflows.jobs.task import Lane, read_task, to_json
from engine.workflows.segmentation import store as comparing
from engine.workflows.uploads.jobs import ExampleTask, UploadTask
from engine.workflows.uploads.staging import Staging
from engine.workflows.worker import run_job
from tests.support import ROOT, phantom, save, truncate, write_case

MODEL = "spectral-gnn"


def submit(folder, models=(MODEL,)):
    (staging := Staging.new()).add(
        (f"p1_{path.name}", io.BytesIO(path.read_bytes())) for path in folder.iterdir()
    )
    found = staging.plan().cases
    return jobs.submit(UploadTask.of(staging, found, found, cohort="uploads", models=models))


def upload(folder, models=(MODEL,)):
    job_id = submit(folder, models)
    run_job(queue.claim(Lane.INTERACTIVE))
    return jobs.get_job(job_id)


def stored_files(home):
    return sorted(path for path in home.glob("*/**/*") if path.is_file())


def test_an_upload_is_stored_once_and_deleted_whole(case_folder, home):
    assert upload(case_folder).problems == []
    [case], files = case_store.list_cases(), stored_files(home)
    result = comparing.stored_results(case)[MODEL]
    assert (case.name, case.synthetic, len(files)) == ("p1", False, 8)
    assert result.scores["WT"]["dice"] > 0.8

    assert upload(case_folder).outcome.case_ids == [case.id]
    assert (stored_files(home), comparing.stored_results(case)[MODEL]) == (files, result)

    delete_cases([case.id])
    assert (case_store.list_cases(), case_store.models_run(), stored_files(home)) == ([], {}, [])
    assert upload(case_folder, []).outcome.case_ids != [case.id]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: truncate(folder / "t2.nii.gz"), "p1_t2.nii.gz is truncated"),
        (lambda folder: (folder / "flair.nii.gz").unlink(), "p1 has no FLAIR scan"),
        (lambda folder: save(folder / "seg.nii.gz", phantom().reference.data), "on a different grid"),
    ],
)
def test_bad_input_gets_one_message_and_stores_nothing(case_folder, home, monkeypatch, spoil, message):
    spoil(case_folder)
    [problem] = upload(case_folder).problems
    assert message in problem
    assert case_store.list_cases() == []
    monkeypatch.setattr(worker, "_LEFT_OVER_AFTER", datetime.timedelta(0))
    worker.tidy()
    assert stored_files(home) == []


def test_a_model_that_lacks_a_sequence_does_not_stop_the_others(case_folder):
    (case_folder / "t1.nii.gz").unlink()
    assert upload(case_folder, [MODEL, "unet-2d"]).problems == []
    results = comparing.stored_results(case_store.list_cases()[0])
    assert {name: result.sequences for name, result in results.items()} == {"unet-2d": ["t2", "flair"]}


def test_other_scans_never_replace_a_stored_case(case_folder):
    upload(case_folder, [])
    [problem] = upload(write_case(case_folder, phantom(seed=1)), []).problems
    assert "already has a case named p1" in problem
    assert np.array_equal(
        case_store.load_case(case_store.list_cases()[0]).reference.data, phantom().reference.data
    )


def test_a_new_reference_never_shows_the_old_scores(case_folder):
    upload(case_folder)
    save(case_folder / "seg.nii.gz", np.uint8(phantom().reference.data == 1), phantom().grid.affine)
    upload(case_folder, [])
    [case] = case_store.list_cases()
    scores = comparing.stored_results(case)[MODEL].scores
    assert list(scores) == ["WT"]
    assert scores["WT"]["dice"] < 0.5


@pytest.mark.parametrize("started", [False, True])
def test_a_job_cancelled_before_it_reads_stores_nothing(case_folder, started):
    job_id = submit(case_folder)
    claimed = started and queue.claim(Lane.INTERACTIVE)
    jobs.cancel_job(job_id)
    if claimed:
        run_job(claimed)
    assert (jobs.get_job(job_id).status, case_store.list_cases()) == ("cancelled", [])


def test_a_fault_costs_one_job(monkeypatch):
    monkeypatch.setattr(ExampleTask, "run", lambda task, progress: 1 / 0)
    job_id = jobs.submit(ExampleTask())
    run_job(queue.claim(Lane.INTERACTIVE))
    job = jobs.get_job(job_id)
    assert job.status == "failed"
    assert "ZeroDivisionError" in job.message


TRAINING_REQUEST = {"model": "cnn", "cohort": "a", "name": None, "changes": {"recipe.epochs": 1}}
RELEASED_ARGUMENTS = {
    "upload": {"draft": "d", "cohort": "a", "models": ["cnn"], "labels": None},
    "example": {},
    "segment": {"case_id": 1, "models": ["cnn"]},
    "masks": {
        "staging": "d",
        "files": [[1, "1/m", "m.nii"]],
        "model": "m",
        "labels": None,
        "saw_cases": None,
    },
    "benchmark": {"selection": {"cohort": "a", "models": ["cnn"], "split": None, "include_seen": False}},
    "supervoxels": {"kind": "quality", "case_ids": [1], "cuts": [{"method": "slic", "k": 30000}]},
    "features": {
        "request": {"feature_set": "radiomics"},
        "model": None,
        "case_ids": [1],
        "with_pictures": True,
    },
    "study": {"request": {"target": "grade", "cohort": "a"}, "staging": None},
    "diagnosis": {"case_id": 1, "segmenter": None},
    "present": {"case_id": 1, "source": "cnn"},
    "scribble": {"case_id": 1, "start": None, "strokes": [], "header": None},
    "correction": {"case_id": 1, "start": None, "strokes": [], "as_reference": False},
    "table_diagnosis": {"classifier": "c", "name": "t.csv", "staging": "d"},
    "training": {"request": TRAINING_REQUEST},
    "searches": {"request": TRAINING_REQUEST, "trials": 2},
}


@pytest.mark.parametrize("kind", RELEASED_ARGUMENTS)
def test_what_the_first_release_queued_is_read_and_survives_the_queue(kind):
    task = read_task(kind, RELEASED_ARGUMENTS[kind])
    job = jobs.get_job(jobs.submit(task))
    assert to_json(job.task) == to_json(task)
    assert (job.kind, job.lane, job.title) == (kind, task.lane, task.title)


@pytest.mark.parametrize(("kind", "arguments"), [("no longer known", {}), ("segment", {"case": "one"})])
def test_a_job_that_cannot_be_read_fails_with_what_to_do(kind, arguments):
    job_id = queue.submit(kind, Lane.INTERACTIVE, arguments)
    worker.tidy()
    run_job(queue.claim(Lane.INTERACTIVE))
    [problem] = jobs.get_job(job_id).problems
    assert problem.endswith("Start it again.")


def test_an_ended_job_stays_listed_until_a_case_that_it_names_is_deleted(monkeypatch):
    scribble = jobs.submit(read_task("scribble", RELEASED_ARGUMENTS["scribble"]))
    jobs.cancel_job(scribble)
    example = jobs.submit(ExampleTask())
    queue.report(queue.claim(Lane.INTERACTIVE), status="failed", message="Müller_t1.nii is truncated.")
    assert [job.id for job in jobs.ended_jobs(5)] == [example]
    monkeypatch.setattr(worker, "_LEFT_OVER_AFTER", datetime.timedelta(0))
    worker.tidy()
    queue.forget_naming("Mü")
    assert jobs.get_job(scribble) is None
    assert jobs.get_job(example).title == "Make the synthetic example"
    queue.forget_naming("Müller")
    assert jobs.ended_jobs(5) == []


@pytest.mark.slow
def test_the_web_process_loads_no_heavy_library():
    parts = [*ROOT.glob("pages/views/*/[a-z]*.py"), *ROOT.glob("pages/widgets/[a-z]*.py")]
    modules = ", ".join(".".join(path.relative_to(ROOT).with_suffix("").parts) for path in parts)
    code = (
        f"import sys, engine, {modules}; engine.workflows.models.runnable.runnable_models(); "
        "engine.workflows.jobs.task.task_type('upload'); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert not {"torch", "numba", "sklearn", "xgboost", "shap"} & set(loaded.stdout.split())
