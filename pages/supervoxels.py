"""Supervoxels: six algorithms side by side, their settings, and the graph that they make."""

import streamlit as st

from engine.graphs.methods import DEFAULT_K, METHODS
from engine.reporting.supervoxel_tables import PAPER_DICE_BY_K
from engine.workflows import library
from engine.workflows.library import StoredCase
from pages.widgets.case_list import SYNTHETIC, case_label
from pages.widgets.job_progress import show_outcome
from pages.widgets.lab_views import VIEWS, Lab
from pages.widgets.page import PAGES, addressed, addressed_several, lead, notice, page

K_HELP = "Seeds over a whole BraTS volume, as in the paper. About a sixth of them fall in the brain."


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


with page("Supervoxels"):
    if not (stored_cases := library.list_cases()):
        lead("There is no scan to cut into supervoxels yet.")
        st.page_link(
            PAGES["Cases"], label="Go to Cases to add a patient's scans, or to open the synthetic example"
        )
    else:
        title = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            chosen = choose_cases(stored_cases)
            counts = list(map(str, dict.fromkeys([DEFAULT_K, *PAPER_DICE_BY_K])))
            k = addressed(
                st.selectbox, "K", counts, "k", format_func=lambda k: f"{int(k):,}", help=K_HELP, width=130
            )
            with st.popover("Algorithms"), st.container(width=480):
                methods = addressed_several(
                    "Algorithms", list(METHODS), "method", list(METHODS), format_func=METHODS.get
                )
            view = addressed(
                st.segmented_control, "View", list(VIEWS), "view", required=True, label_visibility="collapsed"
            )
        with st.container():
            if any(case.synthetic for case in chosen):
                notice("warning", SYNTHETIC)
            show_outcome()
        answer = VIEWS[view](Lab(chosen, methods, int(k)))
        with title:
            lead(answer)
