"""Editing, moving and deleting the cases that are selected in the worklist."""

import datetime
from collections.abc import Sequence
from typing import Any

import streamlit as st

from engine.wording import counted, listed
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import SPLITS, StoredCase
from engine.workflows.cases.words import MEANINGS
from engine.workflows.deletion import delete_cases
from pages.widgets.case_labels import case_label
from pages.widgets.names import names_hidden
from pages.widgets.page import shown_errors, small_print

_EARLIEST = datetime.date(1900, 1, 1)
_LATEST = datetime.date(2200, 12, 31)  # de-identification may shift a date by a century or more
_NOT_STATED = "not stated"
_VARIOUS = "Various: left as they are"


@st.dialog("Delete for good?")
def confirm_deletion(cases: Sequence[StoredCase]) -> None:
    small_print(f"Tumorboard's copy of {_names(cases)} is removed, with all masks, corrections and scores.")
    if st.button("Delete for good", type="primary"):
        with shown_errors():
            delete_cases([case.id for case in cases])
            st.rerun()


@st.dialog("Move to a cohort")
def move_cases(cases: Sequence[StoredCase]) -> None:
    small_print(f"{_names(cases)}. Masks and scores move too.")
    cohort = st.selectbox(
        "To the cohort",
        case_store.list_cohorts(),
        index=None,
        accept_new_options=True,
        placeholder="Choose one, or type a new name",
    )
    if st.button("Move", type="primary", disabled=not cohort):
        with shown_errors():
            case_store.move_cases([case.id for case in cases], str(cohort).strip())
            st.rerun()


def edit_details(cases: Sequence[StoredCase]) -> None:
    # Set here and not as the widget's default, so that the date can be cleared.
    st.session_state["edited-date"] = _shared(cases, "scan_date")
    _edit_details(cases)


@st.dialog("Edit details")
def _edit_details(cases: Sequence[StoredCase]) -> None:
    small_print(f"{_names(cases)}. Scans of one patient in a cohort are compared by their dates.")
    changes: dict[str, Any] = {}
    if not names_hidden():
        patient = _shared(cases, "patient") or ""
        typed = st.text_input("Patient (a pseudonym)", patient, placeholder=_VARIOUS).strip()
        if typed != patient:
            changes["patient"] = typed
    dates = [case.scan_date for case in cases if case.scan_date]
    date = st.date_input(
        "Date of the scan",
        None,
        min_value=min([_EARLIEST, *dates]),
        max_value=max([_LATEST, *dates]),
        format="YYYY-MM-DD",
        key="edited-date",
    )
    if date != _shared(cases, "scan_date"):
        changes["scan_date"] = date
    changes |= _menu("Tumour type", cases, "tumour_type", MEANINGS["tumour_type"])
    changes |= _menu("Treatment", cases, "treatment_status", MEANINGS["treatment_status"])
    changes |= _menu("Split", cases, "split", [*SPLITS, _NOT_STATED])
    if st.button("Save", type="primary"):
        with shown_errors():
            case_store.edit_details([case.id for case in cases], **changes)
            st.rerun()


def _menu(label: str, cases: Sequence[StoredCase], column: str, choices: Sequence[str]) -> dict[str, Any]:
    """Return the change, if any. A table's word, such as 'glioblastoma', stays until another is chosen."""
    values = {getattr(case, column) or _NOT_STATED for case in cases}
    present = values.pop() if len(values) == 1 else _VARIOUS
    options = list(choices) if present in choices else [present, *choices]
    chosen = st.selectbox(label, options, options.index(present))
    if chosen == present:
        return {}
    return {column: None if chosen == _NOT_STATED else chosen}


def _shared(cases: Sequence[StoredCase], column: str) -> Any:
    """Return the value that all these cases have, or None."""
    values = {getattr(case, column) for case in cases}
    return values.pop() if len(values) == 1 else None


def _names(cases: Sequence[StoredCase]) -> str:
    labels = listed([case_label(case) for case in cases], 8)
    return labels if len(cases) == 1 else f"{counted(len(cases), 'case')} ({labels})"
