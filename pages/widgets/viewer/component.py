"""Linked panes of one scan, drawn in the browser. Only a stroke on them reruns the page."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components.v2 import component
from streamlit.components.v2.types import ComponentRenderer

_HERE = Path(__file__).parent
_HTML, _CSS = ((_HERE / f"viewer.{kind}").read_text("utf-8") for kind in ("html", "css"))
_SCRIPT = "\n".join((_HERE / f"viewer{part}.js").read_text("utf-8") for part in ("_solid", "_brush", ""))
_MESSENGER = (
    "export default ({ data }) => { window.dispatchEvent(new "
    'CustomEvent("tumorboard-mask", { detail: data })); };'
)


def viewer(payload: bytes) -> dict[str, Any]:
    """Show what `engine.reporting.viewer_payload` made. The browser caches a payload that is unchanged.

    Gives the `strokes` drawn so far, their `round`, and the `identity` of the payload that they are on.
    """
    return _components()[0](data=payload, key="viewer", on_strokes_change=lambda: None).get("strokes") or {}


def answer_strokes(mask_payload: bytes) -> None:
    """Apart from the viewer, so that the scans are not sent again."""
    _components()[1](data=mask_payload, key="viewer-mask")


@st.cache_resource(show_spinner=False)
def _components() -> tuple[ComponentRenderer, ComponentRenderer]:
    return component("tumorboard_viewer", html=_HTML, css=_CSS, js=_SCRIPT), component(
        "tumorboard_mask", js=_MESSENGER
    )
