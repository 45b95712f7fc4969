"""The frame of every screen, and the names that every screen imports."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from engine.errors import InputError
from engine.workflows.jobs.queue import ensure_workers
from pages.widgets.address import (
    PAGES,
    NotThereError,
    addressed,
    addressed_several,
    kept_choice,
    number_in_address,
)
from pages.widgets.job_list import job_list
from pages.widgets.login import offer_logout, require_login
from pages.widgets.names import names_switch
from pages.widgets.remembered import run_script, write_cookies
from pages.widgets.text import file_stem, heading, lead, notice, small_print

__all__ = [
    "PAGES",
    "addressed",
    "addressed_several",
    "file_stem",
    "heading",
    "kept_choice",
    "lead",
    "notice",
    "number_in_address",
    "page",
    "shown_errors",
    "small_print",
]

_STYLE = Path(__file__).with_name("page.css")
_HISTORY_SCRIPT = Path(__file__).with_name("history.js").read_text("utf-8")


@contextmanager
def page(title: str) -> Iterator[None]:
    """Every screen runs inside this: after a restart, a direct link runs it without `app.py`."""
    st.set_page_config(f"{title} - Tumorboard", layout="wide")
    st.html(_STYLE)
    require_login()
    run_script(_HISTORY_SCRIPT)
    try:
        _navigation(title)
    except (InputError, OSError) as error:  # such as a damaged database
        notice("error", str(error))
        st.stop()
    write_cookies()  # now, since the screen may take a while
    with shown_errors():
        yield
        # A moment later, so that a starting worker does not take a core from the browser's first drawing.
        threading.Timer(0.5, ensure_workers).start()
    write_cookies()


def _navigation(current: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        st.html(
            '<div class="brand">Tumorboard</div>'
            '<div class="disclaimer">For research use. Not a medical device.</div>',
            width="content",
        )
        for title, path in PAGES.items():
            with st.container(width="content", key="current-page" if title == current else None):
                st.page_link(path, label=title)
        st.space("stretch")
        names_switch()
        job_list()
        offer_logout()


@contextmanager
def shown_errors() -> Iterator[None]:
    try:
        yield
    except NotThereError as error:
        notice("error", str(error))
        st.button("Go on without it", key=f"without-{error.name}", on_click=error.remove_from_address)
    except (InputError, OSError) as error:
        notice("error", str(error))
