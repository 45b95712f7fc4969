"""Follows a job on the page that asked for it. Its number is in the address, so a reload finds it again."""

from collections.abc import Callable, Sequence
from typing import Literal

import streamlit as st

from engine.workflows.jobs import queue as jobs
from engine.workflows.jobs.task import Lane
from pages.widgets.address import number_in_address
from pages.widgets.job_list import activity, mark_seen, shown_messages
from pages.widgets.text import as_html, notice, small_print

_MOST_SHOWN = 4


def follow(job_id: int) -> None:
    st.query_params["job"] = str(job_id)
    st.rerun()


def followed_job() -> jobs.Job | None:
    job_id = number_in_address("job")
    return jobs.get_job(job_id) if job_id else None


def problems_of(job: jobs.Job) -> list[str]:
    return shown_messages(job, job.problems)


def show_outcome() -> jobs.Job | None:
    """Once the followed job has ended: show what it says, stop following it, and return it."""
    job = followed_job()
    if job is None or job.is_active:
        return None
    del st.query_params["job"]
    show_messages(job)
    return job


def show_messages(job: jobs.Job) -> None:
    """Show the summary, notes and problems of a job that has ended."""
    mark_seen([job])
    if outcome := job.outcome:
        if outcome.summary:
            notice("warning" if outcome.problems else "info", outcome.summary)
        _show_first("info", shown_messages(job, outcome.notes))
    _show_first("error", problems_of(job))


def _show_first(kind: Literal["info", "error"], messages: Sequence[str]) -> None:
    for message in messages[:_MOST_SHOWN]:
        notice(kind, message)
    rest = messages[_MOST_SHOWN:]
    if rest:
        paragraphs = "".join(f'<p class="small-print">{as_html(message)}</p>' for message in rest)
        st.html(f"<details><summary>{len(rest):,} more</summary>{paragraphs}</details>")


def offer_job(kind: str, action: str, submit: Callable[[], int] | None) -> None:
    """Show the progress of the jobs of this kind or, if there is none and something to submit, a button."""
    with st.container():
        running = [job for job in jobs.active_jobs() if job.kind == kind]
        for job in running:
            show_progress(job.id)
        if submit and not running and st.button(action, type="primary"):
            follow(submit())


def show_progress(job_id: int) -> None:
    """Rerun the page when the job ends. Every open tab asks, so it asks less often of long work."""
    job = jobs.get_job(job_id)
    is_quick = job is not None and job.lane is Lane.INTERACTIVE
    st.fragment(_progress, run_every=0.25 if is_quick else 1)(job_id)


def _progress(job_id: int) -> None:
    jobs.ensure_workers()
    job = jobs.get_job(job_id)
    if job is None or not job.is_active:
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xsmall"):
            small_print(activity(job))
            st.progress(job.progress)
        st.button("Cancel", key=f"cancel-{job_id}", on_click=jobs.cancel_job, args=(job_id,))
