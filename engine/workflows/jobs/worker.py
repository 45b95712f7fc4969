"""A worker process: takes one lane's jobs until the dashboard that started it ends."""

import contextlib
import datetime
import logging
import math
import os
import signal
import sys
import threading
import time
from typing import Any

import psutil
from filelock import FileLock

from db import jobs
from db.files import data_dir, remove_folder, write_whole
from db.tables import JobRow
from db.upkeep import sweep
from engine.errors import InputError
from engine.workflows.jobs.queue import DEVICE_FILE, INTERACTIVE

_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.5
_HEARTBEAT_SECONDS = 2.0
_TIDY_SECONDS, _RETRY_SECONDS = 300, 5
_LEFT_OVER_AFTER = datetime.timedelta(hours=1)

_log = logging.getLogger(__name__)


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure."""


def run_job(job: JobRow) -> None:
    last_message, last_time = "", 0.0

    def progress(share: float, message: str) -> None:
        nonlocal last_message, last_time
        if message == last_message and time.monotonic() - last_time < _PROGRESS_SECONDS:
            return
        last_message, last_time = message, time.monotonic()
        if not jobs.report(job, progress=share, message=message):
            raise _Cancelled

    def beat() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):  # the job will meet it too
                jobs.report(job)

    ended = threading.Event()
    threading.Thread(target=beat, daemon=True).start()
    outcome: dict[str, Any] = {}
    try:
        from engine.workflows.jobs.tasks import TASKS

        outcome = {"status": "done", "result": TASKS[job.kind](progress, **job.arguments), "message": ""}
    except _Cancelled:
        pass
    except (InputError, OSError) as error:
        outcome = {"status": "failed", "message": str(error)}
    except Exception as error:  # a fault of ours costs this job, not the worker
        _log.exception("Job %d failed", job.id)
        outcome = {
            "status": "failed",
            "message": f"Tumorboard failed with {error!r}. Its terminal has the details.",
        }
    finally:
        ended.set()
    if outcome:
        jobs.report(job, progress=1.0, arguments={}, **outcome)
    went_well = outcome.get("status") == "done" and not outcome["result"]["problems"]
    tidy(job.arguments.get("draft" if went_well and "draft" in job.arguments else "staging"))


def tidy(finished_staging: str | None = None) -> None:
    """Remove old jobs, and uploads that no job will read. A new upload may not have its job yet."""
    jobs.forget_ended(_LEFT_OVER_AFTER)
    wanted = {job.arguments.get(key) for job in jobs.active() for key in ("staging", "draft")}
    for folder in data_dir("uploads").iterdir():
        with contextlib.suppress(FileNotFoundError):  # the other lane tidies too
            old = time.time() - folder.stat().st_mtime > _LEFT_OVER_AFTER.total_seconds()
            if folder.name not in wanted and (old or folder.name == finished_staging):
                remove_folder(folder)


def _end_with(dashboard_pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        psutil.Process(dashboard_pid).wait()
    os._exit(0)


def _warm_up() -> None:
    try:
        from engine.learning.devices import best_device, describe_device
        from engine.workflows.jobs.warm_up import warm_up

        warm_up()
        write_whole(data_dir() / DEVICE_FILE, describe_device(best_device()).encode())
    except Exception:  # the first job will meet the same fault, and can show it to the user
        _log.exception("The models could not be loaded")


def _give_way(lane: str) -> None:
    """Pages come before any job, and a click's job before long work. Idle cores are still used in full."""
    if hasattr(psutil, "IDLE_PRIORITY_CLASS"):  # Windows
        psutil.Process().nice(
            getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS" if lane == INTERACTIVE else "IDLE_PRIORITY_CLASS")
        )
        return
    os.nice(10 if lane == INTERACTIVE else 19)
    if lane != INTERACTIVE and hasattr(os, "SCHED_IDLE"):
        with contextlib.suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def main(lane: str, dashboard_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the dashboard
    threading.Thread(target=_end_with, args=(dashboard_pid,), daemon=True).start()
    _give_way(lane)
    with FileLock(data_dir() / f"worker-{lane}.lock"):  # a second dashboard on this home shares the first's
        if lane == INTERACTIVE and os.environ.get("TUMORBOARD_WARM_UP") != "0":
            _warm_up()
        while True:
            try:
                jobs.abandon(lane)
                _serve(lane)
            except OSError as error:  # with the disk full, not even a failure can be recorded
                _log.error("%s", error)
                time.sleep(_RETRY_SECONDS)


def _serve(lane: str) -> None:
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
    main(sys.argv[1], int(sys.argv[2]))
