"""The choice of what to work on."""

from collections.abc import Sequence

import streamlit as st

from engine.workflows.cases.store import StoredCase
from pages.widgets.case_labels import SYNTHETIC, case_label
from pages.widgets.job_progress import show_outcome
from pages.widgets.page import PAGES, addressed, lead, notice


def choose_case(cases: list[StoredCase], resets: Sequence[str] = ("mask", "model", "job")) -> StoredCase:
    by_id = {str(case.id): case for case in cases}
    labels = {key: case_label(case) for key, case in by_id.items()}
    chosen = addressed(
        st.selectbox,
        "Case",
        list(labels),
        "case",
        pinned=True,
        resets=resets,
        format_func=labels.get,
        label_visibility="collapsed",
    )
    return by_id[chosen]


def choose_cases(cases: list[StoredCase], resets: Sequence[str] = ()) -> list[StoredCase]:
    """Return one case, a cohort, or a split of one."""
    singles = {str(case.id): [case] for case in cases}
    labels = {str(case.id): case_label(case) for case in cases}
    groups: dict[str, list[StoredCase]] = {}
    for case in cases:
        for split in dict.fromkeys(("all", case.split or "all")):
            key = f"{split} of {case.cohort}"
            labels[key] = f"Cohort {case.cohort}: {split}"
            groups.setdefault(key, []).append(case)
    linked = st.query_params.get("case")
    offered_groups = [key for key, group in groups.items() if len(group) > 1 or key == linked]
    first, *others = singles
    options = [first, *offered_groups, *others]
    chosen = addressed(
        st.selectbox, "Case or cohort", options, "case", pinned=True, resets=resets, format_func=labels.get
    )
    return (singles | groups)[chosen]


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
