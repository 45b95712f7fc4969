"""Kills Tumorboard at random moments, and checks what is left: python -m benchmarks.kills COUNT [--seed S]

Each round starts from a copy of one small home of synthetic cases, and sends SIGTERM or SIGKILL to a command,
a worker or the server part-way. No half-made file, and no file with the DICOM patient's name, may be left in
the home, the system's temporary folder or the output folder. Then the work is started again, and the home is
compared with that of a run that was left alone.
"""

import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import typer

from benchmarks.support.browser import dashboard
from benchmarks.support.degrading import PATIENT, write_study
from benchmarks.support.phantoms import write_phantom
from db import predictions
from db.connection import current_engine
from db.upkeep import referenced_files, sweep
from engine.cli.main import app
from engine.errors import InputError
from engine.imaging.formats.images import open_image
from engine.imaging.phantom import make_phantom
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.workflows.benchmark.jobs import BenchmarkTask
from engine.workflows.benchmark.selection import Selection
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from engine.workflows.segmentation.jobs import SegmentationTask
from engine.workflows.training.jobs import submit_run
from engine.workflows.training.store import TrainingRequest
from engine.workflows.uploads.jobs import UploadTask
from engine.workflows.uploads.staging import Staging

MODEL = "unet-2d"
TINY = {"widths": [8] * 5, "patch": [1, 48, 48], "recipe.batch": 3, "recipe.epochs": 4, "recipe.rounds": 2}
# How often each is drawn. A "pool" is a command with two processes of its own. Networks are slow to start.
WEIGHTS = {
    **{(kind, "command"): 8 for kind in ("import", "dicom", "backup", "restore")},
    **{(kind, victim): 3 for kind in ("import", "dicom") for victim in ("pool", "worker", "server")},
    **{
        (kind, victim): 1
        for kind in ("segment", "benchmark", "train")
        for victim in ("command", "worker", "server")
    },
}
_CASES = 4
_DICOM_CASES = 2
_SECONDS_TO_CLEAN = 10
_NAME = PATIENT["PatientName"].encode()


@dataclass(frozen=True)
class _Round:
    outcome: Any
    seconds: float
    """From the first file that the work writes."""
    killed: bool


class Trials:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.rounds = 0
        self._undisturbed: dict[tuple[str, str], _Round] = {}
        for seed in range(_CASES):
            case = make_phantom(spacing_mm=4, seed=seed)
            write_phantom(scratch / "import" / f"case-{seed}", case)
            if seed < _DICOM_CASES:
                write_study(scratch / "studies" / f"visit-{seed}", {"flair": case.sequences["flair"]})
        shutil.make_archive(str(scratch / "dicom"), "zip", scratch / "studies")
        with mock.patch.dict(os.environ, TUMORBOARD_HOME=str(scratch / "start"), TUMORBOARD_PROCESSES="0"):
            _run_here(["import", scratch / "import", "--cohort", "stored"])
            _run_here(["backup", scratch / "start.zip"])
            current_engine().dispose()

    def survives(self, kind: str, victim: str, share: float, sent: signal.Signals = signal.SIGKILL) -> bool:
        """Whether there was still something to kill at this share of the work. It raises at a fault."""
        # A job must store what the command does, except that the command segments into files.
        runner = "server" if kind == "segment" and victim != "command" else "command"
        if (kind, runner) not in self._undisturbed:
            self._undisturbed[kind, runner] = self._round(kind, runner, None, sent)
        expected = self._undisturbed[kind, runner]
        found = self._round(kind, victim, share * expected.seconds, sent)
        if found.outcome != expected.outcome:
            raise RuntimeError(
                f"After {sent.name} to the {victim} of {kind} at {share:.0%}: "
                f"{found.outcome}, not {expected.outcome}"
            )
        return found.killed

    def _round(self, kind: str, victim: str, delay: float | None, sent: signal.Signals) -> _Round:
        self.rounds += 1
        folder = self.scratch / f"round-{self.rounds}"
        (folder / "temp").mkdir(parents=True)
        if kind != "restore":
            shutil.copytree(self.scratch / "start", folder / "home")
        environment = {
            "TUMORBOARD_HOME": str(folder / "home"),
            "TUMORBOARD_PROCESSES": "2" if victim == "pool" else "0",
            "TUMORBOARD_WARM_UP": "0",
            "TMPDIR": str(folder / "temp"),
        }
        with mock.patch.dict(os.environ, environment):
            job = self._submit(kind) if victim in ("worker", "server") else None
            before = _written(folder)
            with self._running(kind, folder, job) as (process, is_over):
                _wait(lambda: is_over() or _written(folder) != before)
                started = time.monotonic()
                _wait(lambda: is_over() or (delay is not None and time.monotonic() - started > delay))
                seconds = time.monotonic() - started
                killed = not is_over()
                if killed:
                    _send(sent, _workers_of(process) if victim == "worker" else [process])
                if victim == "worker":
                    _wait(is_over)
            _require_no_leftovers(folder)
            _require_files(folder / "home")
            if killed and victim != "worker":
                self._finish(kind, folder, job)
            sweep(0)
            outcome = _outcome(folder)
            current_engine().dispose()
        shutil.rmtree(folder)
        return _Round(outcome, seconds, killed)

    def _finish(self, kind: str, folder: Path, job: int | None) -> None:
        if job is not None:
            with self._running(kind, folder, job) as (_, is_over):
                _wait(is_over)
        else:
            # Work that was killed as it ended is refused a second time. The outcome shows if it is whole.
            with suppress(InputError), mock.patch.dict(os.environ, TUMORBOARD_PROCESSES="0"):
                _run_here(self._arguments(kind, folder))
        _require_no_leftovers(folder)

    @contextmanager
    def _running(
        self, kind: str, folder: Path, job: int | None
    ) -> Iterator[tuple[psutil.Process, Callable[[], bool]]]:
        """The process, and a function that tells whether its work is over."""
        if job is not None:
            with dashboard(folder / "home") as (_, server):
                yield psutil.Process(server.pid), lambda: all(other.id != job for other in jobs.active_jobs())
            return
        command = [Path(sys.executable).with_name("tumorboard"), *self._arguments(kind, folder)]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            yield process, lambda: process.poll() is not None

    def _arguments(self, kind: str, folder: Path) -> list[str | Path]:
        settings = [f"--set={key}={json.dumps(value)}" for key, value in TINY.items()]
        arguments: dict[str, list[str | Path]] = {
            "import": ["import", self.scratch / "import", "--cohort", "new"],
            "dicom": ["import", self.scratch / "dicom.zip", "--cohort", "new"],
            "backup": ["backup", folder / "out" / "all.zip"],
            "restore": ["restore", self.scratch / "start.zip"],
            "segment": ["segment", self.scratch / "import", "--model", MODEL, "--out", folder / "out"],
            "benchmark": ["benchmark", "--cohort", "stored", "--model", MODEL],
            "train": ["train", MODEL, "--cohort", "stored", "--name", "own", *settings],
        }
        return arguments[kind]

    def _submit(self, kind: str) -> int:
        if kind in ("import", "dicom"):
            staging = Staging.new()
            staging.use_folder(self.scratch / ("import" if kind == "import" else "dicom.zip"))
            found = staging.plan().cases
            return jobs.submit(UploadTask.of(staging, found, found, cohort="new", models=[]))
        if kind == "segment":
            return jobs.submit(
                SegmentationTask(case_store.cohort_cases("stored")[0].id, [MODEL, "cnn", "resnet"])
            )
        if kind == "benchmark":
            return jobs.submit(BenchmarkTask(Selection("stored", [MODEL])))
        return submit_run("training", TrainingRequest(MODEL, "stored", "own", changes=TINY))


def _run_here(arguments: list[str | Path]) -> None:
    """In this process, which has its libraries loaded already."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)


def _workers_of(server: psutil.Process) -> list[psutil.Process]:
    return [child for child in server.children() if any("worker" in word for word in child.cmdline())]


def _send(sent: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(sent)


def _wait(condition: Callable[[], bool], seconds: float = 300) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The work did not end.")
        time.sleep(0.005)


def _files_in(folder: Path) -> list[Path]:
    """Unlike `rglob`, it bears with folders that are being removed."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _written(folder: Path) -> set[Path]:
    files = [file for place in ("home/cases", "home/tmp", "out") for file in _files_in(folder / place)]
    return {file for file in files if file.suffix != ".lock"}


def _require_no_leftovers(folder: Path) -> None:
    """With no new start of Tumorboard, which would sweep."""
    current_engine().dispose()  # reading the database as a file would drop the locks of open connections
    with suppress(TimeoutError):
        _wait(lambda: not _leftovers(folder), _SECONDS_TO_CLEAN)
    if left := _leftovers(folder):
        raise RuntimeError(f"Left behind: {left}")


def _leftovers(folder: Path) -> list[Path]:
    left = []
    for file in _files_in(folder):
        is_temporary = file.is_relative_to(folder / "temp") or file.is_relative_to(folder / "home/tmp")
        is_partial = any(part.endswith(".partial") for part in file.parts)
        with suppress(FileNotFoundError):
            content = file.read_bytes()
            if (content and is_temporary) or is_partial or _NAME in content:
                left.append(file)
    return left


def _require_files(home: Path) -> None:
    if lost := [name for name in referenced_files(current_engine()) if not (home / name).exists()]:
        raise RuntimeError(f"Rows point at missing files: {lost}")


def _outcome(folder: Path) -> dict[str, Any]:
    """All that is stored, without the names and times that differ from run to run."""
    home = folder / "home"
    _require_files(home)
    rows = case_store.list_cases()
    cards = home.glob("models/*/card.json")
    return {
        "cases": sorted(map(_case_outcome, rows)),
        "masks": {path.name: int(open_image(path).voxels()[0].sum()) for path in folder.glob("out/*.nii.gz")},
        "backups": [_backed_up(path) for path in folder.glob("out/*.zip")],
        "models": {card.parent.name: json.loads(card.read_bytes())["version"] for card in cards},
        "stray folders": len(list(home.glob("cases/*"))) - len(rows),
    }


def _case_outcome(row: case_store.StoredCase) -> tuple[Any, ...]:
    case_store.load_case(row)
    masks = predictions.of_case(row, PREPARATION_VERSION).values()
    scores = [
        (mask.model, score.region, round(score.values["dice"], 4)) for mask in masks for score in mask.scores
    ]
    return row.cohort, row.name, row.scan_digest, sorted(scores), row.failures or {}


def _backed_up(path: Path) -> tuple[list[str], str | None]:
    with zipfile.ZipFile(path) as backup:
        return backup.namelist(), backup.testzip()


def main(count: int, seed: int = 0) -> None:
    rng = random.Random(seed)
    kills = Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch))
        while kills.total() < count:
            [(kind, victim)] = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
            sent = rng.choice([signal.SIGTERM, signal.SIGKILL])
            share = rng.random()
            if trials.survives(kind, victim, share, sent):
                kills[sent.name] += 1
                print(f"{kills.total()}: {sent.name} to the {victim} of {kind} at {share:.0%}", flush=True)
    print(f"{kills['SIGTERM']} SIGTERM and {kills['SIGKILL']} SIGKILL: nothing lost, doubled or left behind.")


if __name__ == "__main__":
    typer.run(main)
