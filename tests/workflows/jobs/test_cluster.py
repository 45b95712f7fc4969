"""Against a real Dask scheduler and a real PostgreSQL server, both on loopback."""

import csv
import glob
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from distributed import Client

from benchmarks.kills import MODEL, TINY
from benchmarks.support.browser import free_port
from db import jobs as queue
from engine.workflows.benchmark.cohort import benchmark_cohorts
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from engine.workflows.jobs.task import Lane
from engine.workflows.segmentation.jobs import SegmentationTask
from engine.workflows.training.search import tune_model
from engine.workflows.training.store import TrainingRequest
from engine.workflows.worker import run_job
from tests.support import phantom, write_case


@pytest.fixture
def postgres():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None and not os.environ.get("CI"):
        pytest.skip("Debian's postgresql package is not installed")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            subprocess.run(
                [programs / "pg_ctl", "-D", f"{folder}/data", *arguments],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        control("init", "-o", "-A trust -U lab -E UTF8 --no-sync")
        control("start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}")
        yield f"postgresql://lab@127.0.0.1:{port}/postgres"
        control("stop", "-m", "immediate")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and its two workers' processes."""
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port), *local],
        *[["worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *local]] * 2,
    ]
    started = [subprocess.Popen([dask, *one], cwd=tmp_path, stderr=subprocess.DEVNULL) for one in commands]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_with_postgresql_gives_the_local_results_though_a_worker_is_killed(
    run, tmp_path, monkeypatch, postgres, cluster
):
    for seed in range(6):
        write_case(tmp_path / f"cases/{seed}", phantom(seed, 4.0))

    def results(*options):
        run("import", tmp_path / "cases", "--cohort", "c", *options)
        run("benchmark", "--cohort", "c", "--model", MODEL, "--csv", tmp_path / "scores.csv", *options)
        rows = csv.DictReader((tmp_path / "scores.csv").read_text().splitlines())
        search = tune_model(TrainingRequest(MODEL, "c", changes=TINY | {"recipe.epochs": 1}), 2)
        return [(row["case"], row["status"], row["dice"], row["hd95_mm"]) for row in rows], [
            (one["values"], round(one["score"], 3)) for one in search.done
        ]

    local, (address, workers) = results(), cluster
    monkeypatch.setenv("TUMORBOARD_HOME", str(home := tmp_path / "lab"))
    monkeypatch.setenv("TUMORBOARD_DATABASE_URL", postgres)

    def kill_at_the_first_mask():
        while not glob.glob("cases/*/mask-*", root_dir=home):  # noqa: PTH207 (Path.glob fails if a folder goes)
            time.sleep(0.01)
        workers[0].kill()

    threading.Thread(target=kill_at_the_first_mask, daemon=True).start()
    assert results("--scheduler", address) == local
    assert workers[0].poll() is not None
    assert not (home / "tumorboard.sqlite").exists()


def test_records_move_to_postgresql_and_back_by_backup(run, home, tmp_path, monkeypatch, postgres):
    from tests.workflows.home.test_backups import HOMES, require_whole

    shutil.unpack_archive(HOMES[-1], home)
    for name, url in (("there", postgres), ("back", "")):
        run("backup", tmp_path / f"{name}.zip")
        monkeypatch.setenv("TUMORBOARD_HOME", str(tmp_path / name))
        monkeypatch.setenv("TUMORBOARD_DATABASE_URL", url)
        run("restore", tmp_path / f"{name}.zip")
        require_whole()
        run("import", write_case(tmp_path / f"case-{name}", phantom(5, 4.0)), "--cohort", name)
        job = jobs.submit(SegmentationTask(case_store.cohort_cases(name)[0].id, ["own"]))
        run_job(queue.claim(Lane.INTERACTIVE))
        assert (jobs.get_job(job).status, name in benchmark_cohorts()) == ("done", True)
        assert "cascade-unet leads" in run("benchmark", "--cohort", case_store.SHIPPED_COHORT).out


def test_a_scheduler_that_is_not_there_is_named(run, case_folder, tmp_path):
    assert (
        "No Dask scheduler"
        in run("segment", case_folder, "--out", tmp_path, "--scheduler", "nonsense://127.0.0.1", status=2).err
    )
