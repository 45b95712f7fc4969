"""The worklist: the stored cases, to search, select and act on."""

from collections.abc import Sequence

import streamlit as st

from engine.imaging.naming import ROLE_TITLES, SEQUENCES
from engine.wording import counted, listed
from engine.workflows.cases import store as case_store
from engine.workflows.cases.details import shown_attributes
from engine.workflows.cases.store import StoredCase
from pages.views.cases.case_dialogs import confirm_deletion, edit_details, move_cases
from pages.widgets.case_labels import case_label, open_case
from pages.widgets.charts import download_rows
from pages.widgets.names import case_name, names_hidden, patient_name
from pages.widgets.page import PAGES, heading, notice, small_print

Row = dict[str, str]
_ALWAYS_SHOWN = ("Case", "Cohort", "Patient", "Date", "Tumour type", "Treatment")
_MOST_DAMAGE_NOTICES = 3


def case_list(cases: Sequence[StoredCase]) -> None:
    rows = _rows(cases)
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(f"Stored cases ({len(cases):,})")
        # What was typed while names were shown may be a name.
        search = st.text_input(
            "Search the cases",
            placeholder="Search by any detail",
            label_visibility="collapsed",
            key=f"case-search-{names_hidden()}",
            persist_state="session",
            width=420,
        )
    with st.container():
        for case in [case for case in cases if case.damage][:_MOST_DAMAGE_NOTICES]:
            notice("warning", str(case.damage))
    found = [case for case in cases if _matches(rows[case.id], search)]
    if not found:
        small_print("No case has all of these words.")
        return
    found_rows = [rows[case.id] for case in found]
    # A selection is row numbers, so it must not outlive the list that it was made in.
    key = f"worklist-{hash(tuple(case.id for case in found))}"
    table = st.dataframe(found_rows, key=key, on_select="rerun", selection_mode="multi-row", hide_index=True)
    selected = found if len(found) == 1 else [found[row] for row in table["selection"]["rows"]]
    if selected:
        small_print(f"Selected: {listed([case_label(case) for case in selected], 6)}.")
    else:
        small_print(f"{counted(len(found), 'case')} listed. Tick some at the left, or all in the header.")
    with st.container(horizontal=True):
        _actions(selected)
        download_rows("Download list", found_rows, "cases")


def _actions(selected: Sequence[StoredCase]) -> None:
    if st.button("Open in Compare", disabled=len(selected) != 1):
        open_case(selected[0].id)
    if st.button("Present", disabled=not selected):
        ids = [str(case.id) for case in selected]
        st.switch_page(PAGES["Present"], query_params={"case": ids[0], "list": ids})
    if st.button("Edit details", disabled=not selected):
        edit_details(selected)
    if st.button("Move to a cohort", disabled=not selected):
        move_cases(selected)
    if st.button("Delete", disabled=not selected):
        confirm_deletion(selected)


def _matches(row: Row, search: str) -> bool:
    text = " ".join(row.values()).casefold()
    return all(word in text for word in search.casefold().split())


def _rows(cases: Sequence[StoredCase]) -> dict[int, Row]:
    """Return a row for each case's id, without the columns that are empty in all."""
    models_run = case_store.models_run()
    first_with_scans: dict[str, StoredCase] = {}
    rows = {}
    for case in sorted(cases, key=lambda case: case.id):
        first = first_with_scans.setdefault(case.scan_group, case) if case.scan_group else case
        row = _own_columns(case) | {
            "Segmented by": ", ".join(models_run.get(case.id, [])),
            "Same scans as": "" if first is case else case_label(first),
            "Added (UTC)": f"{case.created:%Y-%m-%d %H:%M}",
        }
        if not names_hidden():  # a table's column may hold anything, such as a hospital number
            for column, cell in shown_attributes(case).items():
                row[f"{column} (table)" if column in row else column] = "" if cell is None else str(cell)
        rows[case.id] = row
    all_columns = dict.fromkeys(column for row in rows.values() for column in row)
    filled = {column for row in rows.values() for column, cell in row.items() if cell}
    columns = [column for column in all_columns if column in filled or column in _ALWAYS_SHOWN]
    return {case_id: {column: row.get(column, "") for column in columns} for case_id, row in rows.items()}


def _own_columns(case: StoredCase) -> Row:
    return {
        "Case": case_name(case),
        "Cohort": case.cohort,
        "State": "Damaged" if case.damage else "",
        "Data": "Synthetic" if case.synthetic else "",
        "Patient": patient_name(case),
        "Date": case.scan_date.isoformat() if case.scan_date else "",
        "Tumour type": case.tumour_type or "",
        "Treatment": case.treatment_status or "",
        "Split": case.split or "",
        "Sequences": ", ".join(ROLE_TITLES[name] for name in SEQUENCES if name in case.files),
        "Reference": "Yes" if case.reference_digest else "No",
    }
