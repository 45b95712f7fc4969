"""Takes the manual's pictures, of synthetic data: python -m benchmarks.support.pictures"""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.support.browser import chromium, dashboard, drop_files, settle, wait_for, wait_for_panes
from benchmarks.support.phantoms import write_phantom
from engine.imaging.phantom import make_phantom

_FOLDER = Path(__file__).parents[2] / "docs" / "pictures"
_DRAWING_MS = 1500


def _take(page: Page, name: str) -> None:
    settle(page)
    page.wait_for_timeout(_DRAWING_MS)
    page.screenshot(path=_FOLDER / f"{name}.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        files = write_phantom(Path(scratch, "synthetic"), make_phantom())
        with dashboard(Path(scratch, "home")) as (address, _), chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(f"{address}/cases")
            drop_files(page, files.iterdir())
            _take(page, "cases")
            page.get_by_role("button", name="Open the synthetic example").click()
            wait_for_panes(page, 4)
            _take(page, "compare")
            page.goto(f"{address}/present")
            wait_for(page, page.get_by_text("High-grade glioma").first)
            wait_for_panes(page, 2)
            _take(page, "present")
            page.goto(f"{address}/benchmark?cohort=Shipped+test+results")
            wait_for(page, page.locator(".js-plotly-plot").first)
            _take(page, "benchmark")


if __name__ == "__main__":
    main()
