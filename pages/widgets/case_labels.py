"""How pages name a case, and link to it."""

from collections.abc import Sequence

import streamlit as st

from engine.workflows.cases import store as case_store
from pages.widgets.address import PAGES
from pages.widgets.names import case_name

SYNTHETIC = (
    "Synthetic case: a generated phantom, not a patient. Its scores say nothing about accuracy on real scans."
)


def case_label(case: case_store.StoredCase) -> str:
    return f"{case_name(case)} ({'synthetic' if case.synthetic else case.cohort})"


def open_case(case_id: int, models: Sequence[str] = ()) -> None:
    st.switch_page(PAGES["Compare"], query_params={"case": str(case_id), "model": models})
