"""The stored cases, to open or delete."""

import datetime
from collections.abc import Sequence

import streamlit as st

from engine.imaging.naming import ROLE_TITLES, SEQUENCES
from engine.reporting.case.report import is_post_operative
from engine.reporting.tables import to_csv
from engine.workflows.cases import store as case_store
from pages.widgets.case_labels import case_label, open_case
from pages.widgets.page import shown_errors, small_print


def case_list(cases: Sequence[case_store.StoredCase]) -> None:
    models_run = case_store.models_run()
    first_of = {case.scan_group: case for case in sorted(cases, key=lambda case: -case.id) if case.scan_group}
    repeats = {
        case.id: case_label(first)
        for case in cases
        if (first := first_of.get(case.scan_group or "", case)) is not case
    }
    rows = [
        {
            "Case": case.name,
            "Cohort": case.cohort,
            "Data": "Synthetic" if case.synthetic else "Patient",
            "Split": case.split or "",
            "Sequences": ", ".join(ROLE_TITLES[name] for name in SEQUENCES if name in case.files),
            "Reference mask": "Yes" if case.reference_digest else "No",
            "Segmented by": ", ".join(models_run.get(case.id, [])),
            **({"Same scans as": repeats.get(case.id, "")} if repeats else {}),
            "Added (UTC)": f"{case.created:%Y-%m-%d %H:%M}",
        }
        for case in cases
    ]
    # A selection is a row number, so it must not outlive the list that it was made in.
    key = f"cases-{hash(tuple(case.id for case in cases))}"
    table = st.dataframe(
        rows, key=key, on_select="rerun", selection_mode="single-row-required", hide_index=True
    )
    chosen = cases[next(iter(table["selection"]["rows"]), 0)]
    with st.container(horizontal=True):
        if st.button("Open in Compare"):
            open_case(chosen.id)
        if st.button("Edit details"):
            _edit_details(chosen)
        if st.button("Delete"):
            _confirm_deletion(chosen)
        st.download_button("Download list", to_csv(rows), "cases.csv", "text/csv", on_click="ignore")


@st.dialog("Delete this case?")
def _confirm_deletion(case: case_store.StoredCase) -> None:
    small_print(
        f"Tumorboard's copy of {case.name} ({case.cohort}) is removed for good, with its masks and scores."
    )
    if st.button("Delete for good", type="primary"):
        case_store.delete_case(case.id)
        st.rerun()


@st.dialog("Details of this case")
def _edit_details(case: case_store.StoredCase) -> None:
    small_print(f"{case.name}. Scans of one patient in a cohort are compared by their dates.")
    patient = st.text_input("Patient (a pseudonym)", case.patient).strip()
    date = st.date_input(
        "Date of the scan", case.scan_date, min_value=datetime.date(1980, 1, 1), format="YYYY-MM-DD"
    )
    kind = st.text_input("Tumour type", case.tumour_type or "", placeholder="glioma, metastasis").strip()
    was_treated = is_post_operative(case.treatment_status)
    treated = st.checkbox("After surgery or other treatment", was_treated)
    status = (
        (case.treatment_status or "")
        if treated == was_treated
        else "post-operative"
        if treated
        else "untreated"
    )
    if st.button("Save", type="primary"):
        with shown_errors():
            case_store.set_details(case, patient, date, kind, status)
            st.rerun()
