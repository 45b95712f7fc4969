"""Cases: add a patient's scans, and find the ones added before."""

import streamlit as st

from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from pages.views.cases.case_list import case_list
from pages.views.cases.upload import clear_upload_form, upload_form
from pages.widgets.case_labels import open_case
from pages.widgets.job_progress import follow, followed_job, problems_of, show_progress
from pages.widgets.page import heading, lead, notice, page, shown_errors

with page("Cases"):
    job = followed_job()
    problems = problems_of(job) if job else []
    if job and not jobs.is_active(job):
        del st.query_params["job"]
        # Once only: the browser's Back button returns to the address with the job in it.
        if job.status == "done" and not problems and st.session_state.get("opened_job", 0) < job.id:
            st.session_state["opened_job"] = job.id
            clear_upload_form()
            open_case(job.result["case_ids"][0], job.result["models"])
    busy = bool(job and jobs.is_active(job))

    cases = case_store.list_cases()
    with st.container(horizontal=True, vertical_alignment="center"):
        lead(
            "Add a patient's scans, or open a stored case."
            if cases
            else "Add a patient's scans to see the models segment them side by side."
        )
        if st.button("Open the synthetic example", disabled=busy):
            follow(jobs.submit_example())
    with st.container(), shown_errors():
        upload_form(busy=busy)
    with st.container():
        for problem in problems:
            notice("error", problem)
        others = [one for one in jobs.active_jobs() if one.lane != jobs.TRAINING]
        for running in [job] if job and busy else others:
            show_progress(running.id)

    if cases:
        heading(f"Stored cases ({len(cases):,})")
        case_list(cases)
    else:
        notice(
            "info",
            "No scans at hand? Open the synthetic example: a generated brain with a tumour.",
        )
