"""What a kind of job is: a frozen dataclass of its arguments, which knows how to run itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from pydantic import TypeAdapter, ValidationError

from db import cases
from db.files import data_dir, new_name, whole_folder
from db.tables import CaseRow
from engine.errors import InputError
from engine.workflows.jobs.parallel import MOST_PROCESSES, spread
from engine.workflows.progress import Progress

TASK_MODULES = (
    "benchmark.jobs",
    "diagnosis.jobs",
    "features.jobs",
    "reports.jobs",
    "segmentation.correction_jobs",
    "segmentation.jobs",
    "segmentation.mask_jobs",
    "studies.jobs",
    "supervoxels.jobs",
    "training.jobs",
    "uploads.jobs",
)
"""Under `engine.workflows`. Every subclass of `Task` in them is a kind of job."""
STAGED_TABLE = "table"
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_OTHER_VERSION = "Another version of Tumorboard queued this job, and this one cannot run it. Start it again."


class Lane(StrEnum):
    """Each lane has one worker, so a click's job never waits for long work."""

    INTERACTIVE = "interactive"
    BATCH = "batch"
    TRAINING = "training"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a job that ran to its end has to say. A task that has more to hand back subclasses it."""

    summary: str = ""
    """Such as '3 of 4 stored.'"""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A message for each part that failed."""


class Task(ABC):
    """Pages import tasks, so `run` imports what is heavy. After a crash it is run again, from the start."""

    kind: ClassVar[str]
    """Its name in the database."""
    outcome_type: ClassVar[type[Outcome]] = Outcome
    is_listed: ClassVar[bool] = True
    """False for the answer to a click, which has no place in the list of jobs."""
    names_files: ClassVar[bool] = False
    """True if its messages may hold names other than those of stored cases."""

    @property
    @abstractmethod
    def title(self) -> str:
        """What the list of jobs calls it. It names no case, since names may be hidden."""

    @property
    def lane(self) -> Lane:
        return Lane.INTERACTIVE

    @property
    def subject(self) -> int | None:
        """The id of the one case that it is about, if there is one."""
        return None

    @property
    def staged_folder(self) -> str | None:
        """The name of the folder under `uploads` that it reads."""
        return None

    def keeps_staged_folder(self, *, went_well: bool) -> bool:
        return False

    @abstractmethod
    def run(self, progress: Progress) -> Outcome: ...


def task_type(kind: str) -> type[Task]:
    if kind not in _task_types():
        raise InputError(_OTHER_VERSION)
    return _task_types()[kind]


def to_json(value: Task | Outcome) -> dict[str, Any]:
    return dict(_adapter(type(value)).dump_python(value, mode="json"))


def read_task(kind: str, arguments: dict[str, Any]) -> Task:
    try:
        task: Task = _adapter(task_type(kind)).validate_python(arguments)
    except ValidationError as error:
        raise InputError(_OTHER_VERSION) from error
    return task


def read_outcome(kind: str, result: dict[str, Any]) -> Outcome:
    """Of a job of another version, only the messages are read."""
    try:
        outcome: Outcome = _adapter(task_type(kind).outcome_type).validate_python(result)
    except (InputError, ValidationError):
        outcome = _adapter(Outcome).validate_python(result)
    return outcome


def stage_table(content: bytes) -> str:
    """Keep an uploaded table for a worker, and return the name of its folder."""
    name = new_name()
    with whole_folder(data_dir("uploads") / name) as folder:
        (folder / STAGED_TABLE).write_bytes(content)
    return name


def for_each_case(
    work: Callable[[CaseRow, Progress], None],
    case_ids: Sequence[int],
    progress: Progress,
    *,
    most_processes: int = MOST_PROCESSES,
) -> Outcome:
    """A case that fails does not stop the others, and one that was deleted meanwhile is passed over."""
    rows = [row for row in map(cases.get, case_ids) if row]
    results = spread(work, rows, lambda row: row.name, "Case", progress, most_processes=most_processes)
    problems = [str(result) for _, result in results if isinstance(result, InputError)]
    if not problems:
        return Outcome()
    return Outcome(summary=f"{len(rows) - len(problems):,} of {len(rows):,} done.", problems=problems)


@cache
def _task_types() -> dict[str, type[Task]]:
    for module in TASK_MODULES:
        import_module(f"engine.workflows.{module}")
    subclasses: list[Any] = Task.__subclasses__()
    return {subclass.kind: subclass for subclass in subclasses}
