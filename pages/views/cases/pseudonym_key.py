"""The key from pseudonyms to patients. It is held for one browser tab only."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from engine.imaging.discovery.found import FoundCase
from engine.reporting.tables import to_csv
from engine.workflows.cases import store as case_store
from engine.workflows.cases.finding import key_rows
from pages.widgets.page import small_print

_SUBMITTED = "pseudonym-key"

_Key = dict[tuple[str, str], dict[str, Any]]
"""Rows, by cohort and case name."""


def keep_key(cases: Sequence[FoundCase], cohort: str) -> None:
    """Keep the rows of cases that are handed to a job, for as long as those cases are stored."""
    submitted: _Key = st.session_state.setdefault(_SUBMITTED, {})
    for case in cases:
        submitted.pop((cohort, case.name), None)
    submitted.update({(cohort, row["case"]): row for row in key_rows(cases)})


def offer_key(waiting: Sequence[FoundCase]) -> None:
    """The key is of the cases in the form, and of those that this tab has stored and nobody has deleted."""
    submitted: _Key = dict(st.session_state.get(_SUBMITTED, {}))

    def rows() -> list[dict[str, Any]]:
        all_rows = [*_still_stored(submitted), *key_rows(waiting)]
        return list({(row["case"], row["patient"]): row for row in all_rows}.values())

    if rows():
        # Made on the click, since another tab may have deleted a case.
        st.download_button(
            "Download the key to the pseudonyms",
            lambda: to_csv(rows()),
            "key.csv",
            "text/csv",
            on_click="ignore",
        )
        small_print("Tumorboard keeps no name, number or birth date from DICOM, and no copy of this key.")


def _still_stored(submitted: _Key) -> list[dict[str, Any]]:
    if not submitted:
        return []
    stored = {
        (cohort, case.name)
        for case in case_store.list_cases()
        for cohort in (case.cohort, *(case.former_cohorts or ()))
    }
    return [row for place, row in submitted.items() if place in stored]
