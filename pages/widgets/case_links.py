"""Charts and tables in which a click opens the case in Compare."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from engine.reporting.figures import Figure
from engine.workflows.benchmark.shipped_results import case_with_scans
from pages.widgets.case_labels import open_case
from pages.widgets.charts import chart, show_rows
from pages.widgets.page import small_print

_CLICKED = "clicked_case"


def linked_chart(figure: Figure, name: str) -> None:
    """For figures whose points carry a case's id and models' names."""

    def remember() -> None:
        for point in st.session_state[name]["selection"]["points"][:1]:
            if "customdata" in point:
                case_id, *models = point["customdata"].split()
                st.session_state[_CLICKED] = int(case_id), models

    chart(figure, name, on_select=remember, selection_mode="points")


def linked_table(
    rows: Sequence[Mapping[str, Any]], targets: Sequence[tuple[int, Sequence[str]]], key: str, **options: Any
) -> None:
    """`targets` has each row's case id and models."""

    def remember() -> None:
        for row, _ in st.session_state[key]["selection"]["cells"]:
            st.session_state[_CLICKED] = targets[row]

    show_rows(rows, key=key, on_select=remember, selection_mode="single-cell", **options)


def open_clicked_case(compared: Sequence[str] = ()) -> None:
    """Call this before drawing. Up to three models are shown: those clicked, then the others."""
    if clicked := st.session_state.pop(_CLICKED, None):
        case_id, models = clicked
        if row := case_with_scans(case_id):
            open_case(row.id, list(dict.fromkeys([*models, *compared]))[:3])
        _explain_absence()


@st.dialog("The scan is not on this machine")
def _explain_absence() -> None:
    small_print(
        "Tumorboard comes with this patient's scores, but may not pass on the scans, which belong to "
        "the BraTS challenges. Add them on the Cases page, under any name, and this click will open them."
    )
