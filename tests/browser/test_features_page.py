import csv

from playwright.sync_api import expect

from benchmarks.support.browser import LONG_WAIT_MS
from tests.browser.actions import click, download, pick
from tests.support import store_phantoms


def test_each_set_of_a_case_has_its_picture(page, address, tmp_path):
    store_phantoms(tmp_path, "test")
    page.goto(f"{address}/features")
    for name, words, pictures in (
        ("Radiomics", "3,841 radiomics features", 44),
        ("Wavelet co-occurrence", "98 wavelet co-occurrence features", 28),
        ("Complex network", "10 complex network features", 2),
    ):
        pick(page, "Feature set", name)
        click(page, "Compute features")
        expect(page.locator(".lead")).to_contain_text(words, timeout=LONG_WAIT_MS)
        expect(page.locator(".imagelayer image")).to_have_count(pictures)
    assert "MeanDegree" in download(page, "Download by slice", tmp_path).read_text()

    click(page, "Settings")
    page.get_by_role("spinbutton", name="Window").fill("5")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("window cannot be 5")
    page.get_by_role("spinbutton", name="Window").fill("6")
    page.keyboard.press("Enter")
    expect(page.locator(".lead")).to_contain_text("No features have been computed")
    assert "network.window=6" in page.url


def test_a_cohort_in_a_models_masks(page, address, tmp_path):
    store_phantoms(tmp_path)
    page.goto(f"{address}/features?case=all+of+phantoms&set=wavelet&mask=unet-2d&wavelet.levels=1&by=split")
    click(page, "Compute features of 2 cases")
    expect(page.locator(".lead")).to_contain_text("2 of 2 cases have 49", timeout=LONG_WAIT_MS)
    expect(page.locator(".st-key-feature .xtick")).to_have_text(["train (n = 1)", "val (n = 1)"])
    rows = list(csv.DictReader(download(page, "Download features", tmp_path).read_text().splitlines()))
    assert [(row["mask"], len(row)) for row in rows] == [("unet-2d", 4 + 49)] * 2
