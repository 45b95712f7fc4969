"""Ten browsers change page at random while a benchmark runs: python -m benchmarks.crowd

The browsers run on the same machine as the dashboard, and take their share of its cores. Each has opened
every page once before, and then reads a page for 4 to 12 s.
"""

import os
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import typer
from playwright.sync_api import Page

from benchmarks.support.browser import chromium, dashboard, settle, wait_for
from benchmarks.support.phantoms import write_phantom
from engine.imaging.phantom import make_phantom
from engine.workflows.benchmark.jobs import BenchmarkTask
from engine.workflows.benchmark.selection import Selection
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.run import import_case
from engine.workflows.jobs import queue as jobs
from pages.widgets.page import PAGES

_READING_SECONDS = (4, 12)
# In the page, so that the wait for Playwright's own process is not counted.
_SWITCH = """name => new Promise(done => {
    const started = performance.now(), one = selector => document.querySelector(selector);
    let link = null;
    const timer = setInterval(() => {
        if (!link) {
            const links = [...document.querySelectorAll(".st-key-navigation a")];
            (link = links.find(one => one.innerText.trim() === name))?.click();
        }
        if (one(".st-key-current-page")?.innerText.trim() !== name) return;
        if (one(".stApp").dataset.testScriptState !== "notRunning") return;
        clearInterval(timer);
        done((performance.now() - started) / 1000);
    }, 15);
})"""


def switch_seconds(page: Page, name: str) -> float:
    """From the click until the new page's script has ended and its elements are in place."""
    return float(page.evaluate(_SWITCH, name))


def _explore(
    address: str, seed: int, ready: threading.Barrier, seconds: float
) -> tuple[list[tuple[str, float]], list[str]]:
    rng, times, faults, here = random.Random(seed), [], list[str](), "Overview"
    time.sleep(2 * seed)
    with chromium() as browser:
        page = browser.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(address)
        wait_for(page, page.locator(".scores"))
        settle(page)
        for here in [*PAGES][1:]:
            switch_seconds(page, here)
        with suppress(threading.BrokenBarrierError):
            ready.wait()
        begin = time.monotonic()
        while time.monotonic() < begin + seconds:
            time.sleep(rng.uniform(*_READING_SECONDS))
            faults += page.locator("[data-testid=stException], .notice.error").all_inner_texts()
            here = rng.choice([name for name in PAGES if name != here])
            times.append((here, switch_seconds(page, here)))
    return times, faults


def main(browsers: int = 10, seconds: float = 120) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TUMORBOARD_HOME"] = str(home := Path(scratch, "home"))
        for seed in range(30):
            import_case(
                find_cases(write_phantom(Path(scratch, f"case-{seed}"), make_phantom(seed=seed)))[0],
                "synthetic",
            )
        with dashboard(home) as (address, _), ThreadPoolExecutor(browsers) as pool:
            ready = threading.Barrier(browsers + 1, timeout=600)
            explorers = [pool.submit(_explore, address, seed, ready, seconds) for seed in range(browsers)]
            for one in explorers:
                one.add_done_callback(lambda _: ready.abort())  # so that none waits for one that has failed
            with suppress(threading.BrokenBarrierError):
                ready.wait()
            job = jobs.submit(BenchmarkTask(Selection("synthetic")))
            results = [one.result() for one in explorers]
            ran_throughout = job in [one.id for one in jobs.active_jobs()]
    changes = [change for some, _ in results for change in some]
    times = [taken for _, taken in changes]
    print(
        f"{len(times)} page changes: median {statistics.median(times):.2f} s, 95% within "
        f"{statistics.quantiles(times, n=20)[-1]:.2f} s. The benchmark ran throughout: {ran_throughout}. "
        f"Errors: {[fault for _, faults in results for fault in faults]}"
    )
    print(
        "Slowest:",
        *(f"{name} {taken:.1f} s;" for name, taken in sorted(changes, key=lambda one: -one[1])[:10]),
    )


if __name__ == "__main__":
    typer.run(main)
