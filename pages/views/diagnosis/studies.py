"""One study: its choice, its exports, and saving or deleting it."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.classifiers.records import Study
from engine.reporting.studies.tables import study_headline, study_notes
from engine.workflows.diagnosis.saved_classifiers import require_free_classifier_name, savable
from engine.workflows.jobs import queue as jobs
from engine.workflows.studies import store as studies
from engine.workflows.studies.forgetting import without_names
from engine.workflows.studies.jobs import SaveClassifierTask
from pages.views.diagnosis.study_parts import PARTS
from pages.widgets.job_progress import follow, show_progress
from pages.widgets.names import names_hidden
from pages.widgets.page import addressed, notice, shown_errors

_WITHIN_A_PART = ("pipeline", "curve", "class", "feature", "patient")
STUDY_CHOICES = ("patients", *_WITHIN_A_PART)
"""The parts of the address that belong to one study."""
_CROSS_VALIDATED = "Cross-validation"
_TEST_SPLIT = "Test split"


@st.cache_resource(max_entries=8, show_spinner=False)
def _decoded(record: bytes) -> Study:
    """Cached by content, since deleting a case changes a stored study."""
    return studies.decode_study(record)


def studies_view(controls: DeltaGenerator) -> str:
    titles = studies.list_studies()
    if not titles:
        return "There is no study yet. Start one under New study."
    if names_hidden():  # a title may hold the name of a file
        titles = {key: studies.SHIPPED_TITLES.get(key, f"Study {key}") for key in titles}
    with controls:
        key = addressed(
            st.selectbox,
            "Study",
            list(titles),
            "study",
            pinned=True,
            resets=STUDY_CHOICES,
            format_func=titles.get,
            label_visibility="collapsed",
        )
    study = _decoded(studies.study_record(key))
    if names_hidden():
        study = without_names(study)
    controls.download_button("As PDF", partial(studies.as_pdf, study), "study.pdf", on_click="ignore")
    controls.download_button("As HTML", partial(studies.as_html, study), "study.html", on_click="ignore")
    notes = study_notes(study)
    if notes:
        notice("info", " ".join(notes))
    choice = partial(
        addressed, st.segmented_control, resets=_WITHIN_A_PART, required=True, label_visibility="collapsed"
    )
    shown = study
    with st.container(horizontal=True):
        part = choice("Part", list(PARTS), "part")
        if (
            study.held_out
            and study.held_out.results
            and choice("Patients", [_CROSS_VALIDATED, _TEST_SPLIT], "patients") == _TEST_SPLIT
        ):
            shown = study.held_out
    with shown_errors():
        PARTS[part](shown)
    if key not in studies.SHIPPED_TITLES:
        _save_or_delete(key, study)
    return study_headline(shown)


def _save_or_delete(key: str, study: Study) -> None:
    for job_id in jobs.active_tasks(SaveClassifierTask):
        show_progress(job_id)
    pipelines = list(savable(study))
    with st.container(horizontal=True):
        if pipelines:
            with st.popover("Save a classifier"), st.form("save-classifier", border=False, width=420):
                pipeline = st.selectbox("Pipeline to save", pipelines)
                name = st.text_input("Name").strip()
                if st.form_submit_button("Save"):
                    with shown_errors():
                        require_free_classifier_name(name)
                        follow(jobs.submit(SaveClassifierTask(key, pipeline, name)))
        with st.popover("Delete this study"):
            if st.button("Delete for good"):
                studies.delete_study(key)
                st.query_params.clear()
                st.rerun()
