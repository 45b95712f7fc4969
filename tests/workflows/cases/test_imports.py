"""An import adds, and never takes away."""

import datetime
import shutil

import numpy as np
import pytest

from benchmarks.support.degrading import write_study
from db import cases, predictions
from engine.errors import InputError
from engine.workflows.cases import store, words
from engine.workflows.cases.details import shown_attributes
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.writing import mask_row
from engine.workflows.deletion import delete_cases
from engine.workflows.imports.run import import_case, import_found
from engine.workflows.models import catalogue
from engine.workflows.segmentation.corrections import keep_correction
from engine.workflows.segmentation.run import keep_mask
from engine.workflows.segmentation.store import delete_correction, stored_results
from tests.support import clinic_scans, dice, phantom, save
from tests.workflows.cases.support import ALL, TWO, holding, masks_of, stored, variant, variant_of, write

FULL_TABLE = "case,patient,split,date,tumour_type,treatment_status,site\na,P1,test,2024-01-31,GBM,pre-op,X\n"


def import_folder(folder):
    [found] = find_cases(folder)
    return import_found(found, "mine")


def test_a_second_table_adds_its_columns_and_lists_the_changes(run, tmp_path):
    write(tmp_path / "a")
    (tmp_path / "cases.csv").write_text(FULL_TABLE)
    run("import", tmp_path, "--cohort", "mine")
    store.edit_details([stored("a").id], tumour_type="metastasis")
    (tmp_path / "cases.csv").write_text("case,grade,split,site,tumour_type\na,HGG,val,,glioma\n")
    assert run("import", tmp_path, "--cohort", "mine").out.splitlines()[:3] == [
        "a: tumour type kept as edited, metastasis, though the table has glioma.",
        "a: split changed from test to val.",
        "a: grade added: HGG.",
    ]
    row = stored("a")
    assert (row.patient, row.scan_date, row.treatment_status) == ("P1", datetime.date(2024, 1, 31), "pre-op")
    assert (row.tumour_type, row.split, row.attributes) == (
        "metastasis",
        "val",
        {"site": "X", "grade": "HGG"},
    )


def test_a_dicom_case_keeps_its_edits_and_its_tables_details(tmp_path):
    case = phantom(0, 4.0)
    folder = write_study(tmp_path / "study", {"flair": case.sequences["flair"]})
    (tmp_path / "cases.csv").write_text("case,patient\nstudy,from-the-table\n")
    row = import_folder(folder).row
    store.edit_details([row.id], scan_date=datetime.date(2020, 2, 2))
    (tmp_path / "cases.csv").unlink()
    save(folder / "seg.nii.gz", case.reference.data, case.grid.affine)
    again = import_folder(folder)
    assert again.changes == ["study: reference mask added."]
    assert (again.row.patient, again.row.scan_date) == ("from-the-table", datetime.date(2020, 2, 2))


def test_a_correction_stays_the_reference_and_no_mask_is_lost(tmp_path):
    row = import_folder(write(tmp_path / "a", mask=0)).row
    [change] = import_folder(write(tmp_path / "a", mask=1)).changes
    assert change == "a: reference mask replaced, and the earlier one kept as earlier-reference-1."
    keep_correction(row, variant(2), as_reference=True)
    for number in (1, 3, 3):
        again = import_folder(write(tmp_path / "a", mask=number))
        assert "the correction stays the reference" in again.changes[0]
    assert variant_of(again.case.reference) == variant_of(store.load_case(stored("a")).reference) == 2
    assert masks_of(stored("a")) == {
        "earlier-reference-1": 0,
        "corrected-1": 2,
        "earlier-reference-2": 1,
        "imported-reference-1": 3,
    }


def test_sequences_are_added_and_what_people_made_survives(tmp_path, home):
    row = import_folder(write(tmp_path / "two/a", TWO)).row
    keep_mask(row, variant(0), "reader", variant(1), False)
    keep_correction(row, variant(2), as_reference=True)
    with pytest.raises(InputError, match="To add T1 and T2 to it, give its T1ce and FLAIR too"):
        import_folder(write(tmp_path / "rest/a", ("t1", "t2")))
    with pytest.raises(InputError, match="with other scans"):
        import_folder(write(tmp_path / "other/a", ALL, seed=1))

    added = import_folder(write(tmp_path / "four/a", ALL, mask=None))
    assert (added.row.id, added.changes) == (row.id, ["a: T1 and T2 added."])
    assert import_folder(tmp_path / "two/a").row.files.keys() >= set(ALL)
    case = store.load_case(row := stored("a"))
    assert (set(case.sequences), variant_of(case.reference)) == (set(ALL), 2)
    assert masks_of(row) == {"reader": 1, "corrected-1": 2, "earlier-reference-1": 0}
    assert row.confirmed_mask == stored_results(row)["corrected-1"].mask_file
    assert [path.name for path in (home / "cases").iterdir()] == [row.folder]


def test_a_models_confirmed_mask_outlives_the_scans_that_it_was_drawn_from(tmp_path):
    row = import_folder(write(tmp_path / "two/a", TWO)).row
    for number, name in enumerate(("cnn", "resnet")):
        predictions.add(drawn := mask_row(row, catalogue.model_named(name).key, variant(number)))
    store.confirm_mask(row.id, drawn.file)
    row = import_folder(write(tmp_path / "four/a", ALL)).row
    assert masks_of(row) == {"confirmed-1": 1}
    assert row.confirmed_mask == stored_results(row)["confirmed-1"].mask_file


@pytest.mark.slow
def test_a_correction_follows_the_head_when_a_new_sequence_leads(tmp_path):
    """The head moved between FLAIR and T1ce, and the case is then prepared along T1ce."""

    def import_raw(*roles):
        for role in roles:
            scan = clinic_scans()[role][0]
            save(tmp_path / "a" / f"{role}.nii.gz", scan.data, scan.grid.affine)
        [found] = find_cases(tmp_path / "a")
        return import_found(found.corrected({"extractor": "none"}), "mine")

    before = import_raw("flair")
    drawn = clinic_scans()["flair"][1].returned(phantom().reference)
    keep_correction(before.row, drawn.on(before.case.grid), as_reference=True)
    after = import_raw("t1ce")
    assert not np.allclose(after.case.origin.uploads["flair"].motion, np.eye(4), atol=0.5)
    assert dice(drawn, after.case.origin.uploads["flair"].returned(after.case.reference)) > 0.97
    assert dice(drawn.on(after.case.grid), after.case.reference) < 0.95


@pytest.mark.parametrize("roles", [TWO, ALL])
def test_a_case_that_is_deleted_during_its_import_stays_deleted(run, tmp_path, home, roles):
    row = import_folder(write(tmp_path / "first/a")).row
    [found] = find_cases(write(tmp_path / "again/a", roles, mask=1))
    with pytest.raises(InputError, match="a was deleted"):
        import_found(found, "mine", check=lambda _: delete_cases([row.id]))
    assert (store.list_cases(), list((home / "cases").iterdir())) == ([], [])
    run("backup", tmp_path / "all.zip")


@pytest.mark.slow
def test_a_correction_belongs_to_its_case_and_is_no_model(run, tmp_path):
    rows = [import_folder(write(tmp_path / name, seed=seed)).row for seed, name in enumerate("ab")]
    for seed, row in enumerate(rows):
        assert keep_correction(row, variant(1, seed), as_reference=False) == "corrected-1"
    assert "corrected-1" not in catalogue.all_models()
    with pytest.raises(InputError, match="mask of one case, and no model"):
        catalogue.delete_model("corrected-1")
    with pytest.raises(InputError, match="kept for a case's corrections"):
        catalogue.require_free_name("corrected-1", may_be_imported=True)
    assert "no model" in run("benchmark", "--cohort", "mine", "--model", "corrected-1", status=2).err
    delete_correction(stored("a"), "corrected-1")
    assert (masks_of(stored("a")), masks_of(stored("b"), 1)) == ({}, {"corrected-1": 1})
    assert stored("a").confirmed_mask is None
    assert catalogue.model_named("corrected-1", stored("b")).is_imported


def test_cases_move_all_or_none(tmp_path):
    rows = [import_folder(write(tmp_path / name)).row for name in "ab"]
    import_case(find_cases(tmp_path / "b")[0], "other")
    with pytest.raises(InputError, match="two cases named b"):
        store.move_cases([row.id for row in rows], "other")
    assert len(store.cohort_cases("mine")) == 2
    store.move_cases([rows[0].id], "other")
    assert stored("a", "other").former_cohorts == ["mine"]


def test_unknown_words_are_asked_once_and_remembered(run, tmp_path):
    for name in "ab":
        write(tmp_path / "in" / name)
    table = "case,tumour_type,TreatmentStatus\na,non-metastatic glioma,s/p RT\nb,Non-metastatic  glioma,yes\n"
    (tmp_path / "in/cases.csv").write_text(table)
    said = run("import", tmp_path / "in", "--cohort", "mine").err
    assert "'non-metastatic glioma' (2 cases) is not recognised" in said
    assert "tumorboard words 's/p RT' --treatment" in said
    assert store.details_of(stored("a")).tumour_type == "unrecognised"

    assert words.answer("tumour_type", "non-metastatic glioma", "metastasis") == 2
    store.edit_details([stored("b").id], tumour_type="lymphoma")
    assert "in 1 stored case" in run("words", "non-metastatic glioma", "--type", "glioma").out
    assert [stored(name).tumour_type for name in "ab"] == ["glioma", "lymphoma"]
    assert [asked.text for asked in words.unknown_words()] == ["s/p RT"]
    assert "Choose from" in run("words", "s/p RT", "--treatment", "perhaps", status=2).err
    run("words", "s/p RT", "--treatment", "treated")
    assert "not recognised" not in run("import", tmp_path / "in", "--cohort", "later").err
    assert stored("a", "later").treatment_status == "post-operative"
    assert find_cases(tmp_path / "in/a")[0].details["tumour_type"] == "glioma"


def test_an_empty_cell_as_r_writes_it_replaces_nothing(run, tmp_path):
    write(tmp_path / "a")
    (tmp_path / "cases.csv").write_text(FULL_TABLE)
    run("import", tmp_path, "--cohort", "mine")
    (tmp_path / "cases.csv").write_text("case,site,tumour_type,treatment_status,split\na,NA,NA,nan,NA\n")
    assert "a: site kept as X, though the table has NA." in run("import", tmp_path, "--cohort", "mine").out
    row = stored("a")
    assert (row.tumour_type, row.treatment_status, row.split) == ("GBM", "pre-op", "test")
    assert row.attributes == {"site": "X"}


def test_names_numbers_and_addresses_are_not_stored(run, tmp_path):
    write(tmp_path / "a")
    (tmp_path / "cases.csv").write_text(
        "case,Name,Name of the patient,Initials,NHS number,Hospital No.,Address,Phone,Email,site,drug_name\n"
        "a,Anna Example,Anna Example,AE,9434765919,H778899,12 Elm Road,555 0123,a@example.org,North,TMZ\n"
    )
    run("import", tmp_path, "--cohort", "mine")
    assert stored("a").attributes == {"site": "North", "drug_name": "TMZ"}


def test_birth_dates_that_the_release_stored_are_not_shown_and_go_at_the_next_import(tmp_path):
    row = import_folder(write(tmp_path / "a")).row
    clinical = {"grade": "HGG", "seen_on": "2023-06-07"}
    cases.set_columns(row.id, attributes={**clinical, "geburtstag": "5 May 1985", "misc": "1/1/1960"})
    assert shown_attributes(stored("a")) == clinical
    assert import_folder(tmp_path / "a").changes == [
        "a: geburtstag removed, since it identifies the patient.",
        "a: misc removed, since it identifies the patient.",
    ]
    assert stored("a").attributes == clinical


def test_doubtful_words_and_a_patient_in_two_splits_are_pointed_out(run, tmp_path):
    write(tmp_path / "a")
    write(tmp_path / "b", seed=1)
    (tmp_path / "cases.csv").write_text(
        "case,patient,split,tumour_type,treated\na,P1,train,?GBM,+\nb,P1,test,GBM ?,?\n"
    )
    said = run("import", tmp_path, "--cohort", "mine", "--dry-run").err
    assert "In more than one split: P1." in said
    assert "'?GBM' (2 cases) is not recognised" in said
    assert "'+' (1 case) is not recognised" in said
    assert "'?'" not in said


def test_birth_dates_reach_no_stored_file(run, tmp_path, home):
    write(tmp_path / "in/a")
    write_study(tmp_path / "in/b", {"flair": phantom(1, 4.0).sequences["flair"]}, PatientBirthDate="20150305")
    (tmp_path / "in/cases.csv").write_text(
        "case,DOB,misc,note,surgery_date,Patient Name,age\n"
        "a,1/1/1960,5 May 1975,born 3.4.1999,2023-06-07,Example Anna,63\n"
        "b,,,stable,5 March 2015,,8\n"
    )
    run("import", tmp_path / "in/b", "--cohort", "mine")
    said = run("import", tmp_path / "in/a", "--cohort", "mine").err
    assert "cases.csv identifies patients" in said
    assert stored("a").attributes == {"surgery_date": "2023-06-07", "age": "63"}
    assert stored("b").attributes == {"note": "stable", "age": "8"}
    shutil.rmtree(tmp_path / "in")
    for text in ("1/1/1960", "May 1975", "4.1999", "March 2015", "Anna"):
        assert holding(home, text) == []
