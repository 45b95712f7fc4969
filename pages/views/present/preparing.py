"""Has the masks and the estimate made that a report still lacks."""

import streamlit as st

from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.jobs import PresentationTask
from engine.workflows.reports.store import Outline
from pages.widgets.job_progress import problems_of, show_progress
from pages.widgets.page import notice


def task_for(outline: Outline) -> PresentationTask:
    return PresentationTask(outline.row.id, outline.source, outline.baseline)


def running_job(outline: Outline) -> int | None:
    tasks = jobs.active_tasks(PresentationTask)
    return next((job_id for job_id, task in tasks.items() if task == task_for(outline)), None)


def prepare(outline: Outline) -> None:
    """Asks once. After a failure or a cancelling, it is for the user to ask again."""
    if job_id := running_job(outline):
        show_progress(job_id)
        return
    if outline.is_complete():
        return

    asked = st.session_state.setdefault("prepared", {})
    task = task_for(outline)
    state = [visit.key() for visit in (outline, *outline.visits())]
    job_id, state_then = asked.get(task, (None, None))
    job = jobs.get_job(job_id) if job_id else None
    if job_id is None or (job and job.status == "done" and state != state_then):
        job_id = jobs.submit(task)
        asked[task] = (job_id, state)
        show_progress(job_id)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if job and job.status != "cancelled" and problems_of(job):
            notice("error", " ".join(problems_of(job)))
        else:
            notice("info", "The report is incomplete, since its preparation was stopped.")
        st.button("Prepare the report", type="primary", on_click=asked.pop, args=(task, None))
