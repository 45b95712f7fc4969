"""Present and Correct, on synthetic cases. Their models have been run beforehand, in this process."""

import datetime
import json
from dataclasses import replace

import numpy as np
import pypdfium2
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, wait_for_panes
from db import cases
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.run import import_case
from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.run import complete_report
from engine.workflows.reports.store import Outline
from tests.browser.actions import click, download, pick
from tests.browser.canvas import choose, coloured, pictures
from tests.support import phantom, reorient, write_case

NAME = "=<b>Zoë</b> *Иван*"
WATCH_TEXT = """
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.lengths = [];
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        if (text.endsWith(" mm") && this.textAlign === "center") {
            const half = this.measureText(text).width / 2;
            lengths.push(Math.min(x - half, this.canvas.width - x - half, y - 6, this.canvas.height - y - 6));
        }
        fillText.call(this, text, x, y);
    };"""


def store(folder, name, size=1.0, **details):
    for path in write_case(folder, phantom(0, 3.0, lesions=(((-34, 14, 27), size),))).iterdir():
        reorient(path, "LPI")
    return import_case(replace(find_cases(folder)[0], name=name, details=details), "mine")


def expect_fit(page):
    for width, height in ((1920, 1080), (1366, 768)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator(".st-key-below-viewer")).to_be_in_viewport(ratio=1)
        assert page.locator(".viewer canvas").first.bounding_box()["height"] > height / 5


def test_a_meeting_with_hidden_names_a_confirmation_and_a_timeline(page, address, tmp_path):
    first = store(tmp_path / "a", NAME, 0.6, patient="p", scan_date=datetime.date(2024, 1, 1))
    later = store(
        tmp_path / "b",
        "Zoë later",
        patient="p",
        scan_date=datetime.date(2024, 6, 1),
        treatment_status="post-op",
    )
    cases.set_columns(
        later.id, attributes={"Age": 54, "sex": "F", "question": "Operate on Zoë later?", "mrn": "77"}
    )
    for row in (first, later):
        complete_report(Outline.of(row))
    cards = page.locator(".cards")
    page.add_init_script(WATCH_TEXT)
    page.goto(f"{address}/present?list={first.id}&list={later.id}")
    expect(cards).to_contain_text("-grade glioma", timeout=LONG_WAIT_MS)
    wait_for_panes(page, 3)
    expect(page.locator(".presented")).to_have_text(NAME)
    expect(page.locator(".lead")).to_contain_text("1 lesion on the left")
    flat, _, solid = map(coloured, pictures(page))
    assert np.nonzero(flat)[1].mean() > 0.55 * flat.shape[1]
    assert solid.sum() > 100

    # With the tumour dragged to the pane's edge, its lengths are still whole.
    page.locator(".viewer canvas").first.hover()
    page.keyboard.down("Shift")
    page.mouse.down()
    box = page.locator(".viewer canvas").first.bounding_box()
    page.mouse.move(box["x"] + 0.95 * box["width"], box["y"] + 0.1 * box["height"], steps=8)
    page.mouse.up()
    page.keyboard.up("Shift")
    assert 0 <= min(page.evaluate("lengths")) < 30

    page.get_by_text("Hide names").click()
    expect(page.locator(".presented")).to_have_text(f"Case {first.id}")
    click(page, "Download")
    saved = download(page, "Measurements as JSON", tmp_path)
    assert "Zoë" not in page.inner_text("body") + saved.name + saved.read_text("utf-8")
    assert json.loads(saved.read_text("utf-8"))["side"] == "left"
    assert download(page, "Report as PDF", tmp_path).read_bytes().startswith(b"%PDF")
    whole = pypdfium2.PdfDocument(download(page, "All 2 cases as one PDF", tmp_path))
    text = " ".join(sheet.get_textpage().get_text_range() for sheet in whole)
    assert f"Case {first.id}" in text
    assert f"Case {later.id} over time" in text
    assert "Zoë" not in text
    page.keyboard.press("Escape")

    click(page, "Next")
    expect(cards).to_contain_text("The size category is held back")
    expect(page.get_by_role("note")).to_contain_text("cavity and blood")
    expect(page.locator(".background")).to_have_text(
        f"Age: 54 · Sex: F · Question: Operate on Case {later.id}?"
    )
    expect_fit(page)
    page.get_by_role("link", name="Confirm the outline of this scan").click()
    expect(page.get_by_role("combobox", name="Case")).to_have_value(f"Case {later.id} (mine)")
    assert "Zoë" not in page.inner_text("body")
    click(page, "Confirm this mask as it is")
    expect(page.locator(".lead")).to_contain_text("This mask is confirmed")
    page.get_by_role("link", name="Present this case").click()
    expect(cards).to_contain_text("from the scan of 2024-01-01")
    expect(cards.locator(".change .answer")).to_contain_text("Larger")
    expect(page.locator(".presented")).to_have_text(f"Case {later.id}")
    expect(page.locator(".place")).to_have_text("2 of 2")
    expect(cards).to_contain_text("-grade glioma", timeout=LONG_WAIT_MS)
    assert "Zoë" not in page.inner_text("body")

    page.get_by_text("Over time").click()
    expect(page.locator(".viewer h2").first).to_have_text("2024-01-01, baseline")
    before, now, _ = (coloured(picture).sum() for picture in pictures(page))
    assert 0 < before < 0.7 * now
    expect(page.get_by_role("img", name="Size at each visit")).to_be_visible()
    expect_fit(page)


def test_a_cancelled_report_says_so_and_can_be_asked_for_again(page, address, tmp_path):
    case = store(tmp_path / "a", "a")
    page.goto(f"{address}/present?case={case.id}")
    click(page, "Cancel")
    expect(page.get_by_role("note").first).to_contain_text("its preparation was stopped")
    click(page, "Prepare the report")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    for job in jobs.active_jobs():
        jobs.cancel_job(job.id)


def test_strokes_spread_paint_erase_survive_another_start_and_are_saved(page, address, tmp_path):
    case = store(tmp_path / "a", "a")
    reference = case_store.load_case(case).reference
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{address}/correct?case={case.id}")
    wait_for_panes(page, 2)
    caption = page.locator("figcaption").first
    expect(page.get_by_role("button", name="Save as a new mask")).to_be_in_viewport(ratio=1)
    assert page.locator("canvas").first.bounding_box()["height"] >= 360
    before = caption.text_content()

    def stroke():
        """Returns the whole tumour's volume after it."""
        earlier = caption.text_content()
        box = page.locator("canvas").first.bounding_box()
        x, y = box["x"] + 0.42 * box["width"], box["y"] + 0.6 * box["height"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + 30, steps=4)
        page.mouse.up()
        expect(caption).not_to_have_text(earlier, timeout=LONG_WAIT_MS)
        return float(caption.text_content().split()[1])

    choose(page, "Brush")
    painted_ml = stroke() - case.reference_volumes_ml["WT"]
    assert 0 < painted_ml < 0.6
    choose(page, "Eraser")
    stroke()
    expect(caption).to_have_text(before)
    click(page, "Undo")
    expect(caption).not_to_have_text(before)
    click(page, "Undo")
    expect(caption).to_have_text(before)

    choose(page, "Spread")
    assert stroke() - case.reference_volumes_ml["WT"] > 2 * painted_ml
    after = caption.text_content()
    pick(page, "Start from", "nothing")
    expect(caption).to_contain_text("WT 0.0")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    pick(page, "Start from", "the reference")
    expect(caption).to_have_text(after)
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()

    page.get_by_text("Also make it the reference").click()
    click(page, "Save as a new mask")
    expect(page.locator(".lead")).to_have_text("Saved as corrected-1.")
    row = case_store.get_case(case.id)
    results = Outline.of(row).results
    assert results["earlier-reference-1"].volumes_ml == case.reference_volumes_ml
    assert results["corrected-1"].volumes_ml == row.reference_volumes_ml
    assert after.startswith(f"WT {row.reference_volumes_ml['WT']:.1f}")
    saved = case_store.load_case(row).reference
    added_x = np.argwhere(saved.data != reference.data) @ saved.grid.affine[0, :3] + saved.grid.affine[0, 3]
    assert len(added_x) * saved.grid.voxel_ml > 0.8
    assert added_x.mean() > 5  # drawn on the left of the screen, which is the patient's right
