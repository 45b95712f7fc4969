import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from db import connection
from engine.errors import InputError
from engine.reporting.case.pdf import case_pdf
from engine.workflows.cases import store as case_store
from engine.workflows.diagnosis.saved_classifiers import classifier_named
from engine.workflows.home.secret import home_secret
from engine.workflows.models.runnable import find_model
from engine.workflows.reports.store import Outline, stored_report
from engine.workflows.segmentation.compute import segment
from engine.workflows.studies import store as studies

HOMES = sorted(Path(__file__).with_name("homes").glob("*.zip"))
"""A home as each schema left it, of synthetic cases. None of them is ever made again."""


def require_whole():
    rows = case_store.cohort_cases("phantoms")
    assert [(row.name, row.split) for row in rows] == [("train-case", "train"), ("val-case", "val")]
    outline = Outline.of(rows[0], "reader")
    assert outline.results["reader"].scores["WT"]["dice"] == 1
    assert outline.results["own"].maps_file
    assert case_pdf(stored_report(outline)).startswith(b"%PDF")
    [again] = segment(case_store.load_case(rows[0]), [find_model("own")])
    assert again.mask.volumes_ml() == pytest.approx(outline.results["own"].volumes_ml, rel=0.01)
    assert studies.load_study("1").classes == classifier_named("own-classifier").card.classes == ["a", "b"]


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.stem)
def test_a_stored_home_opens_whole_and_so_does_its_backup(run, stored, home, tmp_path, monkeypatch):
    shutil.unpack_archive(stored, home)
    require_whole()
    secret = home_secret()
    run("backup", tmp_path / "all.zip")
    assert (tmp_path / "all.zip").stat().st_mode & 0o077 == 0
    assert "holds cases" in run("restore", tmp_path / "all.zip", status=2).err
    shutil.rmtree(home)
    monkeypatch.setenv("TUMORBOARD_HOME", str(tmp_path / "new"))
    run("restore", tmp_path / "all.zip")
    require_whole()
    assert home_secret() == secret


def test_a_newer_database_is_left_as_it_is(home):
    home.mkdir()
    with closing(sqlite3.connect(path := home / connection.DATABASE_FILE)) as database:
        database.executescript(
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('9999')"
        )
    before = path.read_bytes()
    with pytest.raises(InputError, match="Upgrade Tumorboard"):
        case_store.list_cases()
    assert path.read_bytes() == before


def test_what_is_no_backup_is_refused(run, tmp_path):
    (tmp_path / "a.zip").write_text("not a zip")
    assert "damaged" in run("restore", tmp_path / "a.zip", status=2).err
