import datetime
import io
import subprocess
import sys

import numpy as np
import pytest

from db import jobs as queue
from engine.workflows.cases import store as case_store
from engine.workflows.cases.staging import Staging
from engine.workflows.jobs import queue as jobs
from engine.workflows.jobs import tasks, worker
from engine.workflows.jobs.worker import run_job
from engine.workflows.segmentation import store as comparing
from tests.support import ROOT, phantom, save, truncate, write_case

MODEL = "spectral-gnn"


def submit(folder, models=(MODEL,)):
    (staging := Staging.new()).add(
        (f"p1_{path.name}", io.BytesIO(path.read_bytes())) for path in folder.iterdir()
    )
    found = staging.plan().cases
    return jobs.submit_upload(staging, found, found, "uploads", list(models), None)


def upload(folder, models=(MODEL,)):
    job_id = submit(folder, models)
    run_job(queue.claim(jobs.INTERACTIVE))
    return jobs.get_job(job_id)


def stored_files(home):
    return sorted(path for path in home.glob("*/**/*") if path.is_file())


def test_an_upload_is_stored_once_and_deleted_whole(case_folder, home):
    assert upload(case_folder).result["problems"] == []
    [case], files = case_store.list_cases(), stored_files(home)
    result = comparing.stored_results(case)[MODEL]
    assert (case.name, case.synthetic, len(files)) == ("p1", False, 8)
    assert result.scores["WT"]["dice"] > 0.8

    assert upload(case_folder).result["case_ids"] == [case.id]
    assert (stored_files(home), comparing.stored_results(case)[MODEL]) == (files, result)

    case_store.delete_case(case.id)
    assert (case_store.list_cases(), case_store.models_run(), stored_files(home)) == ([], {}, [])
    assert upload(case_folder, []).result["case_ids"] != [case.id]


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
    [problem] = upload(case_folder).result["problems"]
    assert message in problem
    assert case_store.list_cases() == []
    monkeypatch.setattr(worker, "_LEFT_OVER_AFTER", datetime.timedelta(0))
    worker.tidy()
    assert stored_files(home) == []


def test_a_model_that_lacks_a_sequence_does_not_stop_the_others(case_folder):
    (case_folder / "t1.nii.gz").unlink()
    assert upload(case_folder, [MODEL, "unet-2d"]).result["problems"] == []
    results = comparing.stored_results(case_store.list_cases()[0])
    assert {name: result.sequences for name, result in results.items()} == {"unet-2d": ["t2", "flair"]}


def test_other_scans_never_replace_a_stored_case(case_folder):
    upload(case_folder, [])
    [problem] = upload(write_case(case_folder, phantom(seed=1)), []).result["problems"]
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
    claimed = started and queue.claim(jobs.INTERACTIVE)
    jobs.cancel_job(job_id)
    if claimed:
        run_job(claimed)
    assert (jobs.get_job(job_id).status, case_store.list_cases()) == ("cancelled", [])


def test_a_fault_costs_one_job(monkeypatch):
    monkeypatch.setitem(tasks.TASKS, "example", lambda progress: 1 / 0)
    job_id = jobs.submit_example()
    run_job(queue.claim(jobs.INTERACTIVE))
    job = jobs.get_job(job_id)
    assert job.status == "failed"
    assert "ZeroDivisionError" in job.message


def test_the_web_process_loads_no_heavy_library():
    modules = (
        "pages.views.models.mask_import, pages.views.models.run_forms, "
        "pages.views.benchmark.details, pages.views.supervoxels.lab, engine.workflows.segmentation.store"
    )
    code = f"import sys, {modules}; engine.workflows.models.runnable.runnable_models(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert not {"torch", "numba"} & set(loaded.stdout.split())
