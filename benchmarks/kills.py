"""Kills Tumorboard at random moments, and checks what is left: python -m benchmarks.kills COUNT [--seed S]

Each round starts from a copy of one small home of synthetic cases, kills a command, a worker or the server
part-way, starts it again, and compares the home with that of a run that was left alone.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import typer

from benchmarks.support.browser import dashboard
from benchmarks.support.phantoms import write_phantom
from db import predictions
from db.connection import current_engine
from db.upkeep import referenced_files, sweep
from engine.imaging.formats.images import open_image
from engine.imaging.phantom import make_phantom
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.workflows.benchmark.selection import Selection
from engine.workflows.cases import store as case_store
from engine.workflows.cases.staging import Staging
from engine.workflows.jobs import queue as jobs
from engine.workflows.training.store import TrainingRequest

MODEL = "unet-2d"
TINY = {"widths": [8] * 5, "patch": [1, 48, 48], "recipe.batch": 3, "recipe.epochs": 4, "recipe.rounds": 2}
KINDS = ("import", "segment", "benchmark", "train")
VICTIMS = ("command", "worker", "server")
_CASES = 6


class Trials:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.source, self.rounds = scratch, scratch / "source", 0
        for seed in range(_CASES):
            write_phantom(self.source / f"case-{seed}", make_phantom(spacing_mm=4, seed=seed))
        with mock.patch.dict(os.environ, TUMORBOARD_HOME=str(scratch / "start")):
            subprocess.run(
                _command("import", self.source, "--cohort", "stored"), check=True, capture_output=True
            )
        self._whole: dict[tuple[str, bool], tuple[Any, float]] = {}

    def survives(self, kind: str, victim: str, share: float) -> bool:
        """Whether there was still something to kill at this share of the work. It raises at a fault."""
        key = kind, victim == "command"
        if key not in self._whole:
            self._whole[key] = self._round(kind, victim, None)[:2]
        expected, seconds = self._whole[key]
        found, _, killed = self._round(kind, victim, share * seconds)
        if found != expected:
            raise RuntimeError(
                f"After killing the {victim} of {kind} at {share:.0%}: {found}, not {expected}"
            )
        return killed

    def _round(self, kind: str, victim: str, delay: float | None) -> tuple[Any, float, bool]:
        """The delay and the seconds count from the first file that the work writes."""
        self.rounds += 1
        home = Path(shutil.copytree(self.scratch / "start", self.scratch / f"home-{self.rounds}"))
        with mock.patch.dict(os.environ, TUMORBOARD_HOME=str(home)):
            job = None if victim == "command" else self._submit(kind)
            before, killed = _files(home), False
            with self._running(kind, home, job) as (process, is_over):
                _wait(lambda: is_over() or _files(home) != before)
                started = time.monotonic()
                _wait(lambda: is_over() or (delay is not None and time.monotonic() - started > delay))
                seconds = time.monotonic() - started
                if killed := not is_over():
                    for one in process.children() if victim == "worker" else [process]:
                        with suppress(psutil.NoSuchProcess):
                            one.kill()
                    _require_files(home)
                    _wait(is_over if victim == "worker" else lambda: True)
            if killed and victim != "worker":
                with self._running(kind, home, job) as (_, is_over):
                    _wait(is_over)
            sweep(0)
            return _outcome(home), seconds, killed

    @contextmanager
    def _running(
        self, kind: str, home: Path, job: int | None
    ) -> Iterator[tuple[psutil.Process, Callable[[], bool]]]:
        if job is not None:
            with dashboard(home) as (_, server):
                yield psutil.Process(server.pid), lambda: job not in [one.id for one in jobs.active_jobs()]
            return
        arguments: dict[str, list[str | Path]] = {
            "import": [self.source, "--cohort", "new"],
            "segment": [self.source, "--model", MODEL, "--out", home / "masks"],
            "benchmark": ["--cohort", "stored", "--model", MODEL],
            "train": [
                MODEL,
                "--cohort",
                "stored",
                "--name",
                "own",
                *(f"--set={key}={json.dumps(value)}" for key, value in TINY.items()),
            ],
        }
        with psutil.Popen(
            _command(kind, *arguments[kind]), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            yield process, lambda: process.poll() is not None

    def _submit(self, kind: str) -> int:
        if kind == "import":
            (staging := Staging.new()).use_folder(self.source)
            return jobs.submit_upload(staging, found := staging.plan().cases, found, "new", [], None)
        if kind == "segment":
            return jobs.submit_segmentation(
                case_store.cohort_cases("stored")[0].id, [MODEL, "cnn", "resnet", "cascade-unet"]
            )
        if kind == "benchmark":
            return jobs.submit_benchmark(Selection("stored", [MODEL]))
        return jobs.submit_run("training", TrainingRequest(MODEL, "stored", "own", changes=TINY))


def _command(*arguments: str | Path) -> list[str | Path]:
    return [Path(sys.executable).with_name("tumorboard"), *arguments]


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The work did not end.")
        time.sleep(0.01)


def _files(home: Path) -> set[str]:
    return {name for room in ("cases", "masks") for _, _, names in os.walk(home / room) for name in names}


def _require_files(home: Path) -> None:
    if lost := [name for name in referenced_files(current_engine()) if not (home / name).exists()]:
        raise RuntimeError(f"Rows point at missing files: {lost}")


def _outcome(home: Path) -> Any:
    """All that is stored, without the names and times that differ from run to run."""
    _require_files(home)
    rows, stored = case_store.list_cases(), []
    for row in rows:
        case_store.load_case(row)
        results = predictions.of_case(row, PREPARATION_VERSION).values()
        scores = sorted(
            (one.model, score.region, round(score.dice, 4)) for one in results for score in one.scores
        )
        stored.append((row.cohort, row.name, row.scan_digest, scores, row.failures or {}))
    masks = {path.name: int(open_image(path).voxels()[0].sum()) for path in home.glob("masks/*.nii.gz")}
    models = {
        path.parent.name: json.loads(path.read_bytes())["version"] for path in home.glob("models/*/card.json")
    }
    return sorted(stored), masks, models, len(list(home.glob("cases/*"))) - len(rows)


def main(count: int, seed: int = 0) -> None:
    rng, kills = random.Random(seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch))
        while kills < count:
            kind, victim, share = rng.choice(KINDS), rng.choice(VICTIMS), rng.random()
            if trials.survives(kind, victim, share):
                kills += 1
                print(
                    f"{kills}: killed the {victim} of {kind} at {share:.0%}; nothing lost or doubled",
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
