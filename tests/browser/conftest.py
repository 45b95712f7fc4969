import os

import pytest
from playwright.sync_api import expect

from benchmarks.support.browser import chromium, chromium_path, dashboard

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    if chromium_path() is None and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH; TUMORBOARD_BROWSER can name one")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails its test if the app raises, its script throws, or anything is asked of another host."""
    opened = browser.new_page(viewport={"width": 1600, "height": 1000})
    faults = []
    opened.on("pageerror", faults.append)
    opened.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield opened
    faults += opened.get_by_test_id("stException").all_inner_texts()
    opened.close()
    assert faults == []


@pytest.fixture
def address(home):
    with dashboard(home) as (url, _):
        yield url


@pytest.fixture(scope="session")
def shared_address(tmp_path_factory):
    """One server with an empty home, for all the tests that only read."""
    with dashboard(tmp_path_factory.mktemp("shared") / "home") as (url, _):
        yield url
