"""The frame of every screen, and text that stays text."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from engine.errors import InputError
from engine.workflows.jobs.queue import ensure_workers
from pages.widgets.login import offer_logout, require_login

PAGES = {
    name: f"pages/{name.lower()}.py"
    for name in (
        "Overview",
        "Cases",
        "Compare",
        "Correct",
        "Present",
        "Benchmark",
        "Supervoxels",
        "Features",
        "Diagnosis",
        "Models",
    )
}
_STYLE = Path(__file__).with_name("page.css")


@contextmanager
def page(title: str) -> Iterator[None]:
    """Every screen runs inside this: after a restart, a direct link runs it without `app.py`."""
    st.set_page_config(f"{title} - Tumorboard", layout="wide")
    st.html(_STYLE)
    require_login()
    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        st.html('<span class="brand">Tumorboard</span>', width="content")
        for name, path in PAGES.items():
            with st.container(width="content", key="current-page" if name == title else None):
                st.page_link(path, label=name)
        st.html('<div class="disclaimer">For research use. Not a medical device.</div>')
        offer_logout()
    with shown_errors():
        yield
        # A moment later, so that a starting worker does not take a core from the browser's first drawing.
        threading.Timer(0.5, ensure_workers).start()


@contextmanager
def shown_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        notice("error", str(error))


# Streamlit's own text elements read Markdown, in which a case's name could be a link or a picture.
def lead(text: str) -> None:
    st.html(f'<h1 class="lead">{escape(text)}</h1>')


def heading(text: str) -> None:
    st.html(f'<h2 class="heading">{escape(text)}</h2>')


def small_print(text: str) -> None:
    st.html(f'<p class="small-print">{escape(text)}</p>')


def notice(kind: Literal["info", "warning", "error"], text: str) -> None:
    role = "alert" if kind == "error" else "note"
    st.html(f'<div class="notice {kind}" role="{role}">{escape(text)}</div>')


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name)


def addressed(
    widget: Callable[..., Any],
    label: str,
    options: Sequence[str],
    name: str,
    *,
    pinned: bool = False,
    **more: Any,
) -> str:
    """A choice of one option, the first by default, that is kept in the address under `name`.

    `pinned` writes the default there too, for options whose first may change.
    """
    key, linked = f"address-{name}", st.query_params.get(name)
    st.session_state[key] = linked if linked in options else options[0]
    if pinned and linked != st.session_state[key]:
        st.query_params[name] = st.session_state[key]
    return str(
        widget(
            label,
            options,
            key=key,
            on_change=lambda: st.query_params.update({name: st.session_state[key]}),
            **more,
        )
    )


def addressed_several(
    label: str, options: Sequence[str], name: str, default: Sequence[str], **more: Any
) -> list[str]:
    """A choice of some options that is kept in the address. With none chosen, it is `default`."""
    key, linked = f"address-several-{name}", [one for one in st.query_params.get_all(name) if one in options]
    st.session_state[key] = list(dict.fromkeys(linked or default))
    return st.multiselect(
        label,
        options,
        key=key,
        on_change=lambda: st.query_params.update({name: st.session_state[key]}),
        **more,
    )


def number_in_address(name: str) -> int | None:
    value = st.query_params.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else None
