"""The upload form and the worklist do what was chosen, and say what happened."""

import datetime
import shutil

import numpy as np
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, drop_files, settle, wait_for_panes
from engine.imaging.naming import REFERENCE
from engine.workflows.cases import store as case_store
from tests.browser.actions import click, download, go_to, pick
from tests.support import phantom, store_phantom, truncate, write_case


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
        for case in map(case_store.get_case, (1, 2, 3))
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
