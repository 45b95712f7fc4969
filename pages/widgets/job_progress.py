"""Follows a job. Its number is in the address, so a reload or a restart finds it again."""

from collections.abc import Callable

import streamlit as st

from engine.workflows.jobs import queue as jobs
from pages.widgets.page import notice, number_in_address, small_print


def follow(job_id: int) -> None:
    st.query_params["job"] = str(job_id)
    st.rerun()


def followed_job() -> jobs.Job | None:
    job_id = number_in_address("job")
    return jobs.get_job(job_id) if job_id else None


def problems_of(job: jobs.Job) -> list[str]:
    return [job.message] if job.status == "failed" else list(job.result.get("problems", []))


def show_outcome() -> jobs.Job | None:
    """Once the followed job has ended: show its notes and problems, stop following it, and return it."""
    job = followed_job()
    if job is None or jobs.is_active(job):
        return None
    del st.query_params["job"]
    for note in filter(None, [job.result.get("summary"), *job.result.get("notes", [])]):
        notice("info", note)
    for problem in problems_of(job):
        notice("error", problem)
    return job


def offer_job(kind: str, action: str, submit: Callable[[], int] | None) -> None:
    """The progress of the jobs of this kind or, if there is none and something to submit, a button."""
    with st.container():
        running = [job for job in jobs.active_jobs() if job.kind == kind]
        for job in running:
            show_progress(job.id)
        if submit and not running and st.button(action, type="primary"):
            follow(submit())


def show_progress(job_id: int) -> None:
    """Reruns the page when the job ends. Every open tab asks, so it asks less often of long work."""
    job = jobs.get_job(job_id)
    st.fragment(_progress, run_every=0.25 if job and job.lane == jobs.INTERACTIVE else 1)(job_id)


def _progress(job_id: int) -> None:
    jobs.ensure_workers()
    job = jobs.get_job(job_id)
    if job is None or not jobs.is_active(job):
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xsmall"):
            small_print(job.message or "Waiting for a worker. One that has just started takes a few seconds.")
            st.progress(job.progress)
        st.button("Cancel", key=f"cancel-{job_id}", on_click=jobs.cancel_job, args=(job_id,))
