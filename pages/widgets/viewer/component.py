"""Linked panes of one scan, drawn in the browser. Only a stroke on them reruns the page."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components.v2 import component
from streamlit.components.v2.types import ComponentRenderer
from streamlit.delta_generator import DeltaGenerator

_HERE = Path(__file__).parent
# Streamlit takes a component's script as one text, which can import nothing. So these share one scope.
_SCRIPTS = (
    "canvas",
    "geometry",
    "payload",
    "overlays",
    "marks",
    "solid",
    "brush",
    "picture",
    "controls",
    "pointer",
    "viewer",
)
_MESSENGER = """export default ({ data }) => {
  window.dispatchEvent(new CustomEvent("tumorboard-mask", { detail: data }));
};"""


def viewer(payload: bytes) -> dict[str, Any]:
    """Show what `engine.reporting.viewer_payload` made. The browser caches a payload that is unchanged.

    Gives the `strokes` drawn so far, their `round`, and the `identity` of the payload that they are on.
    """
    state = _viewer_component()(data=payload, key="viewer", on_strokes_change=lambda: None)
    return state.get("strokes") or {}


def below_viewer() -> DeltaGenerator:
    """A container that stays on the screen: the panes take the height that is left above it."""
    return st.container(key="below-viewer")


def answer_strokes(mask_payload: bytes) -> None:
    """Send the mask apart from the viewer, so that the scans are not sent again."""
    _messenger_component()(data=mask_payload, key="viewer-mask")


@st.cache_resource(show_spinner=False)
def _viewer_component() -> ComponentRenderer:
    script = "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    return component("tumorboard_viewer", html=_read("viewer.html"), css=_read("viewer.css"), js=script)


@st.cache_resource(show_spinner=False)
def _messenger_component() -> ComponentRenderer:
    return component("tumorboard_mask", js=_MESSENGER)


def _read(name: str) -> str:
    return (_HERE / name).read_text("utf-8")
