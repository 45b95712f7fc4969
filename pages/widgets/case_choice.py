"""The choice of what to work on."""

import streamlit as st

from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from pages.widgets.case_labels import SYNTHETIC, case_label
from pages.widgets.job_progress import show_outcome
from pages.widgets.page import PAGES, addressed, lead, notice, number_in_address


def choose_case(cases: list[StoredCase]) -> StoredCase:
    labels = {case.id: case_label(case) for case in cases}
    if number_in_address("case") is None:
        st.query_params["case"] = str(cases[0].id)
    case_id = int(st.query_params["case"])
    # The address decides, so that a link never shows another patient in place of the one it names.
    st.session_state["chosen_case"] = case_id if case_id in labels else None
    st.selectbox(
        "Case",
        list(labels),
        format_func=labels.__getitem__,
        key="chosen_case",
        on_change=lambda: st.query_params.from_dict({"case": st.session_state["chosen_case"]}),
        label_visibility="collapsed",
    )
    return case_store.get_case(case_id)


def choose_cases(cases: list[StoredCase]) -> list[StoredCase]:
    """One case, a cohort, or a split of one."""
    labels, groups = (
        {str(case.id): case_label(case) for case in cases},
        {str(case.id): [case] for case in cases},
    )
    for case in cases:
        for split in dict.fromkeys(("all", case.split or "all")):
            labels[key := f"{split} of {case.cohort}"] = f"Cohort {case.cohort}: {split}"
            groups.setdefault(key, []).append(case)
    if (linked := st.query_params.get("case")) and linked not in groups:
        notice("warning", "What the link names is not stored here. It may have been deleted.")
    first, *others = labels
    options = [
        first,
        *(key for key in others[len(cases) - 1 :] if len(groups[key]) > 1),
        *others[: len(cases) - 1],
    ]
    return groups[
        addressed(st.selectbox, "Case or cohort", options, "case", pinned=True, format_func=labels.get)
    ]


def ask_for_a_case(text: str) -> None:
    lead(text)
    link_to_cases()


def link_to_cases() -> None:
    st.page_link(
        PAGES["Cases"], label="Go to Cases to add a patient's scans, or to open the synthetic example"
    )


def show_notices(chosen: list[StoredCase]) -> None:
    with st.container():
        if any(case.synthetic for case in chosen):
            notice("warning", SYNTHETIC)
        show_outcome()
