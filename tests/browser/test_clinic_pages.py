import datetime
import json
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, wait_for_panes
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.run import import_case
from engine.workflows.reports.store import Outline
from tests.browser.actions import click, download
from tests.browser.canvas import coloured, pictures
from tests.support import phantom, reorient, write_case

NAME = "=<b>Zoë</b> *Иван*"


def store(folder, name, case=None, **details):
    for path in write_case(folder, case).iterdir():
        reorient(path, "LPI")
    return import_case(replace(find_cases(folder)[0], name=name, details=details), "mine")


def test_present_steps_through_cases_hides_names_and_holds_back_after_surgery(page, address, tmp_path):
    small = phantom(lesions=(((-34, 14, 27), 0.6),))
    first = store(tmp_path / "a", NAME, small, patient="p", scan_date=datetime.date(2024, 1, 1))
    later = store(
        tmp_path / "b", "later", patient="p", scan_date=datetime.date(2024, 6, 1), treatment_status="post-op"
    )
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(f"{address}/present?list={first.id}&list={later.id}")
    expect(page.locator(".cards")).to_contain_text("Leans to", timeout=LONG_WAIT_MS)
    wait_for_panes(page, 3)
    expect(page.locator(".presented")).to_have_text(NAME)
    expect(page.locator(".lead")).to_contain_text("1 lesion on the left")
    flat, _, solid = map(coloured, pictures(page))
    assert np.nonzero(flat)[1].mean() > 0.55 * flat.shape[1]
    assert solid.sum() > 100
    cards = page.locator(".cards").bounding_box()
    assert cards["y"] + cards["height"] <= 768

    page.get_by_text("Hide names").click()
    expect(page.locator(".presented")).to_have_text(f"Case {first.id}")
    click(page, "Download")
    saved = download(page, "Measurements as JSON", tmp_path)
    assert "Zoë" not in page.inner_text("body") + saved.name + saved.read_text("utf-8")
    assert json.loads(saved.read_text("utf-8"))["side"] == "left"
    assert download(page, "Report as PDF", tmp_path).read_bytes().startswith(b"%PDF")
    page.keyboard.press("Escape")

    click(page, "Next")
    expect(page.locator(".cards")).to_contain_text("The size category is held back")
    expect(page.get_by_role("note")).to_contain_text("cavity and blood")
    page.goto(f"{address}/correct?case={later.id}")
    click(page, "Confirm this mask as it is")
    expect(page.locator(".lead")).to_contain_text("This mask is confirmed")
    page.get_by_role("link", name="Present this case").click()
    expect(page.locator(".cards")).to_contain_text("Larger, against the scan of 2024-01-01")
    expect(page.locator(".cards")).to_contain_text("Leans to")


def test_a_stroke_spreads_is_undone_and_is_saved_beside_the_old_masks(page, address, tmp_path):
    case = store(tmp_path / "a", "a")
    page.goto(f"{address}/correct?case={case.id}")
    wait_for_panes(page, 2)
    caption, box = page.locator("figcaption").first, page.locator("canvas").first.bounding_box()
    before = caption.text_content()

    def stroke():
        x, y = box["x"] + 0.42 * box["width"], box["y"] + 0.6 * box["height"]
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + 20, steps=4)
        page.mouse.up()
        expect(caption).not_to_have_text(before, timeout=LONG_WAIT_MS)

    stroke()
    click(page, "Undo")
    expect(caption).to_have_text(before)
    stroke()
    after = caption.text_content()
    page.get_by_text("Also make it the reference").click()
    click(page, "Save as a new mask")
    expect(page.locator(".lead")).to_have_text("Saved as corrected-1.")
    row = case_store.get_case(case.id)
    results = Outline.of(row).results
    assert results["earlier-reference-1"].volumes_ml == case.reference_volumes_ml
    assert results["corrected-1"].volumes_ml == row.reference_volumes_ml
    assert after.startswith(f"WT {row.reference_volumes_ml['WT']:.1f}")
    added = case_store.load_case(row).reference
    added = (
        np.argwhere(added.data != phantom().reference.on(added.grid).data) @ added.grid.affine[0, :3]
        + added.grid.affine[0, 3]
    )
    assert len(added) > 100
    assert added.mean() > 5  # drawn on the left of the screen, which is the patient's right
