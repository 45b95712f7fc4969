"""Correct: mend a mask with a few strokes, or draw one from nothing."""

from typing import Any

import streamlit as st

from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.store import Outline
from engine.workflows.segmentation import store as comparing
from pages.widgets.case_choice import ask_for_a_case, choose_case
from pages.widgets.case_labels import SYNTHETIC
from pages.widgets.page import PAGES, addressed, lead, notice, page, shown_errors, small_print
from pages.widgets.viewer.component import answer_strokes, viewer

NOTHING = "nothing"


@st.cache_resource(max_entries=4, show_spinner="Loading the scans")
def payload(identity: str, file: str | None, _case: StoredCase) -> bytes:
    return comparing.correction_payload(_case, file, identity)


@st.fragment
def draw(case: StoredCase, file: str | None) -> None:
    identity = f"{case.folder} {file}"
    drawn: dict[str, Any] = viewer(payload(identity, file, case))
    drawn = drawn if drawn.get("identity") == identity else {"round": 0, "strokes": []}
    messages, strokes = st.container(), drawn["strokes"]
    with st.container(horizontal=True, vertical_alignment="center"):
        saving = st.button("Save as a new mask", type="primary", disabled=not strokes)
        as_reference = st.checkbox("Also make it the reference")
        confirming = st.button(
            "Confirm this mask as it is", disabled=bool(strokes) or file in (None, case.confirmed_mask)
        )
        st.page_link(PAGES["Present"], label="Present this case", query_params={"case": str(case.id)})
    small_print(
        "A stroke spreads to like tissue within 35 mm, on the slices around "
        "it too. Saving keeps every mask that the "
        "case has, and counts as confirming the new one. Strokes that "
        "are not saved are lost on leaving this page."
    )
    with messages, shown_errors():
        if confirming:
            case_store.confirm_mask(case.id, file)
            st.rerun()
        if saving:
            name = jobs.wait_for(jobs.submit_correction(case.id, file, strokes, as_reference=as_reference))[
                "name"
            ]
            st.query_params["mask"], st.session_state["saved_as"] = name, name
            st.rerun()
        if drawn["round"]:
            answer_strokes(
                jobs.ask_for_scribble(case.id, file, strokes, {"identity": identity, "round": drawn["round"]})
            )
        elif st.session_state.get("readied") != identity:  # so that the first stroke need not wait
            st.session_state["readied"] = identity
            jobs.submit_scribble(case.id, file, [], None)


with page("Correct"):
    if not (cases := case_store.list_cases()):
        ask_for_a_case("There is no mask to correct yet.")
    else:
        title, controls = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
        with controls:
            case = choose_case(cases)
            outline = Outline.of(case)
            sources = [*dict.fromkeys([*[outline.source] * bool(outline.file), *outline.files]), NOTHING]
            file = outline.files.get(addressed(st.selectbox, "Start from", sources, "mask"))
        with title:
            saved = st.session_state.pop("saved_as", None)
            confirmed = file is not None and file == case.confirmed_mask
            lead(
                f"Saved as {saved}."
                if saved
                else "This mask is confirmed. Draw on it to correct it further."
                if confirmed
                else "Choose a tissue, and draw a stroke inside each place that is wrong."
            )
            if case.synthetic:
                notice("warning", SYNTHETIC)
        draw(case, file)
