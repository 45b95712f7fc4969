"""Correct: mend a mask with a few strokes, or draw one from nothing."""

import base64
from pathlib import Path

import streamlit as st

from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.store import Outline
from engine.workflows.segmentation.correction_jobs import (
    CorrectionTask,
    SavedCorrection,
    ScribbledMask,
    ScribbleTask,
)
from engine.workflows.segmentation.store import correction_payload
from pages.widgets.case_choice import ask_for_a_case, choose_case
from pages.widgets.case_labels import SYNTHETIC
from pages.widgets.page import PAGES, addressed, lead, notice, page, shown_errors, small_print
from pages.widgets.viewer.component import answer_strokes, below_viewer, viewer

NOTHING = "nothing"


@st.cache_resource(max_entries=4, show_spinner="Loading the scans")
def payload(identity: str, file: str | None, _case: StoredCase) -> bytes:
    return correction_payload(_case, file, identity)


@st.fragment
def draw(case: StoredCase, file: str | None) -> None:
    identity = f"{case.folder} {case.scan_digest} {file}"
    drawn = viewer(payload(identity, file, case))
    is_drawn_on = drawn.get("identity") == identity
    strokes = drawn["strokes"] if is_drawn_on else []
    with below_viewer():
        messages = st.container()
        with st.container(horizontal=True, vertical_alignment="center"):
            saving = st.button("Save as a new mask", type="primary", disabled=not strokes)
            as_reference = st.checkbox("Also make it the reference")
            can_confirm = not strokes and file not in (None, case.confirmed_mask)
            confirming = st.button("Confirm this mask as it is", disabled=not can_confirm)
            st.page_link(PAGES["Present"], label="Present this case", query_params={"case": str(case.id)})
    small_print(
        "Spread reaches like tissue within 35 mm, on nearby slices too; Brush and Eraser change only "
        "what they cover. Saving keeps every mask that the case has, and confirms the new one. "
        "Strokes that are not saved are lost on leaving this page."
    )
    with messages, shown_errors():
        if confirming:
            case_store.confirm_mask(case.id, file)
            st.rerun()
        if saving:
            saved = jobs.run_now(CorrectionTask(case.id, file, strokes, as_reference), SavedCorrection)
            st.query_params["mask"] = saved.name
            st.session_state["saved_as"] = saved.name
            st.rerun()
        if is_drawn_on:
            header = {"identity": identity, "round": drawn["round"]}
            answer = jobs.run_now(ScribbleTask(case.id, file, strokes, header), ScribbledMask)
            answer_strokes(base64.b64decode(answer.payload))
        elif st.session_state.get("readied") != identity:  # so that the first stroke need not wait
            st.session_state["readied"] = identity
            jobs.submit(ScribbleTask(case.id, file, [], None))


def choose_start(case: StoredCase) -> str | None:
    """The file of the mask to draw on, or None to draw from nothing."""
    outline = Outline.of(case)
    sources = sorted(outline.files, key=lambda name: name != outline.source)
    return outline.files.get(addressed(st.selectbox, "Start from", [*sources, NOTHING], "mask"))


def headline(case: StoredCase, file: str | None) -> str:
    if saved := st.session_state.pop("saved_as", None):
        return f"Saved as {saved}."
    if file is not None and file == case.confirmed_mask:
        return "This mask is confirmed. Draw on it to correct it further."
    return "Choose a tissue, and draw inside each place that is wrong."


def correct(cases: list[StoredCase]) -> None:
    st.html(Path(__file__).with_name("views") / "correct" / "correct.css")
    title, case_choice, start_choice = st.columns([2, 1, 1], vertical_alignment="bottom")
    with case_choice:
        case = choose_case(cases)
    with start_choice:
        file = choose_start(case)
    with title:
        lead(headline(case, file))
    with st.container():
        if case.synthetic:
            notice("warning", SYNTHETIC)
    draw(case, file)


with page("Correct"):
    if stored_cases := case_store.list_cases():
        correct(stored_cases)
    else:
        ask_for_a_case("There is no mask to correct yet.")
