"""Present: one case after another, for a projector."""

from pathlib import Path

import streamlit as st

from engine.workflows.cases.store import StoredCase, list_cases
from engine.workflows.reports.store import stored_report
from pages.views.present.downloads import alias_of, offer_files
from pages.views.present.preparing import prepare
from pages.views.present.slide import choose_history, show_slide
from pages.views.present.steering import steer
from pages.widgets.case_choice import ask_for_a_case
from pages.widgets.page import page


def present(cases: list[StoredCase]) -> None:
    st.html(Path(__file__).with_name("views") / "present" / "present.css")
    bar = st.container(horizontal=True, vertical_alignment="center", gap="small", key="steering")
    with bar:
        agenda = steer(cases)
    outline = agenda.outline
    with st.container():
        prepare(outline)
    if not outline.file:
        return
    report = stored_report(outline, alias_of(outline.row))
    with bar:
        offer_files(report, agenda)
        history = choose_history(report)
    show_slide(outline, report, history)


with page("Present"):
    if stored_cases := list_cases():
        present(stored_cases)
    else:
        ask_for_a_case("There is no case to present yet.")
