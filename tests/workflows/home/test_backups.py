import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.support.degrading import write_study
from db import connection, jobs
from db.cases import folder_of
from engine.errors import InputError
from engine.reporting.case.pdf import case_pdf
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import find_cases
from engine.workflows.deletion import delete_cases
from engine.workflows.diagnosis.saved_classifiers import classifier_named
from engine.workflows.home.secret import home_secret
from engine.workflows.models.catalogue import all_models
from engine.workflows.models.runnable import find_model
from engine.workflows.reports.store import Outline, stored_report
from engine.workflows.segmentation.compute import segment
from engine.workflows.segmentation.store import stored_results
from engine.workflows.studies import store as studies
from tests.workflows.cases.support import holding

HOMES = sorted(Path(__file__).with_name("homes").glob("*.zip"))
"""A home as each schema left it, of synthetic cases. None of them is ever made again."""
RELEASED = Path(__file__).with_name("released")
"""A home and its backup, with corrections and a DICOM case, as version 0.1.0 wrote them."""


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


@pytest.mark.slow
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


@pytest.mark.parametrize("kind", ["home", "backup"])
def test_what_the_release_stored_opens_with_its_corrections(run, kind, home, tmp_path):
    """The figures are those that the release printed."""
    if kind == "home":
        shutil.unpack_archive(RELEASED / "home.zip", home)
    else:
        run("restore", RELEASED / "backup.zip")
    first, second = case_store.cohort_cases("phantoms")
    assert (first.split, first.attributes, second.tumour_type) == ("train", {"grade": "HGG"}, "glioma NOS")
    assert [name for name, model in all_models().items() if model.is_imported] == ["reader"]
    for row, volume_ml, dice in ((first, 67.84, 1), (second, 73.472, 0.99738)):
        outline = Outline.of(row)
        assert (outline.source, outline.confirmed) == ("corrected-1", True)
        assert outline.results["corrected-1"].scores["WT"]["dice"] == pytest.approx(dice, abs=1e-5)
        assert case_store.load_mask(row, outline.file).volumes_ml()["WT"] == pytest.approx(volume_ml)
    assert list(stored_results(first)) == ["reader", "corrected-1", "earlier-reference-1"]

    # Its scans are known again, and its patient by the same pseudonym.
    for role in ("t1ce", "flair"):
        (tmp_path / "first").mkdir(exist_ok=True)
        shutil.copy(folder_of(first) / first.files[role]["stored"], tmp_path / f"first/{role}.nii.gz")
    earlier = stored_results(first)["earlier-reference-1"]
    shutil.copy(folder_of(first) / earlier.mask_file, tmp_path / "first/seg.nii.gz")
    assert (
        "the correction stays the reference" in run("import", tmp_path / "first", "--cohort", "phantoms").out
    )
    [dicom] = case_store.cohort_cases("clinic")
    [found] = find_cases(write_study(tmp_path / "dicom", case_store.load_case(dicom).sequences))
    assert (found.details["patient"], dicom.scan_date.isoformat()) == ("P-00C8911D", "2023-05-06")
    run("backup", tmp_path / "again.zip")


def test_a_deleted_case_leaves_no_trace(home):
    shutil.unpack_archive(HOMES[0], home)
    row = case_store.cohort_cases("phantoms")[0]
    jobs.submit("upload", "batch", {})
    jobs.report(jobs.claim("batch"), status="done", result={"notes": [f"{row.name}: grade added."]})
    waiting = jobs.submit("segment", "batch", {"case_id": row.id})
    assert "schema-0005.sqlite" in holding(home, row.name)
    delete_cases([row.id])
    assert jobs.get(waiting).status == "cancelled"
    # The user's model was trained on it, and its card and the record of its patients go with that model.
    assert [name for name in holding(home, row.name) if not name.endswith(".json")] == []
    assert "schema-0005.sqlite" in holding(home, "val-case")

    # The study of a table calls its patients p0, p1 and so on.
    other = case_store.cohort_cases("phantoms")[0]
    case_store.edit_details([other.id], patient="p3")
    assert "p3" in studies.load_study("1").patients
    delete_cases([other.id])
    assert "p3" not in studies.load_study("1").patients
    with closing(sqlite3.connect(home / "backups/schema-0005.sqlite")) as copy:
        assert copy.execute("SELECT count(*) FROM studies").fetchone() == (0,)
