"""The viewer, on a brain of thick slices with a cube of 20 mm high on its left front."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import wait_for_panes
from db import cases, predictions
from db.tables import PredictionRow
from engine.imaging.formats.masks import encode_mask
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap
from engine.reporting import palette
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.store import load_case
from engine.workflows.imports.run import import_case
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.run import ensure_scores
from tests.browser.canvas import choose, coloured, painted, pictures, slide
from tests.support import phantom, reorient, save

GRID = Grid((78, 96, 38), np.diag([2.0, 2, 4, 1]))
CUBE = np.zeros(GRID.shape, np.uint8)
CUBE[18:28, 58:68, 24:29] = 2


def store(folder, order):
    """With three predictions: the cube, the cube 4 mm further to the right, and nothing."""
    volumes = {name: scan.data[:, :, ::2] for name, scan in phantom().sequences.items()}
    for name, data in {**volumes, "seg": CUBE}.items():
        reorient(save(folder / f"{name}.nii.gz", data, GRID.affine), order)
    case = import_case(find_cases(folder)[0], order)
    reference = load_case(case).reference
    masks = {"spatial-gnn": CUBE, "spectral-gnn": np.roll(CUBE, 2, 0), "spectral-spatial-gnn": CUBE * 0}
    for name, data in masks.items():
        (cases.folder_of(case) / f"{name}.nii.gz").write_bytes(
            encode_mask(LabelMap(data, GRID).on(reference.grid))
        )
        predictions.add(
            PredictionRow(
                case_id=case.id,
                scan_digest=case.scan_digest,
                preparation_version=PREPARATION_VERSION,
                model=name,
                model_version=find_model(name).version,
                file=f"{name}.nii.gz",
                sequences=[],
                volumes_ml=LabelMap(data, GRID).volumes_ml(),
                seconds=0,
                device="none",
            )
        )
    ensure_scores(case, reference)
    return case


def open_viewer(page, address, case):
    page.goto(f"{address}/compare?case={case.id}")
    wait_for_panes(page, 4)


def extent(shown):
    rows, columns, _ = bounding_box(shown[..., None])
    return rows, columns


def test_left_is_on_the_right_and_a_cube_is_square_in_any_storage_order(page, address, tmp_path):
    page.add_init_script("""
        const fillText = CanvasRenderingContext2D.prototype.fillText;
        window.letters = {};
        CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
            letters[text] = [x / this.canvas.width, y / this.canvas.height];
            fillText.call(this, text, x, y);
        };""")
    for order in ("RAS", "PIL"):
        open_viewer(page, address, store(tmp_path / order, order))
        for plane, beside, above in (("Axial", "L", "A"), ("Coronal", "L", "S"), ("Sagittal", "A", "S")):
            choose(page, plane)
            shown, letters = coloured(pictures(page)[0]), page.evaluate("letters")
            rows, columns = extent(shown)
            assert rows.stop - rows.start == pytest.approx(columns.stop - columns.start, abs=2)
            on_the_right = columns.start > shown.shape[1] / 2
            assert on_the_right == (letters[beside][0] > 0.5) == (beside == "L")
            assert rows.stop < shown.shape[0] / 2
            assert letters[above][1] < 0.5


def test_every_control_acts_without_a_rerun(page, address, tmp_path):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    open_viewer(page, address, store(tmp_path / "case", "LPS"))
    sent.clear()
    first, canvas = pictures(page)[0], page.locator(".viewer canvas").first
    area = coloured(first).sum()

    canvas.hover()
    for _ in range(6):
        page.mouse.wheel(0, -100)
    expect(page.locator("[name=sliceText]")).to_have_text("31 of 38")
    assert not any(coloured(picture).any() for picture in pictures(page))
    page.get_by_role("button", name="Jump to tumour").click()
    assert np.array_equal(pictures(page)[0], first)

    choose(page, "Outline")
    assert 0 < coloured(pictures(page)[0]).sum() < area / 2
    choose(page, "Fill")
    slide(page, "zoom", 2)
    assert coloured(pictures(page)[0]).sum() == pytest.approx(4 * area, rel=0.1)
    slide(page, "level", 20)
    brighter = pictures(page)[0]
    slide(page, "level", 200)
    assert pictures(page)[0].mean() < brighter.mean() - 20
    page.get_by_role("button", name="Reset view").click()
    choose(page, "T2")
    assert np.abs(pictures(page)[0] - first).mean() > 2

    slide(page, "opacity", 1)
    choose(page, "Errors")
    _, same, moved, empty = pictures(page)
    missed, extra = painted(moved, palette.MISSED), painted(moved, palette.EXTRA)
    assert (missed.sum(), extra.sum()) == pytest.approx((area / 5, area / 5), rel=0.2)
    assert extent(extra)[1].start < extent(missed)[1].start
    assert not (painted(same, palette.MISSED) | painted(same, palette.EXTRA)).any()
    assert painted(empty, palette.MISSED).sum() == pytest.approx(area, rel=0.05)

    rows, columns = extent(coloured(first))
    page.locator(".viewer canvas").nth(2).click(position={"x": columns.start + 1, "y": rows.start + 1})
    expect(page.locator("[name=readout]")).to_contain_text("x 54, y 134, z 96 mm")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save picture").click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")
    assert sent == []

    # The view keeps its place when a model is dropped.
    page.get_by_role("button", name="Reset view").click()
    choose(page, "Coronal", "FLAIR")
    page.locator(".panes").press("PageUp")
    place = page.locator("[name=sliceText]").inner_text()
    page.get_by_role("combobox", name="Models").press("Backspace")
    expect(page.locator("figure")).to_have_count(3)
    expect(page.locator("[name=sliceText]")).to_have_text(place)
    expect(page.get_by_role("radio", name="FLAIR")).to_be_checked()
    assert page.url.endswith("model=spatial-gnn&model=spectral-gnn")


def test_the_address_follows_the_case_and_the_case_follows_the_address(page, address, tmp_path):
    first, second = (store(tmp_path / name, order) for name, order in (("one", "RAS"), ("two", "LPS")))
    open_viewer(page, address, first)
    chooser = page.get_by_role("combobox", name="Case")
    chooser.click()
    page.get_by_role("option", name="two").click()
    expect(page).to_have_url(f"{address}/compare?case={second.id}")
    page.go_back()
    expect(chooser).to_have_value("one (RAS)")
