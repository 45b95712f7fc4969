"""Diagnosis: studies that compare classifiers, and the saved classifiers' estimates for a case."""

import streamlit as st

from engine.workflows.jobs import queue as jobs
from engine.workflows.studies.jobs import StudyStored, StudyTask, TableEstimates
from pages.views.diagnosis.case import case_view
from pages.views.diagnosis.classifiers import classifiers_view
from pages.views.diagnosis.studies import STUDY_CHOICES, studies_view
from pages.views.diagnosis.study_form import study_form
from pages.widgets.job_progress import show_outcome, show_progress
from pages.widgets.page import addressed, lead, page

VIEWS = {
    "Studies": studies_view,
    "New study": study_form,
    "Diagnose a case": case_view,
    "Classifiers": classifiers_view,
}

with page("Diagnosis"):
    title = st.container()
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with st.container():
        job = show_outcome()
        if job and isinstance(job.outcome, StudyStored):
            st.query_params.from_dict({"study": job.outcome.study})
        elif job and isinstance(job.outcome, TableEstimates):
            st.query_params["applied"] = str(job.id)
        for job_id in jobs.active_tasks(StudyTask):
            show_progress(job_id)
    with controls:
        view = addressed(
            st.segmented_control,
            "View",
            list(VIEWS),
            "view",
            resets=STUDY_CHOICES,
            required=True,
            label_visibility="collapsed",
        )
    answer = VIEWS[view](controls)
    with title:
        lead(answer)
