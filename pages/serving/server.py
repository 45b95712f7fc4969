"""Serves the dashboard behind its gate, and sees that waiting jobs have workers."""

import contextlib
import hmac
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import streamlit as st
from starlette.middleware import Middleware

from engine.errors import InputError
from engine.workflows.home.access import Access, is_loopback
from engine.workflows.home.secret import home_secret
from pages.serving.gate import Gate
from pages.serving.login_methods import login_method

_SCRIPT = Path(__file__).parents[2] / "app.py"
_WATCH_SECONDS = 2


def serve(address: str, port: int | None) -> None:
    access = Access.current()
    access.require_safe(address)
    secret = hmac.digest(home_secret(), b"logins", "sha256") if access.needs_login else b"unused"
    auth: Any = access.oidc | {"redirect_uri": f"{access.url}/oauth2callback", "cookie_secret": secret.hex()}
    own_name = "localhost" if address in ("0.0.0.0", "::") else address
    config: dict[str, Any] = {
        "server.address": address,
        # Without a name for itself, Streamlit would ask a service on the internet for one.
        "browser.serverAddress": urlsplit(access.url).hostname or own_name,
        "server.allowedHosts": [],  # the gate checks them, for every kind of request
        "logger.hideWelcomeMessage": True,
    }
    if port:
        config["server.port"] = port
    sys.argv = [str(_SCRIPT)]  # Streamlit looks for the theme beside it
    app = st.App(
        _SCRIPT,
        secrets={"auth": auth} if access.oidc else None,
        middleware=[Middleware(Gate, access, login_method(access, secret))],
    )
    threading.Thread(target=_attend, args=(address, access.url), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        app.run(config=config)


def _wait_for_port() -> int:
    while True:
        for connection in psutil.Process().net_connections():
            if connection.status == psutil.CONN_LISTEN:
                return int(connection.laddr.port)
        time.sleep(0.05)


def _attend(address: str, url: str) -> None:
    port = _wait_for_port()
    host = f"[{address}]" if ":" in address else address
    url = url or f"http://{host}:{port}"
    print(f"Tumorboard is at {url}. Ctrl-C stops it.", flush=True)
    if is_loopback(address) and not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    from engine.workflows.benchmark.cohort import benchmark_cohorts
    from engine.workflows.jobs import queue as jobs

    # The server is idle while the browser loads its front end, so the first page's work is done then.
    with contextlib.suppress(InputError, OSError):  # the page will meet it too, and show it
        benchmark_cohorts()
    while True:
        with contextlib.suppress(InputError, OSError):
            if jobs.active_jobs():
                jobs.ensure_workers()
        time.sleep(_WATCH_SECONDS)
