import csv

from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS, wait_for_panes
from engine.reporting import palette
from tests.browser.actions import click, download, pick
from tests.browser.canvas import choose, painted, pictures, slide
from tests.support import store_phantoms


def test_a_case_and_then_its_cohort(page, address, tmp_path):
    [first, _] = store_phantoms(tmp_path)
    check_borders_tables_and_the_graph(page, address, tmp_path, first)
    check_a_cohorts_figures_say_whose_they_are(page, address, tmp_path)


def check_borders_tables_and_the_graph(page, address, tmp_path, row):
    page.goto(f"{address}/supervoxels?case={row.id}&k=3000&method=vccs&method=region-growing")
    click(page, "Run 2 algorithms")
    wait_for_panes(page, 3)
    expect(page.locator("figure h2")).to_have_text(["Reference", "VCCS", "Region growing"])
    expect(page.locator(".lead")).to_contain_text("allows the highest whole tumour Dice")
    expect(page.locator(".scores").nth(1)).to_contain_text("[0.03]")
    slide(page, "opacity", 1)
    reference, *borders = (painted(picture, palette.EXTRA) for picture in pictures(page))
    assert not reference.any()
    assert all(0.01 < drawn.mean() < 0.3 for drawn in borders)
    assert (borders[0] != borders[1]).any()
    choose(page, "Errors")
    expect(page.locator(".viewer .legend")).to_contain_text("agrees with the reference")

    page.get_by_role("radio", name="Graph", exact=True).click()
    click(page, "Analyse the graph")
    expect(page.locator(".lead")).to_contain_text("in 1 component", timeout=LONG_WAIT_MS)
    expect(page.locator(".scores")).to_contain_text("0.42224")
    pick(page, "Seen", "From above (needs no WebGL)")
    pick(page, "Colour by", "Class")
    expect(page.locator(".st-key-graph .legendtext").first).to_have_text("Not tumour")
    nodes = list(csv.DictReader(download(page, "Download nodes", tmp_path).read_text().splitlines()))
    expect(page.locator(".st-key-graph .scatterlayer .point")).to_have_count(len(nodes))
    assert all(float(node["x_mm"]) < 0 for node in nodes if node["label"] != "0")  # the tumour is on the left
    expect(page.locator(".st-key-eigenvalues .barlayer .trace")).to_have_count(2)


def check_a_cohorts_figures_say_whose_they_are(page, address, tmp_path):
    page.goto(f"{address}/supervoxels?case=all+of+phantoms&method=vccs&k=3000")
    expect(page.locator(".lead")).to_contain_text("in train-case alone (1 of 2 cases)")
    expect(page.get_by_text("Achievable Dice is the best")).not_to_contain_text("Means over")

    page.goto(f"{address}/supervoxels?case=all+of+phantoms&method=vccs&view=K+sweep")
    for view, words, count in (("K sweep", "at K = 50,000", 4), ("Alpha sweep", "at Alpha = 0.95", 6)):
        page.get_by_role("radio", name=view, exact=True).click()
        click(page, "Run the sweep on 2 cases")
        expect(page.locator(".lead")).to_contain_text(words, timeout=LONG_WAIT_MS)
        expect(page.locator(".lead")).to_contain_text("over 2 cases")
        expect(page.get_by_text("Means over 2 cases")).to_be_visible()
        expect(page.locator(".scores tbody tr")).to_have_count(count)
        assert len(download(page, "Download measures", tmp_path).read_text().splitlines()) == 1 + 2 * count
