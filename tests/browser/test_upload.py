import csv
import shutil
import time

import nibabel as nib
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import dashboard, wait_for_panes
from engine.workflows.cases import store as case_store
from tests.browser.actions import click, download, pick
from tests.support import clinic_scans, phantom, write_case, write_clinic_study


def test_a_dicom_export_goes_from_zip_to_a_mask_on_the_chosen_series(page, address, tmp_path):
    write_clinic_study(tmp_path / "export", ["t1ce", "flair"])
    page.goto(f"{address}/cases")
    page.locator("input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "Synthetic Phantom", "zip", tmp_path / "export")
    )
    expect(page.locator(".thumbnail img")).to_have_count(2)
    [row] = csv.DictReader(
        download(page, "Download the key to the pseudonyms", tmp_path).read_text().splitlines()
    )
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


def test_a_large_upload_is_spooled_and_released(page, home, tmp_path):
    with (tmp_path / "t1.nii").open("wb") as file:
        file.truncate(600_000_000)
    with dashboard(home) as (address, server):
        page.goto(f"{address}/cases")
        expect(page.get_by_test_id("stFileUploaderDropzone")).to_be_visible()
        process = psutil.Process(server.pid)
        before = process.memory_info().rss
        page.locator("input[type=file]").set_input_files(tmp_path / "t1.nii")
        expect(page.locator(".thumbnail")).to_contain_text("no readable NIfTI header", timeout=90_000)
        deadline = time.monotonic() + 10
        while (grown := process.memory_info().rss - before) > 200e6 and time.monotonic() < deadline:
            time.sleep(0.2)
        assert grown < 200e6
        assert sum(path.stat().st_size for path in home.glob("uploads/*/*")) > 600e6
        click(page, "Start again")
        expect(page.locator(".thumbnail")).to_have_count(0)
        assert list(home.glob("uploads/*")) == []
