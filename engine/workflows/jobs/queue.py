"""The dashboard's side of jobs: asking for work, following it, and keeping workers alive."""

import datetime
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import engine
from db import jobs
from db.files import data_dir, remove_folder
from db.tables import JobRow
from engine.errors import InputError
from engine.threads import thread_budget, thread_variables
from engine.workflows.jobs.task import Lane, Outcome, Task, read_outcome, read_task, task_type, to_json

DEVICE_FILE = "device.txt"
_WAIT_SECONDS = 0.02
_MOST_INTERACTIVE_THREADS = 8

TaskType = TypeVar("TaskType", bound=Task)
OutcomeType = TypeVar("OutcomeType", bound=Outcome)

_workers: dict[Lane, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()


@dataclass(frozen=True)
class Job:
    """A task in the queue, as it was when it was read."""

    id: int
    kind: str
    lane: Lane
    status: str
    """queued, running, done, failed or cancelled."""
    progress: float
    message: str
    """What it is doing, or why it failed."""
    created: datetime.datetime
    arguments: dict[str, Any]
    """Emptied when the job ends, since they may name a user's files."""
    result: dict[str, Any]
    """The task's title and subject from the start, and its outcome once it is done."""

    @classmethod
    def of(cls, row: JobRow) -> "Job":
        return cls(
            id=row.id,
            kind=row.kind,
            lane=Lane(row.lane),
            status=row.status,
            progress=row.progress,
            message=row.message,
            created=row.created,
            arguments=row.arguments,
            result=row.result,
        )

    @property
    def is_active(self) -> bool:
        return self.status in jobs.ACTIVE

    @property
    def title(self) -> str:
        return str(self.result.get("title", self.kind.capitalize()))

    @property
    def subject(self) -> int | None:
        return self.result.get("subject")

    @property
    def is_listed(self) -> bool:
        return bool(self.result.get("is_listed", True))

    @property
    def names_files(self) -> bool:
        try:
            return task_type(self.kind).names_files
        except InputError:
            return True

    @property
    def task(self) -> Task | None:
        """None once the job has ended, and for a job that this version cannot run."""
        if self.is_active:
            with suppress(InputError):  # the worker meets it too, and fails the job with it
                return read_task(self.kind, self.arguments)
        return None

    @property
    def outcome(self) -> Outcome | None:
        """None unless the job ran to its end."""
        return read_outcome(self.kind, self.result) if self.status == "done" else None

    @property
    def problems(self) -> list[str]:
        if self.status == "failed":
            return [self.message]
        return list(self.result.get("problems", []))


def submit(task: Task) -> int:
    """Queue the task, and return the job's id."""
    listing = {"title": task.title, "subject": task.subject, "is_listed": task.is_listed}
    return jobs.submit(task.kind, task.lane, to_json(task), listing)


def run_now(task: Task, outcome_type: type[OutcomeType]) -> OutcomeType:
    """Wait for a task that takes a moment, and return its outcome. The job is then forgotten."""
    outcome = _wait(submit(task)).outcome
    assert isinstance(outcome, outcome_type)
    return outcome


def _wait(job_id: int) -> Job:
    job = get_job(job_id)
    while job and job.is_active:
        ensure_workers()
        time.sleep(_WAIT_SECONDS)
        job = get_job(job_id)
    jobs.forget(job_id)
    if job is None or job.status == "cancelled":
        raise InputError("That was cancelled.")
    if job.status == "failed":
        raise InputError(job.message)
    return job


def get_job(job_id: int) -> Job | None:
    row = jobs.get(job_id)
    return Job.of(row) if row else None


def active_jobs() -> list[Job]:
    """Return the jobs that wait or run, oldest first."""
    return [Job.of(row) for row in jobs.active()]


def active_tasks(wanted: type[TaskType]) -> dict[int, TaskType]:
    """Return the tasks of one kind that wait or run, by their jobs' ids."""
    tasks = {job.id: job.task for job in active_jobs() if job.kind == wanted.kind}
    return {job_id: task for job_id, task in tasks.items() if isinstance(task, wanted)}


def ended_jobs(most: int) -> list[Job]:
    """Return the latest of the listed jobs that have ended, the last to end first."""
    return [Job.of(row) for row in jobs.ended(most)]


def forget_ended_jobs() -> None:
    """Empty the list, whose messages may name files that were never stored."""
    jobs.forget_ended(listed_after=datetime.timedelta(0), others_after=datetime.timedelta(hours=1))


def jobs_ahead(job: Job) -> list[Job]:
    """Return the jobs that its worker will finish before it starts this one."""
    return [other for other in active_jobs() if other.lane == job.lane and other.id < job.id]


def cancel_job(job_id: int) -> None:
    job = get_job(job_id)
    jobs.cancel(job_id)
    if job and job.status == "queued":  # no worker will clear its files away
        remove_staged_folder(job.task, went_well=False)


def remove_staged_folder(task: Task | None, *, went_well: bool) -> None:
    if task and task.staged_folder and not task.keeps_staged_folder(went_well=went_well):
        remove_folder(data_dir("uploads") / task.staged_folder)


def worker_device() -> str | None:
    """Return what the interactive worker found when it last started."""
    path = data_dir() / DEVICE_FILE
    return path.read_text("utf-8") if path.exists() else None


def ensure_workers() -> None:
    """Keep the interactive worker warm, and start the others when they first have work."""
    with _starting:
        for lane in {Lane.INTERACTIVE, *(job.lane for job in active_jobs())}:
            if lane not in _workers or _workers[lane].poll() is not None:
                _workers[lane] = _start_worker(lane)


def _threads_of(lane: Lane) -> int:
    if lane is Lane.INTERACTIVE:
        return min(thread_budget(), _MOST_INTERACTIVE_THREADS)
    if lane is Lane.TRAINING:
        return max(thread_budget() - 1, 1)
    return thread_budget()


def _start_worker(lane: Lane) -> subprocess.Popen[bytes]:
    environment = {
        **thread_variables(_threads_of(lane)),
        # A thread that spins while it waits would take a core from the pages and the other lanes.
        "OMP_WAIT_POLICY": "passive",
        **os.environ,
        "TUMORBOARD_HOME": str(data_dir()),
    }
    return subprocess.Popen(
        [sys.executable, "-m", "engine.workflows.worker", lane, str(os.getpid())],
        stdin=subprocess.DEVNULL,
        cwd=Path(engine.__file__).parents[1],
        env=environment,
    )
