"""Charts and tables that can be taken away."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas  # noqa: F401 (Plotly fails if it meets pandas half imported by another thread)
import streamlit as st

from engine.reporting.figures import Figure
from engine.reporting.tables import to_csv
from pages.widgets.names import aliases
from pages.widgets.text import file_stem

Rows = Sequence[Mapping[str, Any]]


def chart(figure: Figure, name: str, **options: Any) -> Any:
    """`name` is its key and its file's name. The camera button saves it, as the page's `picture_format`."""
    saved = {
        "format": st.session_state.get("picture_format", "PNG").lower(),
        "filename": file_stem(name),
        "scale": 3,
    }
    config = {
        "displaylogo": False,
        "toImageButtonOptions": saved,
        "modeBarButtons": [["toImage", "zoom2d", "resetScale2d"]],
    }
    return st.plotly_chart(aliases().in_figure(figure), key=name, theme=None, config=config, **options)


def show_rows(rows: Rows, **options: Any) -> Any:
    """Draw `st.dataframe`, without hidden names."""
    return st.dataframe(aliases().in_rows(rows), hide_index=True, **options)


def download_rows(label: str, rows: Rows | Callable[[], Rows], name: str) -> None:
    """Rows that are slow to make can be given as a function, which runs on the click."""
    current_aliases = aliases()  # the click is answered outside the session

    def text() -> str:
        return to_csv(current_aliases.in_rows(rows() if callable(rows) else rows))

    st.download_button(
        label, text, f"{file_stem(name)}.csv", "text/csv", key=f"{name}.csv", on_click="ignore"
    )
