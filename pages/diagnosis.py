"""Diagnosis: studies that compare classifiers, and the saved classifiers' estimates for a case."""

import streamlit as st

from engine.workflows.jobs import queue as jobs
from pages.views.diagnosis.case import case_view
from pages.views.diagnosis.estimates import classifiers_view
from pages.views.diagnosis.studies import studies_view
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
    title, controls = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with st.container():
        if (job := show_outcome()) and "study" in job.result:
            st.query_params.from_dict({"study": job.result["study"]})
        elif job and "rows" in job.result:
            st.query_params["applied"] = str(job.id)
        for running in (one for one in jobs.active_jobs() if one.kind == "study"):
            show_progress(running.id)
    with controls:
        view = addressed(
            st.segmented_control, "View", list(VIEWS), "view", required=True, label_visibility="collapsed"
        )
    answer = VIEWS[view](controls)
    with title:
        lead(answer)
