import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, dashboard, settle, wait_for_panes
from engine.workflows.cases.finding import find_cases
from engine.workflows.cases.store import SHIPPED_COHORT, cohort_cases
from engine.workflows.imports.run import import_case
from engine.workflows.models.catalogue import delete_model
from engine.workflows.segmentation.imported_masks import masks_by_cohort
from pages.views.benchmark.details import VIEWS
from tests.browser.actions import click, download, pick
from tests.support import phantom, save, store_mask, store_phantom, write_case


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """'exact' is right on all; 'shifted' is worse on each case than on the one before."""
    folder = tmp_path_factory.mktemp("benchmark")
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("TUMORBOARD_HOME", str(folder / "home"))
        patched.setenv("TUMORBOARD_PROCESSES", "0")
        patched.setenv("TUMORBOARD_WARM_UP", "0")
        for seed in range(3):
            row = store_phantom(folder, f"<i>case {seed}", seed, attributes={"site": "AAB"[seed]})
            truth = phantom(seed, 4.0).reference
            store_mask(row, "exact", truth.data, saw_case=False)
            store_mask(row, "shifted", np.roll(truth.data, seed + 1, 0))
        bare = write_case(folder / "bare", phantom(3, 4.0), reference=False)
        import_case(find_cases(bare)[0], "unlabelled")
        with dashboard(folder / "home") as (address, _):
            yield address, folder / "home"


@pytest.fixture
def address(served, monkeypatch):
    """One server for these tests, none of which depends on what another adds."""
    address, home = served
    monkeypatch.setenv("TUMORBOARD_HOME", str(home))
    return address


def click_point(page, chart, which):
    points = page.locator(f".st-key-{chart} .scatterlayer .point")
    expect(points.first).to_be_visible()
    points.first.scroll_into_view_if_needed()
    box = which((point.bounding_box() for point in points.all()), key=lambda box: box["x"])
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_the_shipped_results_are_shown_whole_and_say_that_they_have_no_scans(page, address):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(address)
    expect(page.locator(".lead")).to_contain_text("20 patients")
    expect(page.locator(".scores tbody tr")).to_have_count(11)
    table = page.locator(".scores")
    assert table.evaluate("table => table.scrollWidth <= table.parentElement.clientWidth")
    assert table.bounding_box()["x"] + table.bounding_box()["width"] <= 1280
    click_point(page, "shipped-results", min)
    expect(page.get_by_role("dialog")).to_contain_text("The scan is not on this machine")

    page.goto(f"{address}/benchmark?cohort={SHIPPED_COHORT}")
    words = (
        "A dot is",
        "Blue: the row's",
        "bootstrap resamples",
        "is better on",
        "from loaded scans",
        "Bland-Altman",
    )
    words += ("number of groups", "20 worst cases", "false positives", "100.7", "we scored")
    for view, expected in zip(VIEWS, words, strict=True):
        page.get_by_role("radio", name=view, exact=True).click()
        expect(page.get_by_text(expected).first).to_be_visible()
    pick(page, "Region", "Enhancing tumour")
    expect(page.get_by_role("note")).to_have_text("Not assessable for unet-2d.")


def test_a_click_on_a_point_or_a_row_opens_that_patient(page, address):
    def expect_worst_case():
        wait_for_panes(page, 3)
        expect(page.get_by_role("combobox", name="Case")).to_have_value("<i>case 2 (phantoms)")
        assert set(page.locator("figure h2").all_inner_texts()) == {"Reference", "shifted", "exact"}

    for view, chart in (("Per+case", "per-case"), ("Head+to+head", "head-to-head")):
        page.goto(f"{address}/benchmark?model=exact&model=shifted&view={view}")
        expect(page.locator(".lead")).to_contain_text("exact leads with a mean whole tumour Dice of 1.000")
        click_point(page, chart, min)
        expect_worst_case()
    page.goto(f"{address}/benchmark?model=exact&model=shifted&view=Worst+cases")
    expect(page.locator(".st-key-leaderboard .point").first).to_be_visible()  # it moves the table down
    settle(page)
    page.locator(".st-key-worst-cases .dvn-scroller").hover()
    page.locator(".st-key-worst-cases .dvn-scroller").click(position={"x": 60, "y": 52})
    expect_worst_case()


def test_back_from_compare_gives_the_same_leaderboard(page, address):
    page.goto(f"{address}/benchmark")
    expect(page.locator(".lead")).to_contain_text("exact leads")
    settle(page)
    before = page.locator(".scores").first.inner_text()
    click_point(page, "per-case", min)
    wait_for_panes(page, 3)
    for seed, row in enumerate(cohort_cases("phantoms")):  # which changes the page's default models
        store_mask(row, "latecomer", np.roll(phantom(seed, 4.0).reference.data, 4, 0))
    page.go_back()
    expect(page.locator(".lead")).to_contain_text("exact leads")
    settle(page)
    after = page.locator(".scores").first.inner_text()
    delete_model("latecomer")
    assert after == before


def test_what_cannot_be_shown_is_said_and_nothing_takes_its_place(page, address):
    page.goto(f"{address}/benchmark?cohort=unlabelled")
    expect(page.get_by_text("The cohort 'unlabelled' has no reference masks")).to_be_visible()
    expect(page.locator(".scores")).to_have_count(0)
    pick(page, "Cohort", "phantoms")
    expect(page.locator(".lead")).to_contain_text("exact leads")

    page.goto(f"{address}/benchmark?model=exact&model=shifted&view=Time")
    expect(page.get_by_text("Imported masks have no time")).to_be_visible()
    page.goto(f"{address}/benchmark?model=exact&view=Lesions")
    expect(page.get_by_role("button", name="Download every lesion")).to_be_visible()


def test_an_import_asks_before_it_replaces_masks_and_keeps_the_declaration(page, address, tmp_path):
    truth = phantom(0, 4.0).reference
    page.goto(f"{address}/models?view=Import+masks")
    page.get_by_role("textbox", name="Name of the model").fill("exact")
    page.keyboard.press("Enter")
    pick(page, "Cohort", "phantoms")
    page.locator("input[type=file]").set_input_files(
        save(tmp_path / "i case 0.nii.gz", truth.data, truth.grid.affine)
    )
    expect(page.get_by_text("exact already has masks of <i>case 0")).to_be_visible()
    expect(page.get_by_role("button", name="Import the matched masks")).to_be_disabled()
    page.get_by_text("Replace 1 mask").click()
    click(page, "Import the matched masks")
    expect(page.get_by_text("Replaced 1 mask that 'exact' had").first).to_be_visible(timeout=LONG_WAIT_MS)
    assert masks_by_cohort("exact") == {"phantoms": {False: 3}}


def test_a_run_adds_a_model_and_everything_can_be_saved(page, address, tmp_path):
    page.goto(f"{address}/benchmark?model=exact&model=unet-2d&view=Subgroups&by=site")
    click(page, "Run 2 models on 3 cases")
    expect(page.locator(".lead")).to_contain_text("3 patients cannot tell them apart", timeout=LONG_WAIT_MS)
    expect(page.locator(".scores").last).to_contain_text("A (n = 2)")
    pick(page, "Measure", "HD95 (mm)")
    expect(page.locator(".lead")).to_contain_text("HD95 of 0.0 mm")
    assert "measure=hd95_mm" in page.url

    assert (
        len(list(csv.DictReader(download(page, "Every case's scores", tmp_path).read_text().splitlines())))
        == 30
    )
    assert "1 & exact & 0.0 & 0.0" in download(page, "As LaTeX", tmp_path).read_text()
    for form, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg")):
        page.get_by_role("button", name="Models and settings").click()
        page.get_by_text(form, exact=True).click()
        page.keyboard.press("Escape")
        page.wait_for_timeout(1500)
        page.locator(".st-key-leaderboard").hover()
        with page.expect_download() as started:
            page.locator(".st-key-leaderboard .modebar-btn[data-title^=Download]").click()
        assert started.value.path().read_bytes().startswith(start)
