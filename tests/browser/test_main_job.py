import csv
import shutil
import time

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import dashboard, drop_files, wait_for_panes
from engine.evaluation.overlap import Overlap
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.cases import store as case_store
from tests.browser.actions import click, download
from tests.browser.canvas import coloured, pictures
from tests.support import SAMPLE, load, phantom, write_case


@pytest.fixture
def with_processes(monkeypatch):
    monkeypatch.delenv("TUMORBOARD_PROCESSES")


def workers(server):
    return [
        child
        for child in psutil.Process(server.pid).children()
        if "engine.workflows.worker" in child.cmdline()
    ]


def test_upload_three_models_compare_and_restart(page, home, tmp_path, monkeypatch):
    monkeypatch.delenv("TUMORBOARD_WARM_UP")
    folder = SAMPLE if SAMPLE.exists() else write_case(tmp_path / "phantom")
    with dashboard(home) as (address, server):
        page.goto(f"{address}/cases")
        drop_files(page, folder.iterdir())
        page.get_by_label("Case name").fill("first")
        click(page, "Segment")
        expect(page.get_by_role("progressbar")).to_be_visible()
        wait_for_panes(page, 4)

        expect(page.locator("figure h2")).to_have_text(["Reference", *DEFAULT_COMPARISON])
        reference, *drawn = map(coloured, pictures(page))
        assert reference.sum() > 1000
        assert all(Overlap.of(reference, pane).dice > 0.6 for pane in drawn)

        table = page.locator(".scores").inner_text()
        for title in (
            "Dice",
            "HD95",
            "Accuracy",
            "Precision",
            "Sensitivity",
            "Specificity",
            "Volume",
            "Time",
        ):
            assert title in table
        mask = load(download(page, "Mask of spectral-spatial-gnn", tmp_path))
        dice = Overlap.of(load(next(folder.glob("*seg*"))) > 0, mask > 0).dice
        expect(page.locator(".scores tbody").first.locator("tr").nth(1).locator("td").first).to_have_text(
            f"{dice:.3f}"
        )
        rows = list(csv.DictReader(download(page, "Download table", tmp_path).read_text().splitlines()))
        assert (len(rows), float(rows[1]["dice"])) == (9, pytest.approx(dice, abs=1e-6))

        link, started = page.url.removeprefix(address), workers(server)
        listening = {
            one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"
        }
        assert (len(started), listening) == (1, {"127.0.0.1"})
    assert psutil.wait_procs(started, 10)[1] == []

    with dashboard(home) as (address, _):
        page.goto(address + link)
        wait_for_panes(page, 4)
        assert page.locator(".scores").inner_text() == table


FIRST_WORDS = {
    "cases": "Add a patient's scans",
    "compare": "nothing to compare",
    "correct": "no mask to correct",
    "present": "no case to present",
    "features": "no tumour to describe",
    "diagnosis": "tells metastasis from glioblastoma",
    "models": "ready to run",
    "overview": "20 patients",
    "supervoxels": "no scan to cut",
    "benchmark": "20 patients",
}


def test_each_page_opens_by_a_cold_link(page, shared_address):
    for path, words in FIRST_WORDS.items():
        page.goto(f"{shared_address}/{path}")
        expect(page.locator(".lead")).to_contain_text(words)
        page.get_by_role("link", name="Cases", exact=True).click()
        expect(page.get_by_test_id("stFileUploaderDropzone")).to_be_visible()


def test_the_example_is_one_click_says_synthetic_and_outlives_its_worker(page, home):
    with dashboard(home) as (address, server):
        page.goto(f"{address}/cases")
        click(page, "Open the synthetic example")
        expect(page.get_by_role("progressbar")).to_be_visible()
        workers(server)[0].kill()
        wait_for_panes(page, 4)
        expect(page.get_by_role("note").first).to_contain_text("Synthetic case")
        expect(page.locator("figure h2").first).to_have_text("Reference (synthetic)")
    assert [case.synthetic for case in case_store.list_cases()] == [True]


def test_a_zip_of_two_patients(with_processes, page, address, tmp_path):
    for name in "ab":
        write_case(tmp_path / "both" / name, phantom(spacing_mm=4.0))
    page.goto(f"{address}/cases")
    page.locator("input[type=file]").set_input_files(
        shutil.make_archive(tmp_path / "two", "zip", tmp_path / "both")
    )
    expect(page.get_by_text("2 cases found")).to_be_visible()
    click(page, "Segment")
    wait_for_panes(page, 4)
    expect(page.get_by_role("note").first).to_have_text("2 of 2 stored.")
    assert [len(models) for models in case_store.models_run().values()] == [3, 3]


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
