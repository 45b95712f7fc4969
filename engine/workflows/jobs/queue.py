"""The dashboard's side of jobs: asking for work, following it, and keeping workers alive."""

import base64
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import engine
from db import jobs
from db.files import data_dir, new_name, remove_folder, whole_folder
from db.tables import JobRow
from engine.errors import InputError
from engine.graphs.methods import METHODS, Cut
from engine.imaging.discovery.found import Entry, FoundCase
from engine.workflows.cases.staging import Staging
from engine.workflows.cases.store import StoredCase, require_name
from engine.workflows.models.catalogue import require_free_name
from engine.workflows.training.store import Kind, TrainingRequest, check_request

if TYPE_CHECKING:
    from engine.workflows.benchmark.selection import Selection
    from engine.workflows.features.store import FeatureStore
    from engine.workflows.studies.request import StudyRequest

Job = JobRow
INTERACTIVE, BATCH, TRAINING = "interactive", "batch", "training"
STAGED_TABLE, DEVICE_FILE = "table", "device.txt"
_FEW_MASKS = 3
_WAIT_SECONDS = 0.02

_workers: dict[str, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()


def submit_upload(
    staging: Staging,
    found: Sequence[FoundCase],
    corrected: Sequence[FoundCase],
    cohort: str,
    models: Sequence[str],
    labels: str | None,
) -> int:
    """Queue the import and segmentation of staged files."""
    require_name("cohort", cohort)
    if len(corrected) == 1:
        corrected[0].by_role()
    staging.keep_corrections(found, corrected)
    arguments = {"draft": staging.name, "cohort": cohort, "models": models, "labels": labels}
    return jobs.submit("upload", INTERACTIVE if len(found) == 1 else BATCH, arguments)


def submit_masks(
    pairs: Sequence[tuple[StoredCase, Entry]], model: str, labels: str | None, saw_cases: bool | None
) -> int:
    """Copy the uploads to disk, and queue their import as a model's masks."""
    require_free_name(model, may_be_imported=True)
    staging, staged = new_name(), []
    with whole_folder(data_dir("uploads") / staging) as folder:
        for row, entry in pairs:
            (folder / str(row.id)).mkdir()
            staged.append(
                (row.id, entry.on_disk(folder / str(row.id)).path.relative_to(folder).as_posix(), entry.name)
            )
    arguments = {
        "staging": staging,
        "files": staged,
        "model": model,
        "labels": labels,
        "saw_cases": saw_cases,
    }
    return jobs.submit("masks", INTERACTIVE if len(pairs) <= _FEW_MASKS else BATCH, arguments)


def submit_benchmark(selection: "Selection") -> int:
    return jobs.submit("benchmark", BATCH, {"selection": asdict(selection)})


def submit_cuts(kind: str, case_ids: Sequence[int], cuts: Sequence[Cut]) -> int:
    arguments = {"kind": kind, "case_ids": case_ids, "cuts": [asdict(cut) for cut in cuts]}
    return jobs.submit(
        "supervoxels", INTERACTIVE if len(case_ids) * len(cuts) <= len(METHODS) else BATCH, arguments
    )


def submit_features(store: "FeatureStore", case_ids: Sequence[int], *, with_pictures: bool) -> int:
    arguments = {"request": asdict(store.request), "model": store.model and store.model.name}
    return jobs.submit(
        "features",
        INTERACTIVE if len(case_ids) == 1 else BATCH,
        arguments | {"case_ids": case_ids, "with_pictures": with_pictures},
    )


def submit_study(request: "StudyRequest", table: bytes | None) -> int:
    """`table` is the content of the file that the request names."""
    staging = None if table is None else _staged_table(table)
    return jobs.submit("study", BATCH, {"request": asdict(request), "staging": staging})


def submit_diagnosis(case_id: int, segmenter: str | None) -> int:
    return jobs.submit("diagnosis", INTERACTIVE, {"case_id": case_id, "segmenter": segmenter})


def submit_table_diagnosis(classifier: str, name: str, table: bytes) -> int:
    return jobs.submit(
        "table_diagnosis",
        INTERACTIVE,
        {"classifier": classifier, "name": name, "staging": _staged_table(table)},
    )


def _staged_table(content: bytes) -> str:
    with whole_folder(data_dir("uploads") / (staging := new_name())) as folder:
        (folder / STAGED_TABLE).write_bytes(content)
    return staging


def submit_run(kind: Kind, request: TrainingRequest, trials: int = 0) -> int:
    """Start or resume a training, or a search of so many trials."""
    check_request(kind, request)
    if job_of_run(kind, request.model_name):
        raise InputError(f"'{request.model_name}' is under way already. Wait, or choose another name.")
    arguments = {"request": asdict(request)} | ({"trials": trials} if kind == "searches" else {})
    return jobs.submit(kind, TRAINING, arguments)


def run_name(job: Job) -> str:
    return TrainingRequest(**job.arguments["request"]).model_name


def job_of_run(kind: Kind, name: str) -> Job | None:
    return next((job for job in jobs.active() if job.kind == kind and run_name(job) == name), None)


def submit_segmentation(case_id: int, models: Sequence[str]) -> int:
    return jobs.submit("segment", INTERACTIVE, {"case_id": case_id, "models": models})


def submit_presentation(case_id: int, source: str) -> int:
    return jobs.submit("present", INTERACTIVE, {"case_id": case_id, "source": source})


def submit_scribble(
    case_id: int, start: str | None, strokes: Sequence[Any], header: dict[str, Any] | None
) -> int:
    """With no header, the worker only gets ready."""
    return jobs.submit(
        "scribble", INTERACTIVE, {"case_id": case_id, "start": start, "strokes": strokes, "header": header}
    )


def ask_for_scribble(
    case_id: int, start: str | None, strokes: Sequence[Any], header: dict[str, Any]
) -> bytes:
    return base64.b64decode(wait_for(submit_scribble(case_id, start, strokes, header))["payload"])


def submit_correction(case_id: int, start: str | None, strokes: Sequence[Any], *, as_reference: bool) -> int:
    return jobs.submit(
        "correction",
        INTERACTIVE,
        {"case_id": case_id, "start": start, "strokes": strokes, "as_reference": as_reference},
    )


def wait_for(job_id: int) -> dict[str, Any]:
    """The result of a job that takes a moment. The job is then forgotten."""
    while (job := jobs.get(job_id)) and is_active(job):
        ensure_workers()
        time.sleep(_WAIT_SECONDS)
    jobs.forget(job_id)
    if job is None or job.status != "done":
        raise InputError((job and job.message) or "That was cancelled.")
    return job.result


def submit_example() -> int:
    return jobs.submit("example", INTERACTIVE, {})


def get_job(job_id: int) -> Job | None:
    return jobs.get(job_id)


def active_jobs() -> list[Job]:
    return jobs.active()


def is_active(job: Job) -> bool:
    return job.status in jobs.ACTIVE


def cancel_job(job_id: int) -> None:
    job = jobs.get(job_id)
    jobs.cancel(job_id)
    if job and job.status == "queued" and job.arguments.get("staging"):  # no worker will clear it away
        remove_folder(data_dir("uploads") / job.arguments["staging"])


def worker_device() -> str | None:
    """What the interactive worker found when it last started."""
    return path.read_text("utf-8") if (path := data_dir() / DEVICE_FILE).exists() else None


def ensure_workers() -> None:
    """Keep the interactive worker warm, and start the others when they first have work."""
    with _starting:
        for lane in {INTERACTIVE, *(job.lane for job in jobs.active())}:
            if lane not in _workers or _workers[lane].poll() is not None:
                _workers[lane] = _start_worker(lane)


def _start_worker(lane: str) -> subprocess.Popen[bytes]:
    cores = os.cpu_count() or 1
    threads = str({INTERACTIVE: min(cores, 8), BATCH: cores, TRAINING: max(cores - 1, 1)}[lane])
    budget = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), threads)
    return subprocess.Popen(
        [sys.executable, "-m", "engine.workflows.jobs.worker", lane, str(os.getpid())],
        stdin=subprocess.DEVNULL,
        cwd=Path(engine.__file__).parents[1],
        # A thread that spins while it waits would take a core from the pages and the other lanes.
        env={**budget, "OMP_WAIT_POLICY": "passive", **os.environ, "TUMORBOARD_HOME": str(data_dir())},
    )
