import sqlite3
import zipfile
from contextlib import closing

import pytest

from benchmarks.support.degrading import write_study
from db import cases, connection
from engine.errors import InputError
from engine.workflows.cases import store
from engine.workflows.cases.damage import DamagedCaseError
from engine.workflows.cases.finding import find_cases
from engine.workflows.segmentation import run as scoring
from engine.workflows.segmentation import store as results
from engine.workflows.segmentation.corrections import keep_correction
from tests.support import phantom, save, truncate
from tests.workflows.cases.support import masks_of, stored, variant, variant_of, write


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def put_another_patients_scan(path):
    other = phantom(1, 4.0)
    save(path, other.sequences["flair"].data, other.grid.affine)


def remove(path):
    path.unlink()


@pytest.mark.parametrize(
    ("harm", "part", "suffix"),
    [
        (truncate, "flair", ".nii.gz"),
        (flip_a_bit, "t1ce", ".nii.gz"),
        (flip_a_bit, "t1ce", ".nii"),
        (put_another_patients_scan, "flair", ".nii.gz"),
        (remove, "reference", ".nii.gz"),
        (truncate, "origin", ".nii.gz"),
    ],
)
def test_damage_is_named_left_out_and_mended(run, tmp_path, harm, part, suffix):
    folder = write(tmp_path / "a", suffix=suffix)
    run("import", folder, "--cohort", "mine")
    keep_correction(stored("a"), variant(2), as_reference=True)
    row = stored("a")
    file = row.origin_file if part == "origin" else row.files[part]["stored"]
    harm(cases.folder_of(row) / file)

    with pytest.raises(DamagedCaseError, match=r"a \(mine\) is damaged.*Import it again"):
        store.load_case(row)
    assert stored("a").damage
    assert "a (mine) is damaged" in run("backup", tmp_path / "all.zip", status=2).err
    with zipfile.ZipFile(tmp_path / "all.zip") as backup:
        saved = {name.rpartition("/")[2] for name in backup.namelist()}
    assert file not in saved
    assert row.confirmed_mask in saved

    assert "a: its damaged files are mended." in run("import", folder, "--cohort", "mine").out
    row = stored("a")
    assert (row.damage, variant_of(store.load_case(row).reference)) == (None, 2)
    assert masks_of(row) == {"corrected-1": 2, "earlier-reference-1": 0}
    run("backup", tmp_path / "whole.zip")


def test_a_damaged_mask_is_named_and_stops_no_other(run, tmp_path):
    run("import", write(tmp_path / "a"), "--cohort", "mine")
    row = stored("a")
    file = scoring.keep_mask(row, variant(0), "reader", variant(1), None)
    scoring.keep_mask(row, variant(0), "other", variant(2), None)
    truncate(cases.folder_of(row) / file)
    with pytest.raises(DamagedCaseError, match=r"mask reader cannot be read\. Import that mask again"):
        store.load_mask(row, file)
    assert "mask reader" in run("import", write(tmp_path / "a", mask=2), "--cohort", "mine").out
    assert results.stored_results(stored("a"))["other"].scores["WT"]["dice"] == 1
    assert "mask reader" in run("backup", tmp_path / "all.zip", status=2).err


def test_scores_of_another_version_are_computed_again(run, tmp_path, home):
    run("import", write(tmp_path / "a"), "--cohort", "mine")
    row = stored("a")
    scoring.keep_mask(row, variant(0), "reader", variant(0), None)
    with closing(sqlite3.connect(home / connection.DATABASE_FILE)) as database, database:
        database.execute(
            """UPDATE scores SET version = 'old', "values" = json_set("values", '$.dice', 0.5)"""
        )
    assert "reader" not in results.stored_results(row)
    scoring.ensure_results(row, store.load_case(row), [])
    assert results.stored_results(row)["reader"].scores["WT"]["dice"] == 1


def overwrite(path):
    path.write_bytes(b"not a database" * 1000)


@pytest.mark.parametrize(
    ("harm", "message"),
    [(overwrite, "is damaged"), (truncate, "is damaged"), (remove, "is missing or empty")],
)
def test_a_lost_database_gives_one_message(run, tmp_path, home, harm, message):
    run("import", write(tmp_path / "a"), "--cohort", "mine")
    connection.current_engine().dispose()
    connection._engine.cache_clear()
    harm(home / connection.DATABASE_FILE)
    for command in (["backup", tmp_path / "all.zip"], ["import", tmp_path / "a", "--cohort", "mine"]):
        [line] = run(*command, status=2).err.splitlines()
        assert message in line
        assert "tumorboard restore" in line


def test_a_lost_key_changes_no_pseudonym_unasked(run, tmp_path, home):
    folder = write_study(tmp_path / "study", {"flair": phantom(0, 4.0).sequences["flair"]})
    run("import", folder, "--cohort", "mine")
    key = (home / "secret.key").read_bytes()
    assert "is not lost" in run("new-key", status=2).err
    (home / "secret.key").write_bytes(key[::-1])
    with pytest.raises(InputError, match="is damaged, or is another home's"):
        find_cases(folder)
    for file in ("secret.key", "secret.check"):  # a released home has no second file
        (home / file).unlink()
        with pytest.raises(InputError, match=r"secret\.key is missing"):
            find_cases(folder)
    assert "secret.key is missing" in run("backup", tmp_path / "all.zip", status=2).err
    (home / "secret.key").write_bytes(key)
    assert find_cases(folder)[0].details["patient"] == stored("study").patient
    (home / "secret.key").unlink()
    run("new-key")
    assert find_cases(folder)[0].details["patient"] != stored("study").patient
