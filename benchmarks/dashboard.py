"""Times the dashboard in a browser: python -m benchmarks.dashboard CASE_FOLDER"""

import statistics
import tempfile
import time
from pathlib import Path

import typer
from playwright.sync_api import Browser, Page

from benchmarks.support.browser import chromium, dashboard, drop_files, wait_for, wait_for_panes
from benchmarks.support.timing import timed

_STARTS = 9
_WARMING_SECONDS = 15
# Reading a pixel back makes the browser finish drawing, which it would otherwise put off.
_TIME_STEPS = """panes => Array.from({length: 200}, (_, step) => {
    const started = performance.now();
    panes.dispatchEvent(new KeyboardEvent("keydown", {key: step % 40 < 20 ? "ArrowDown" : "ArrowUp"}));
    for (const canvas of panes.querySelectorAll("canvas")) canvas.getContext("2d").getImageData(0, 0, 1, 1);
    return performance.now() - started;
})"""


def time_slice_steps(page: Page) -> None:
    for choices in (("Labels", "Fill"), ("Labels", "Outline"), ("Errors", "Fill"), ("Sagittal", "Outline")):
        for choice in choices:
            page.get_by_label(choice, exact=True).check()
        steps = page.locator(".panes").evaluate(_TIME_STEPS)
        worst = statistics.quantiles(steps, n=20)[-1]
        print(f"Step, {' '.join(choices)}: median {statistics.median(steps):.1f} ms, 95% {worst:.1f} ms")


def first_page_seconds(browser: Browser, home: Path) -> float:
    """In a new tab with nothing cached."""
    with browser.new_page() as page:
        started = time.perf_counter()
        with dashboard(home) as (address, _):
            page.goto(address)
            wait_for(page, page.locator(".scores"))
            return time.perf_counter() - started


def main(case: Path) -> None:
    """CASE holds four sequences and a reference mask."""
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        for database in ("new", "existing"):
            times = [first_page_seconds(browser, Path(scratch, str(start))) for start in range(_STARTS)]
            print(
                f"First page, {database} home: "
                f"median {statistics.median(times):.2f} s, most {max(times):.2f} s"
            )

        with dashboard(Path(scratch, "home")) as (address, _):
            page = browser.new_page(viewport={"width": 1920, "height": 1080})
            page.goto(f"{address}/cases")
            time.sleep(_WARMING_SECONDS)
            with timed("Files dropped to form shown"):
                drop_files(page, case.glob("*.nii*"))
            with timed("Segment clicked to four panes drawn"):
                page.get_by_role("button", name="Segment", exact=True).click()
                wait_for_panes(page, 4)
            time_slice_steps(page)
            page.get_by_role("link", name="Cases").click()
            with timed("Example clicked to four panes drawn"):
                page.get_by_role("button", name="Open the synthetic example").click()
                wait_for_panes(page, 4)


if __name__ == "__main__":
    typer.run(main)
