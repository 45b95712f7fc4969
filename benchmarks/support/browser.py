"""Starts the real dashboard and drives it in Chromium, for the benchmarks and the browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

LONG_WAIT_MS = 180_000  # a first run compiles the kernels


def chromium_path() -> str | None:
    names = (os.environ.get("TUMORBOARD_BROWSER", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=["--disable-gpu"])


@contextmanager
def dashboard(
    home: Path, port: int | None = None, program: Path | None = None
) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """The address and the process of `tumorboard`, once it listens."""
    port = port or free_port()
    command = program or shutil.which("tumorboard", path=Path(sys.executable).parent) or "tumorboard"
    environment = {**os.environ, "TUMORBOARD_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    server = subprocess.Popen(
        [command, "--port", str(port)], cwd=home.parent, env=environment, stdout=subprocess.DEVNULL
    )
    try:
        deadline = time.monotonic() + 60
        while not _listens(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The dashboard did not start.")
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}", server
    finally:
        server.terminate()
        server.wait(30)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(page: Page, locator: Locator) -> None:
    """Playwright's own waiting backs off to half a second, which would be counted in a timing."""
    deadline = time.monotonic() + LONG_WAIT_MS / 1000
    while not locator.is_visible():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{locator} did not appear. The page says: {page.inner_text('body')}")
        page.wait_for_timeout(50)


def drop_files(page: Page, files: Iterable[Path]) -> None:
    paths = sorted(files)
    page.locator("input[type=file]").set_input_files(paths)
    wait_for(page, page.get_by_role("combobox", name=f"File {len(paths)} is"))


def wait_for_panes(page: Page, count: int) -> None:
    wait_for(page, page.locator(".viewer[aria-busy=false] canvas").nth(count - 1))


def settle(page: Page) -> None:
    wait_for(page, page.locator(".stApp[data-test-script-state=notRunning]"))
