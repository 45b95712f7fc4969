"""Cases: add a patient's scans, and find the ones added before."""

import streamlit as st

from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.cases.words import TITLES, UnknownWords, unknown_among
from engine.workflows.jobs import queue as jobs
from engine.workflows.uploads.jobs import CasesStored, ExampleTask, UploadTask
from pages.views.cases.case_list import case_list
from pages.views.cases.draft import LAST_JOB, current_draft, forget_last_job
from pages.views.cases.unknown_words import ask_for_meanings, offer_to_change_meanings
from pages.views.cases.upload import upload_form
from pages.widgets.job_progress import follow, followed_job, show_messages, show_progress
from pages.widgets.names import names_hidden
from pages.widgets.page import PAGES, lead, notice, page, shown_errors

OPENED_JOB = "opened-upload-job"


def show_last_job() -> None:
    """What went wrong stays in view while the user puts it right. What went well opens in Compare."""
    followed = followed_job()
    if followed:
        st.session_state[LAST_JOB] = followed.id
    job = followed or jobs.get_job(st.session_state.get(LAST_JOB, 0))
    if job is None or job.is_active:
        return
    outcome = job.outcome
    if followed and isinstance(outcome, CasesStored) and not outcome.problems:
        open_in_compare(job, outcome)
    show_messages(job)
    if not job.problems:
        forget_last_job()


def open_in_compare(job: jobs.Job, outcome: CasesStored) -> None:
    # Once only: the browser's Back button may return to the address with the job in it.
    if st.session_state.get(OPENED_JOB, 0) < job.id:
        st.session_state[OPENED_JOB] = job.id
        del st.session_state[LAST_JOB]
        address = {"case": str(outcome.case_ids[0]), "model": outcome.models, "job": str(job.id)}
        st.switch_page(PAGES["Compare"], query_params=address)


def unknown_words(cases: list[StoredCase]) -> list[UnknownWords]:
    """Return those of the stored cases, and of the cases in the form."""
    stored = [{column: getattr(case, column) for column in TITLES} for case in cases]
    draft = current_draft()
    waiting = [case.details for case in draft.plan.cases] if draft else []
    return unknown_among([*stored, *waiting])


def show_title(cases: list[StoredCase]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if cases:
            lead("Add a patient's scans, or open a stored case.")
        else:
            lead("Add a patient's scans to see the models segment them side by side.")
        if st.button("Open the synthetic example", disabled=bool(jobs.active_tasks(ExampleTask))):
            follow(jobs.submit(ExampleTask()))


with page("Cases"):
    # Before the jobs' ends are looked for, so that none can end unseen between the two.
    running = [*jobs.active_tasks(UploadTask), *jobs.active_tasks(ExampleTask)]
    stored_cases = case_store.list_cases()
    show_title(stored_cases)
    with st.container(gap="xsmall"):
        for job_id in running:
            show_progress(job_id)
        show_last_job()
    with st.container(), shown_errors():
        if names_hidden():
            notice("info", "Turn off Hide names to add scans: their files and folders may bear names.")
        else:
            upload_form()
    with st.container():
        ask_for_meanings(unknown_words(stored_cases))
    if stored_cases:
        case_list(stored_cases)
        offer_to_change_meanings()
    else:
        notice("info", "No scans at hand? Open the synthetic example: a generated brain with a tumour.")
