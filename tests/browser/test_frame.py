"""What holds on every page. One server, whose cases have names that would be noticed."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, settle, wait_for_panes
from engine.features.registry import FeatureRequest
from engine.workflows.features.jobs import FeatureTask
from engine.workflows.jobs import queue as jobs
from engine.workflows.progress import silent
from engine.workflows.segmentation.jobs import SegmentationTask
from pages.widgets.address import PAGES
from tests.browser.actions import click, download, go_to, pick
from tests.browser.servers import home_with_server
from tests.support import phantom, store_mask, store_phantom

NAMES = ("Quill_Ada", "Quill Ben", "Quill-Cy")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frame")

    def fill():
        for seed, name in enumerate(NAMES):
            details = {"patient": f"Quill{seed}", "attributes": {"mrn": f"Quill{seed}x"}}
            row = store_phantom(folder, name, seed, **details)
            for model, other in (("exact", seed), ("rough", seed + 1)):
                store_mask(row, model, phantom(other, 4.0).reference.data, saw_case=False)
        store_phantom(folder / "again", "Quill-Twin", 0, cohort="others")

    with home_with_server(folder / "home", fill) as served:
        yield served


@pytest.fixture
def address(served, home, monkeypatch):
    monkeypatch.setenv("TUMORBOARD_HOME", str(served.home))
    return served.address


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
    click(page, "Clear all")
    expect(page.locator(".lead")).to_have_text("Choose the models to compare.")
    page.go_back()
    expect(page.locator(".lead")).to_have_text("No model has segmented this case yet.")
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
    click(page, "Jobs")
    click(page, "Forget the jobs that have ended")
    expect(page.get_by_text("none is remembered")).to_be_visible()


def test_hidden_names_stay_hidden_on_every_page(page, address, tmp_path):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}/compare?case=1")
    expect(page.get_by_role("note").first).to_contain_text("Quill_Ada has the same scans as Quill-Twin")
    page.get_by_text("Hide names").click()
    expect(page.get_by_role("note").first).to_contain_text("Case 1 has the same scans as Case 4")
    page.reload()
    expect(page.get_by_role("note").first).to_contain_text("Case 1 has the same scans as Case 4")

    # All that a page shows, down to a table's cells and a menu's options, comes by its socket.
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    FeatureTask(FeatureRequest("radiomics", sequences=["flair"]), None, [1, 2, 3], False).run(silent)
    jobs.cancel_job(jobs.submit(SegmentationTask(1, ["exact"])))
    selections = {
        "Compare": "case=1",
        "Correct": "case=1&mask=exact",
        "Present": "case=1&mask=exact&list=1&list=2",
        "Benchmark": "cohort=phantoms&model=exact&model=rough",
        "Supervoxels": "case=all+of+phantoms",
        "Features": "case=all+of+phantoms&set=radiomics&sequence=flair",
    }
    leaks = []
    visited = []
    for title in PAGES:
        page.goto(f"{address}/{title.lower()}?{selections.get(title, '')}")
        expect(page.locator(".lead")).to_be_visible(timeout=LONG_WAIT_MS)
        for view in each_view(page):
            expect(page.get_by_test_id("stException")).to_have_count(0)
            leaks += [(title, view, found) for frame in received for found in names_in(frame)]
            received.clear()
            visited.append((title, view))
        if title == "Compare":
            assert download(page, "Mask of exact", tmp_path).name == "Case_1_exact.nii.gz"
            table = download(page, "Download table", tmp_path)
            assert (table.name, "Quill" in table.read_text()) == ("Case_1.csv", False)
    click(page, "Jobs")
    expect(page.locator(".job").first).to_contain_text("(Case 1)")
    assert leaks + [found for frame in received for found in names_in(frame)] == []
    assert {("Benchmark", "Worst cases"), ("Diagnosis", "Diagnose a case")} <= set(visited)

    page.keyboard.press("Escape")
    go_to(page, "Present")
    expect(page).to_have_url(re.compile("list=1&list=2"))
    page.get_by_text("Hide names").click()
    expect(page.get_by_text("Quill_Ada").first).to_be_visible()
    assert any(map(names_in, received))


def names_in(frame):
    return re.findall(rb".{0,30}Quill.{0,30}", frame, re.DOTALL)


def each_view(page):
    settle(page)
    yield "first"
    views = page.locator(".st-key-address-view")
    if views.count():
        expect(views.get_by_role("radio").first).to_be_visible()
    for choice in views.get_by_role("radio").all()[1:]:
        address_before = page.url
        choice.click()
        expect(page).not_to_have_url(address_before)
        settle(page)
        yield choice.inner_text()
