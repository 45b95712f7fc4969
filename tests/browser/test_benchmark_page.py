import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, settle, wait_for_panes
from pages.views.benchmark.details import VIEWS
from tests.browser.actions import click, download, pick
from tests.support import phantom, store_mask, store_phantom


@pytest.fixture
def cohort(tmp_path):
    """'exact' is right on all; 'shifted' is worse on each case than on the one before."""
    for seed in range(3):
        row, truth = (
            store_phantom(tmp_path, f"<i>case {seed}", seed, attributes={"site": "AAB"[seed]}),
            phantom(seed, 4.0).reference,
        )
        store_mask(row, "exact", truth.data)
        store_mask(row, "shifted", np.roll(truth.data, seed + 1, 0))


def click_point(page, chart, which):
    points = page.locator(f".st-key-{chart} .scatterlayer .point")
    expect(points.first).to_be_visible()
    points.first.scroll_into_view_if_needed()
    box = which((point.bounding_box() for point in points.all()), key=lambda box: box["x"])
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_new_home_shows_the_shipped_results_and_says_that_it_has_no_scans(page, address):
    page.goto(address)
    expect(page.locator(".lead")).to_contain_text("20 patients")
    expect(page.locator(".scores tbody tr")).to_have_count(11)
    click_point(page, "shipped-results", min)
    expect(page.get_by_role("dialog")).to_contain_text("The scan is not on this machine")

    page.goto(f"{address}/benchmark")
    words = (
        "A dot is",
        "Blue: the row's",
        "drawn again",
        "is better on",
        "from loaded scans",
        "Bland-Altman",
    )
    words += ("number of groups", "20 worst cases", "made up", "100.7", "we scored")
    for view, expected in zip(VIEWS, words, strict=True):
        page.get_by_role("radio", name=view, exact=True).click()
        expect(page.get_by_text(expected).first).to_be_visible()
    pick(page, "Region", "Enhancing tumour")
    expect(page.get_by_role("note")).to_have_text("Not assessable for unet-2d.")


def test_a_click_on_a_point_or_a_row_opens_that_patient(page, address, cohort):
    def expect_worst_case():
        wait_for_panes(page, 3)
        expect(page.get_by_role("combobox", name="Case")).to_have_value("<i>case 2 (phantoms)")
        assert set(page.locator("figure h2").all_inner_texts()) == {"Reference", "shifted", "exact"}

    for view, chart in (("Per+case", "per-case"), ("Head+to+head", "head-to-head")):
        page.goto(f"{address}/benchmark?view={view}")
        expect(page.locator(".lead")).to_contain_text("exact leads with a mean whole tumour Dice of 1.000")
        click_point(page, chart, min)
        expect_worst_case()
    page.goto(f"{address}/benchmark?view=Worst+cases")
    expect(page.locator(".st-key-leaderboard .point").first).to_be_visible()  # it moves the table down
    settle(page)
    page.locator(".st-key-worst-cases .dvn-scroller").hover()
    page.locator(".st-key-worst-cases .dvn-scroller").click(position={"x": 60, "y": 52})
    expect_worst_case()


def test_a_run_adds_a_model_and_everything_can_be_saved(page, address, cohort, tmp_path):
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
