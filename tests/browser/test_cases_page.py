"""The upload form and the worklist do what was chosen, and say what happened."""

import csv
import datetime
import re
import shutil

import nibabel as nib
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, drop_files, settle, wait_for_panes
from engine.imaging.naming import REFERENCE
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import find_cases
from engine.workflows.deletion import delete_cases
from engine.workflows.imports.run import import_case
from tests.browser.actions import click, download, go_to, pick
from tests.browser.canvas import choose
from tests.browser.servers import home_with_server
from tests.support import (
    clinic_scans,
    phantom,
    save,
    store_phantom,
    truncate,
    write_case,
    write_clinic_study,
)

KEY = "Download the key to the pseudonyms"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with home_with_server(tmp_path_factory.mktemp("cases") / "home") as served:
        yield served


@pytest.fixture
def address(served, home, monkeypatch):
    """One server, so that one worker loads the models. Each test starts with no cases."""
    monkeypatch.setenv("TUMORBOARD_HOME", str(served.home))
    delete_cases([case.id for case in case_store.list_cases()])
    return served.address


def fill(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def test_the_form_keeps_what_was_chosen_and_never_mixes_patients(page, address, tmp_path):
    first, second = (write_case(tmp_path / str(seed), phantom(seed, 4.0)) for seed in (0, 1))
    (second / "seg.nii.gz").unlink()
    good_t2 = shutil.copy(second / "t2.nii.gz", tmp_path)
    truncate(second / "t2.nii.gz")
    uploader = page.locator("input[type=file]")
    page.goto(f"{address}/cases")

    drop_files(page, [first / "flair.nii.gz", first / "t1.nii.gz", first / "t2.nii.gz"])
    expect(page.get_by_text("By its name.")).to_have_count(3)
    fill(page, "Case name", "first")
    pick(page, "File 2 is", "Do not use")
    fill(page, "Cohort", "mine")
    page.get_by_role("button", name="Clear all").click()
    expect(page.get_by_text("As you chose.")).to_be_visible()
    uploader.set_input_files(first / "seg.nii.gz")
    expect(page.get_by_text("4 files received")).to_be_visible()
    go_to(page, "Compare")
    go_to(page, "Cases")
    expect(page.get_by_label("Case name")).to_have_value("first")

    uploader.set_input_files(sorted(second.iterdir()))
    expect(page.get_by_role("note").first).to_contain_text("Whose are they?")
    expect(page.get_by_role("button", name="Store without segmenting")).to_have_count(0)
    click(page, "Another patient's: keep them apart")
    expect(page.get_by_text("2 cases found")).to_be_visible()
    click(page, "Store without segmenting")
    expect(page.get_by_role("note").first).to_have_text("1 of 2 stored.", timeout=LONG_WAIT_MS)
    expect(page.get_by_role("alert")).to_contain_text("t2.nii.gz is truncated")
    expect(page.get_by_label("Cohort", exact=True)).to_have_value("mine")

    uploader.set_input_files(good_t2)
    click(page, "The same patient's: replace the files")
    fill(page, "Case name", "second")
    click(page, "Store without segmenting")
    wait_for_panes(page, 1)
    stored = case_store.cohort_cases("mine")
    assert len(case_store.list_cases()) == 2
    assert [(case.name, sorted(case.files)) for case in stored] == [
        ("first", ["flair", REFERENCE, "t2"]),
        ("second", ["flair", "t1", "t1ce", "t2"]),
    ]
    for seed, case in enumerate(stored):
        scan = case_store.load_case(case).sequences["t2"]
        assert np.allclose(scan.data, phantom(seed, 4.0).sequences["t2"].data, atol=1)


def test_the_worklist_acts_on_the_cases_that_it_names(page, address, tmp_path):
    store_phantom(tmp_path, "old", 0, scan_date=datetime.date(1975, 5, 5), attributes={"site": "Lagos"})
    store_phantom(tmp_path, "odd", 1, tumour_type="tumor cerebral", attributes={"site": "Leeds"})
    store_phantom(tmp_path, "odder", 2, tumour_type="Tumor Cerebral", attributes={"site": "Leeds"})
    page.set_viewport_size({"width": 1280, "height": 1000})
    page.goto(f"{address}/cases")
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_disabled()
    expect(page.get_by_text("(2 cases) means")).to_have_count(1)
    pick(page, "Meaning of the tumour type", "glioma")
    expect(page.get_by_text("could not be recognised")).to_have_count(0)

    fill(page, "Search the cases", "lagos 1975")
    expect(page.get_by_text("Selected: old (phantoms).")).to_be_visible()
    click(page, "Edit details")
    page.get_by_role("spinbutton", name="year").click()
    page.keyboard.type("2101")
    page.get_by_label("Patient (a pseudonym)").fill("P1")
    pick(page, "Treatment", "post-operative")
    click(page, "Save")
    expect(page.get_by_text("No case has all of these words.")).to_be_visible()

    fill(page, "Search the cases", "leeds")
    expect(page.get_by_text("2 cases listed.")).to_be_visible()
    settle(page)
    page.locator("[data-testid=stDataFrame] .dvn-scroller").click(position={"x": 16, "y": 17})
    expect(page.get_by_text("Selected: odder (phantoms), odd (phantoms).")).to_be_visible()
    header = download(page, "Download list", tmp_path).read_text().splitlines()[0].split(",")
    assert {"Patient", "Date", "Tumour type", "Treatment", "site"} <= set(header)
    click(page, "Move to a cohort")
    page.get_by_role("combobox", name="To the cohort").fill("moved")
    page.keyboard.press("Enter")
    click(page, "Move")
    expect(page.get_by_text("Selected: odder (moved), odd (moved).")).to_be_visible()

    details = [
        (case.cohort, case.patient, case.scan_date, case.tumour_type, case.treatment_status)
        for case in reversed(case_store.list_cases())
    ]
    assert details == [
        ("phantoms", "P1", datetime.date(2101, 5, 5), None, "post-operative"),
        ("moved", "odd", None, "glioma", None),
        ("moved", "odder", None, "glioma", None),
    ]
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_text("Stored cases (1)")).to_be_visible()
    assert [case.name for case in case_store.list_cases()] == ["old"]


def test_a_dicom_export_goes_from_zip_to_a_mask_on_the_chosen_series(page, address, tmp_path):
    write_clinic_study(tmp_path / "export", ["t1ce", "flair"])
    page.goto(f"{address}/cases")
    page.locator("input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "Synthetic Phantom", "zip", tmp_path / "export")
    )
    expect(page.locator(".thumbnail img")).to_have_count(2)
    [row] = csv.DictReader(download(page, KEY, tmp_path).read_text().splitlines())
    expect(page.get_by_label("Case name")).to_have_value(row["case"])
    page.get_by_label("Case name").fill("Mr Phantom")
    click(page, "Segment")
    expect(page.get_by_role("alert")).to_contain_text("Use a pseudonym")
    page.get_by_label("Case name").fill("first")
    pick(page, "Return masks on the grid of", "FLAIR")
    click(page, "Segment")
    wait_for_panes(page, 1)
    page.get_by_text("How these scans were prepared").click()
    expect(page.locator(".step img")).to_have_count(5)
    mask, grid = nib.load(download(page, "Mask of cascade-unet", tmp_path)), clinic_scans()["flair"][0].grid
    assert mask.shape == grid.shape
    assert np.abs(mask.affine[:3, :3]) == pytest.approx(np.abs(grid.affine[:3, :3]), abs=1e-3)

    go_to(page, "Cases")
    assert row["patient_name"] in download(page, KEY, tmp_path).read_text()
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_text("No scans at hand?")).to_be_visible()
    expect(page.get_by_role("button", name=KEY)).to_have_count(0)


def test_a_folder_on_the_machine_is_previewed_with_its_table(page, address, tmp_path):
    for name in ("007", "008"):
        write_case(tmp_path / "cohort" / name)
    (tmp_path / "cohort/cases.csv").write_text("case;split\n007;test\n009;val")
    page.goto(f"{address}/cases")
    page.get_by_text("A folder on this machine").click()
    page.get_by_label("Path of a folder").fill(str(tmp_path / "cohort"))
    click(page, "Look")
    expect(page.get_by_role("note").first).to_have_text("In cases.csv but not found: 009.")
    page.get_by_role("button", name="Clear all").click()
    click(page, "Store without segmenting")
    wait_for_panes(page, 1)
    assert {case.name: case.split for case in case_store.list_cases()} == {"007": "test", "008": None}


def test_a_folder_of_patients_keeps_its_layout_when_it_is_uploaded(page, address, tmp_path):
    for name in "ab":
        write_case(tmp_path / "both" / name, phantom(spacing_mm=4.0))
    page.goto(f"{address}/cases")
    page.get_by_text("A folder", exact=True).click()
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "both")
    expect(page.get_by_text("2 cases found")).to_be_visible()
    expect(page.get_by_label("Case name")).to_have_value("a")
    expect(page.locator(".thumbnail img")).to_have_count(5)


def test_bad_uploads_get_one_message_and_can_be_put_right(page, address, case_folder, tmp_path):
    def expect_refusal(words):
        click(page, "Segment")
        expect(page.get_by_role("alert")).to_have_text([re.compile(words)], timeout=LONG_WAIT_MS)
        assert case_store.list_cases() == []

    def assign(number, role):
        page.get_by_role("combobox", name=f"File {number} is").click()
        page.get_by_role("option", name=role, exact=True).click()

    (case_folder / "flair.nii.gz").rename(case_folder / "a.nii.gz")
    shutil.copy(case_folder / "a.nii.gz", case_folder / "b.nii.gz")
    truncate(case_folder / "a.nii.gz")
    save(case_folder / "seg.nii.gz", phantom().reference.data)
    page.goto(f"{address}/cases")
    drop_files(page, case_folder.iterdir())
    name = "<b>José</b> *x* ![](http://127.0.0.1:1/x) :smile:"
    page.get_by_label("Case name").fill(name)
    expect_refusal("seg.nii.gz is on a different grid")
    assign(3, "Do not use")
    assign(2, "Do not use")
    assign(1, "FLAIR")
    expect_refusal(re.escape(f"{name}: a.nii.gz is truncated").replace("/", "."))
    assign(1, "Do not use")
    assign(2, "FLAIR")
    click(page, "Segment")
    wait_for_panes(page, 3)
    assert [case.name for case in case_store.list_cases()] == [name]
    expect(page.locator(".lead")).to_contain_text("The 3 models find")
    choose(page, "Disagreement")
    expect(page.locator(".legend")).to_contain_text("all models agree")


def test_an_imported_case_is_segmented_then_deleted(page, address, case_folder):
    case = import_case(find_cases(case_folder)[0], "mine")
    page.goto(f"{address}/compare?case={case.id}&model=spectral-gnn")
    wait_for_panes(page, 1)
    click(page, "Run 1 model on this case")
    wait_for_panes(page, 2)
    expect(page.locator("figure h2")).to_have_text(["Reference", "spectral-gnn"])

    page.get_by_role("link", name="Cases", exact=True).click()
    click(page, "Delete")
    click(page, "Delete for good")
    expect(page.get_by_text("No scans at hand?")).to_be_visible()
    import_case(find_cases(case_folder)[0], "other")
    page.goto(f"{address}/compare?case={case.id}")
    expect(page.get_by_role("alert")).to_contain_text("is not available here")


def test_the_form_says_what_files_were_taken_for_and_its_menus_settle_a_stop(page, address, case_folder):
    for old, new in (("t1", "IM_1"), ("t2", "was-t2"), ("flair", "t2"), ("was-t2", "flair")):
        (case_folder / f"{old}.nii.gz").rename(case_folder / f"{new}.nii.gz")
    (case_folder / "seg.nii.gz").rename(case_folder / "brain_mask.nii.gz")
    page.goto(f"{address}/cases")
    drop_files(page, case_folder.iterdir())
    expect(page.get_by_text("By its content")).to_have_count(1)
    expect(page.get_by_role("note").filter(has_text="Left out: brain_mask.nii.gz")).to_be_visible()
    fill(page, "Case name", "swapped")
    page.get_by_role("button", name="Clear all").click()
    click(page, "Store without segmenting")
    expect(page.get_by_role("alert")).to_contain_text("FLAIR", timeout=LONG_WAIT_MS)
    expect(page.get_by_role("alert")).not_to_contain_text("--use")
    assert case_store.list_cases() == []

    settle(page)
    names = page.locator(".small-print b").all_inner_texts()
    for name, role in (("flair.nii.gz", "T2"), ("t2.nii.gz", "FLAIR")):
        pick(page, f"File {names.index(name) + 1} is", role)
    expect(page.get_by_text("As you chose.")).to_have_count(2)
    click(page, "Store without segmenting")
    wait_for_panes(page, 1)
    [case] = case_store.list_cases()
    uploaded = {role: file["uploaded"].removesuffix(".nii.gz") for role, file in case.files.items()}
    assert uploaded == {"t1": "IM_1", "t1ce": "t1ce", "t2": "flair", "flair": "t2"}
