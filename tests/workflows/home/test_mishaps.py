import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from benchmarks.kills import Trials
from db import cases
from db.connection import current_engine
from db.upkeep import referenced_files, sweep
from engine.errors import InputError
from engine.workflows.cases import store as case_store
from engine.workflows.deletion import delete_cases
from engine.workflows.home.scratch import private_temp, sweep_scratch
from engine.workflows.jobs.parallel import CrashError, spread
from tests.support import fail_on_purpose, store_phantom, write_case


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return Trials(tmp_path_factory.mktemp("kills"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "victim", "sent"),
    [
        ("dicom", "command", signal.SIGKILL),
        ("dicom", "command", signal.SIGTERM),
        ("backup", "command", signal.SIGKILL),
        ("import", "worker", signal.SIGKILL),
        ("import", "server", signal.SIGKILL),
    ],
)
def test_a_kill_loses_doubles_and_leaves_nothing(trials, kind, victim, sent):
    assert any(trials.survives(kind, victim, share, sent) for share in (0.2, 0.02, 0))


def test_the_next_start_clears_what_a_power_cut_left(tmp_path, home):
    (dead := home / "tmp/tumorboard-dead").mkdir(parents=True)
    (dead / "IM0001").write_text("Example^Anna")
    for name in (".backup.partial", "not-ours.zip"):
        (tmp_path / name).touch()
        (dead / f"{name}.also").write_text(str(tmp_path / name))
    before = tempfile.gettempdir()
    with private_temp():
        own = Path(tempfile.gettempdir())
        sweep_scratch()
        assert list(home.glob("tmp/*/")) == [own]
    assert (list(home.glob("tmp/*")), tempfile.gettempdir()) == ([], before)
    assert [path.name for path in tmp_path.iterdir()] == ["not-ours.zip"]


@pytest.mark.slow
def test_a_crash_in_native_code_costs_one_item(monkeypatch):
    monkeypatch.setenv("TUMORBOARD_PROCESSES", "2")
    items = ["a", "crash", "b", "bad", "c"]
    outcomes = dict(spread(fail_on_purpose, items, str, "Item"))
    assert list(outcomes) == items
    assert [outcomes[name] for name in "abc"] == list("ABC")
    assert (type(outcomes["crash"]), type(outcomes["bad"])) == (CrashError, InputError)


@pytest.mark.slow
@pytest.mark.parametrize("room_bytes", [20_000, 200_000])
def test_a_full_disk_gives_one_message_and_the_next_run_finishes(run, tmp_path, home, room_bytes):
    """A limit on the size of files stands in for the disk."""
    store_phantom(tmp_path, "first")
    arguments = ["import", str(write_case(tmp_path / "second")), "--cohort", "c"]
    ended = subprocess.run(
        [Path(sys.executable).with_name("tumorboard"), *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)),
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
    assert "space" in ended.stderr
    run(*arguments)
    sweep(0)
    kept = {path.relative_to(home).as_posix() for path in home.glob("cases/**/*") if path.is_file()}
    assert (len(case_store.list_cases()), kept) == (2, referenced_files(current_engine()))


def test_a_deletion_that_was_cut_off_is_finished_and_no_other_folder_is_touched(tmp_path, home, monkeypatch):
    row = store_phantom(tmp_path, "a")
    (home / "cases/of-another-database").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(cases, "remove_folder", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            delete_cases([row.id])
    sweep(0)
    assert [path.name for path in (home / "cases").iterdir()] == ["of-another-database"]
