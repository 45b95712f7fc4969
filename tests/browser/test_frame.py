"""What holds on every page. One server, whose cases have names that would be noticed."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import dashboard, settle, wait_for_panes
from engine.workflows.jobs import queue as jobs
from engine.workflows.segmentation.jobs import SegmentationTask
from tests.browser.actions import click, go_to, pick
from tests.support import phantom, store_mask, store_phantom

NAMES = ("Quill_Ada", "Quill Ben", "Quill-Cy")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frame")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUMORBOARD_HOME", str(folder / "home"))
        patch.setenv("TUMORBOARD_WARM_UP", "0")
        patch.setenv("TUMORBOARD_PROCESSES", "0")
        for seed, name in enumerate(NAMES):
            row = store_phantom(
                folder, name, seed, patient=f"Quill{seed}", attributes={"mrn": f"Quill{seed}x"}
            )
            for model, other in (("exact", seed), ("rough", seed + 1)):
                store_mask(row, model, phantom(other, 4.0).reference.data, saw_case=False)
        store_phantom(folder / "again", "Quill-Twin", 0, cohort="others")
        with dashboard(folder / "home") as (url, _):
            yield url, folder / "home"


@pytest.fixture
def address(served, home, monkeypatch):
    url, served_home = served
    monkeypatch.setenv("TUMORBOARD_HOME", str(served_home))
    return url


def test_an_address_that_names_nothing_shows_nothing_in_its_place(page, address):
    for link, missing in (
        ("compare?case=999", "999"),
        ("compare?case=1&model=nonesuch", "nonesuch"),
        ("features?case=999", "999"),
        ("present?case=abc", "abc"),
        ("benchmark?cohort=nonesuch", "nonesuch"),
        ("diagnosis?study=999", "999"),
        ("models?model=nonesuch", "nonesuch"),
    ):
        page.evaluate("link => location.assign(link)", f"{address}/{link}")
        expect(page.get_by_role("alert")).to_contain_text(f"'{missing}' is not available")
        settle(page)
        expect(page.locator(".viewer, .scores, .js-plotly-plot")).to_have_count(0)
    click(page, "Go on without it")
    expect(page.get_by_role("button", name="Download list")).to_be_visible()


def test_back_restores_the_view(page, address):
    page.goto(f"{address}/cases")
    go_to(page, "Compare")
    wait_for_panes(page, 1)
    first = page.url
    pick(page, "Case", "Quill Ben (phantoms)")
    expect(page).to_have_url(re.compile("case=2"))
    page.go_back()
    expect(page.get_by_role("combobox", name="Case")).to_have_value("Quill-Twin (others)")
    assert page.url == first
    page.go_back()
    expect(page).to_have_url(f"{address}/cases")

    leaderboard = f"{address}/benchmark?cohort=phantoms&model=exact&model=rough&region=TC&view=Worst+cases"
    page.goto(leaderboard)
    table = page.locator("[data-testid=stDataFrame] .dvn-scroller").first
    table.scroll_into_view_if_needed()
    settle(page)
    headline = page.locator(".lead").inner_text()
    table.click(position={"x": 60, "y": 52})
    wait_for_panes(page, 1)
    page.go_back()
    expect(page).to_have_url(leaderboard)
    expect(page.locator(".lead")).to_have_text(headline)


def test_a_job_that_fails_elsewhere_is_seen_on_any_page(page, address):
    jobs.submit(SegmentationTask(1, ["nonesuch"]))
    page.goto(f"{address}/models")
    expect(page.locator(".job-count")).to_have_text("1 failed")
    click(page, "Jobs")
    expect(page.locator(".job").first).to_contain_text("Segment with nonesuch (Quill_Ada)")
    expect(page.locator(".job .problem").first).to_contain_text("There is no model named 'nonesuch'")
    page.reload()
    expect(page.locator(".job-count")).to_have_text("")


def test_hidden_names_stay_hidden_on_every_page(page, address, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}/compare?case=1")
    expect(page.get_by_role("note").first).to_contain_text("Quill_Ada has the same scans as Quill-Twin")
    page.get_by_text("Hide names").click()
    expect(page.get_by_role("note").first).to_contain_text("Case 1 has the same scans as Case 4")
    page.reload()
    expect(page.get_by_role("note").first).to_contain_text("Case 1 has the same scans as Case 4")
