"""A worker process: takes one lane's jobs until the dashboard that started it ends."""

import contextlib
import datetime
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

import psutil
from filelock import FileLock

from db import jobs
from db.files import data_dir, remove_folder, write_whole
from db.tables import JobRow
from db.upkeep import sweep
from engine.errors import InputError
from engine.workflows.home.scratch import keep_private_temp
from engine.workflows.jobs.parallel import end_with
from engine.workflows.jobs.queue import DEVICE_FILE, active_jobs, remove_staged_folder
from engine.workflows.jobs.task import Lane, read_task, to_json

_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.5
_HEARTBEAT_SECONDS = 2.0
_TIDY_SECONDS = 300
_RETRY_SECONDS = 5
_LISTED_FOR = datetime.timedelta(days=7)
_LEFT_OVER_AFTER = datetime.timedelta(hours=1)

_log = logging.getLogger(__name__)


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure."""


class _Reporter:
    """Writes a job's progress to the database, and finds out there whether it was cancelled."""

    def __init__(self, job: JobRow) -> None:
        self._job = job
        self._message = ""
        self._written = 0.0

    def __call__(self, share: float, message: str) -> None:
        if message == self._message and time.monotonic() - self._written < _PROGRESS_SECONDS:
            return
        self._message = message
        self._written = time.monotonic()
        if not jobs.report(self._job, progress=share, message=message):
            raise _Cancelled


@contextlib.contextmanager
def _heartbeat(job: JobRow) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):  # the job will meet it too
                jobs.report(job)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def run_job(job: JobRow) -> None:
    task = None
    went_well = False
    try:
        with _heartbeat(job):
            task = read_task(job.kind, job.arguments)
            outcome = task.run(_Reporter(job))
            result = job.result | to_json(outcome)
    except _Cancelled:
        pass
    except (InputError, OSError) as error:
        _end(job, status="failed", message=str(error))
    except Exception as error:  # a fault of ours costs this job, not the worker
        _log.exception("Job %d failed", job.id)
        _end(job, status="failed", message=f"Tumorboard failed with {error!r}. Its terminal has the details.")
    else:
        _end(job, status="done", message="", result=result)
        went_well = not outcome.problems
    remove_staged_folder(task, went_well=went_well)


def _end(job: JobRow, **columns: Any) -> None:
    jobs.report(job, progress=1.0, arguments={}, **columns)


def tidy() -> None:
    """Remove old jobs, and uploads that no job will read. A new upload may not have its job yet."""
    jobs.forget_ended(listed_after=_LISTED_FOR, others_after=_LEFT_OVER_AFTER)
    tasks = [job.task for job in active_jobs()]
    wanted = {task.staged_folder for task in tasks if task}
    for folder in data_dir("uploads").iterdir():
        with contextlib.suppress(FileNotFoundError):  # the other lanes tidy too
            is_old = time.time() - folder.stat().st_mtime > _LEFT_OVER_AFTER.total_seconds()
            if is_old and folder.name not in wanted:
                remove_folder(folder)


def _warm_up() -> None:
    try:
        from engine.learning.devices import best_device, describe_device
        from engine.workflows.diagnosis.saving import convert_released_classifiers
        from engine.workflows.warm_up import warm_up

        warm_up()
        write_whole(data_dir() / DEVICE_FILE, describe_device(best_device()).encode())
        convert_released_classifiers()
    except Exception:  # the first job will meet the same fault, and can show it to the user
        _log.exception("The models could not be loaded")


def _give_way(lane: Lane) -> None:
    """Pages come before any job, and a click's job before long work. Idle cores are still used in full."""
    if hasattr(psutil, "IDLE_PRIORITY_CLASS"):  # Windows
        psutil.Process().nice(
            getattr(
                psutil, "BELOW_NORMAL_PRIORITY_CLASS" if lane is Lane.INTERACTIVE else "IDLE_PRIORITY_CLASS"
            )
        )
        return
    os.nice(10 if lane is Lane.INTERACTIVE else 19)
    if lane is not Lane.INTERACTIVE and hasattr(os, "SCHED_IDLE"):
        with contextlib.suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def main(lane: Lane, dashboard_pid: int) -> None:
    end_with(dashboard_pid)
    keep_private_temp()
    _give_way(lane)
    with FileLock(data_dir() / f"worker-{lane}.lock"):  # a second dashboard on this home shares the first's
        if lane is Lane.INTERACTIVE and os.environ.get("TUMORBOARD_WARM_UP") != "0":
            _warm_up()
        while True:
            try:
                jobs.abandon(lane)
                _serve(lane)
            except OSError as error:  # with the disk full, not even a failure can be recorded
                _log.error("%s", error)
                time.sleep(_RETRY_SECONDS)


def _serve(lane: Lane) -> None:
    tidied = -math.inf
    while True:
        if job := jobs.claim(lane):
            run_job(job)
        elif time.monotonic() - tidied > _TIDY_SECONDS:
            tidy()
            sweep(_LEFT_OVER_AFTER.total_seconds())
            tidied = time.monotonic()
        else:
            time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    main(Lane(sys.argv[1]), int(sys.argv[2]))
