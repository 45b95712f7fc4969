"""Requests to train or search, and the runs that they start. The web process reads these.

A run is a folder of the home with `run.json`: its request, and its curve or trials so far.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from db.files import data_dir, home, remove_folder, write_whole
from engine.errors import InputError
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.catalogue import require_free_name
from engine.workflows.models.runnable import ModelFolder, find_model, require_safe_name, safe_name
from engine.workflows.training.splits import Fold, split_cohorts

Kind = Literal["training", "searches"]
DEFAULT_TRIALS = 12
SHORT_TRIALS = {"recipe.epochs": 6, "recipe.rounds": 1}
_RUN_FILE = "run.json"


@dataclass(frozen=True)
class TrainingRequest:
    model: str
    """A kind of model or, to fine-tune, a trained one."""
    cohort: str
    name: str | None = None
    preset: str = "compact"
    changes: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    data_terms: str = "Not stated."
    fine_tune: bool = False
    more_cohorts: Sequence[str] = ()
    fold: Fold | None = None
    """The patients to hold out, in place of the cohorts' own validation cases."""

    @property
    def cohorts(self) -> list[str]:
        return list(dict.fromkeys([self.cohort, *self.more_cohorts]))

    @property
    def model_name(self) -> str:
        return self.name or safe_name(f"{Path(self.model).name}-{self.cohort}")

    def parent(self) -> ModelFolder | None:
        if not self.fine_tune:
            return None
        if parent := find_model(self.model).trained:
            return parent
        raise InputError(f"{self.model} has no weights of its own to fine-tune. Choose one of its members.")

    def architecture(self) -> str:
        if parent := self.parent():
            return parent.card.architecture
        if self.model not in ARCHITECTURES and (data_dir("models") / safe_name(self.model)).exists():
            raise InputError(
                f"{self.model} is a trained model. To go on from its weights, fine-tune it (--fine-tune)."
            )
        return self.model

    def split(self) -> tuple[list[StoredCase], list[StoredCase]]:
        """The cases to train on, and those to validate on."""
        return split_cohorts(self.cohorts, self.seed, self.architecture(), self.fold)


@dataclass(frozen=True)
class Run:
    kind: Kind
    request: TrainingRequest
    total: int
    """Epochs of a training, or trials of a search."""
    done: list[dict[str, Any]]
    """A point of the curve for each epoch, or a record of each trial."""

    @property
    def name(self) -> str:
        return self.request.model_name

    @property
    def folder(self) -> Path:
        return data_dir(self.kind) / self.name

    def save(self) -> None:
        self.folder.mkdir(exist_ok=True)
        write_whole(self.folder / _RUN_FILE, json.dumps(asdict(self)).encode())


_RUN_READER = TypeAdapter(Run)


def best_request(search: Run) -> TrainingRequest:
    """A training of full length, with the values of the search's best trial."""
    kept = {key: value for key, value in search.request.changes.items() if key not in SHORT_TRIALS}
    best = max(search.done, key=lambda trial: trial["score"])
    return replace(search.request, name=f"{search.name}-tuned", changes=kept | best["values"])


def check_request(kind: Kind, request: TrainingRequest) -> None:
    """Checks all that can be checked without loading the model."""
    if kind == "training":
        require_free_name(request.model_name)
    else:
        require_safe_name(request.model_name)
    request.split()


def list_runs(kind: Kind) -> dict[str, Run]:
    """The runs by name. A training is listed until it has finished; a search stays."""
    runs = {}
    for path in sorted(home().glob(f"{kind}/*/{_RUN_FILE}"), key=lambda path: path.parent.name):
        with suppress(FileNotFoundError):  # it has just finished
            runs[path.parent.name] = _RUN_READER.validate_json(path.read_bytes())
    return runs


@contextmanager
def sole_worker(kind: Kind, name: str) -> Iterator[None]:
    lock = FileLock(data_dir(kind) / f"{name}.lock")
    try:
        lock.acquire(timeout=1)  # a page that looks at the lock holds it for a moment
    except Timeout as error:
        raise InputError(f"'{name}' is being worked on already. Wait, or choose another name.") from error
    try:
        yield
    finally:
        lock.release()


def is_running(run: Run) -> bool:
    try:
        with FileLock(data_dir(run.kind) / f"{run.name}.lock", timeout=0):
            return False
    except Timeout:
        return True


def discard_run(run: Run) -> None:
    with sole_worker(run.kind, run.name):
        remove_folder(run.folder)
