"""Supervoxels: algorithms side by side, their settings, and the graph that they make."""

import streamlit as st

from engine.graphs.methods import DEFAULT_K, METHODS
from engine.reporting.supervoxels.tables import PAPER_DICE_BY_K
from engine.workflows.cases import store as case_store
from pages.views.supervoxels.lab import VIEWS, Lab
from pages.widgets.case_choice import ask_for_a_case, choose_cases, show_notices
from pages.widgets.page import addressed, addressed_several, lead, page

K_HELP = "Seeds over a whole BraTS volume, as in the paper. About a sixth of them fall in the brain."


with page("Supervoxels"):
    stored_cases = case_store.list_cases()
    if not stored_cases:
        ask_for_a_case("There is no scan to cut into supervoxels yet.")
    else:
        title = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            chosen = choose_cases(stored_cases, resets=("colour",))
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
        show_notices(chosen)
        answer = VIEWS[view](Lab(chosen, methods, int(k)))
        with title:
            lead(answer)
