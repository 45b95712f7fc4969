"""Linked panes of one scan, drawn in the browser: nothing that a user does in them reruns the page."""

from pathlib import Path

import streamlit as st
from streamlit.components.v2 import component
from streamlit.components.v2.types import ComponentRenderer

_HERE = Path(__file__).parent
_HTML, _CSS, _SCRIPT = ((_HERE / f"viewer.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))


def viewer(payload: bytes) -> None:
    """Show what `engine.reporting.viewer_payload` made. The browser caches a payload that is unchanged."""
    _component()(data=payload, key="viewer")


@st.cache_resource(show_spinner=False)
def _component() -> ComponentRenderer:
    return component("tumorboard_viewer", html=_HTML, css=_CSS, js=_SCRIPT)
