"""The list of running and recent jobs, which every page has at its top."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from engine.errors import InputError
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from pages.widgets.names import case_name, names_hidden
from pages.widgets.remembered import remember, remembered, write_cookies
from pages.widgets.text import as_html, small_print

_MOST_ENDED = 30
_MOST_LINES = 12
_REFRESH_SECONDS = 2
_SEEN = "seen-jobs"
_OPEN = "job-list"
_ENDINGS = {"done": "Done.", "failed": "Failed.", "cancelled": "Cancelled."}


def job_list() -> None:
    is_busy = any(job.is_listed for job in jobs.active_jobs())
    with st.container(width="content"):
        st.fragment(_job_list, run_every=_REFRESH_SECONDS if is_busy else None)()


def activity(job: jobs.Job) -> str:
    """Return what a job is doing, or what it waits for."""
    if job.status == "running":
        if not job.message or (job.names_files and names_hidden()):
            return "Running."
        return job.message
    ahead = jobs.jobs_ahead(job)
    if not ahead:
        return "Waiting for a worker. One that has just started takes a few seconds."
    if len(ahead) == 1:
        return f"Waiting for: {_title(ahead[0])}."
    return f"Waiting for: {_title(ahead[0])}, and {counted(len(ahead) - 1, 'other job')}."


def shown_messages(job: jobs.Job, messages: Sequence[str]) -> list[str]:
    """Names of files that were never stored are not known, so they cannot be replaced."""
    if messages and job.names_files and names_hidden():
        return [f"Turn off Hide names to read {counted(len(messages), 'message')} about the files."]
    return list(messages)


def mark_seen(ended: Sequence[jobs.Job]) -> None:
    """A failure is counted beside the list's button until it has been shown."""
    seen = [job_id for job_id in remembered(_SEEN).split(".") if job_id.isdecimal()]
    seen += [str(job.id) for job in ended if job.problems and str(job.id) not in seen]
    remember(_SEEN, ".".join(seen[-2 * _MOST_ENDED :]))


def _job_list() -> None:
    active = [job for job in jobs.active_jobs() if job.is_listed]
    ended = jobs.ended_jobs(_MOST_ENDED)
    is_open = st.session_state.get(_OPEN, False)
    if is_open:
        mark_seen(ended)
    with st.container(horizontal=True, vertical_alignment="center", gap=None, width="content"):
        # Apart from the button, since a popover closes when its label changes.
        st.html(f'<span class="job-count">{_count(active, ended)}</span>', width="content")
        popover = st.popover("Jobs", key=_OPEN, on_change="rerun")
    with popover, st.container(width=520, gap="xsmall"):
        if not is_open:
            return
        if not active and not ended:
            small_print("No job is running, and none is remembered.")
        for job in active:
            _entry(job, [activity(job)])
            with st.container(horizontal=True, vertical_alignment="center"):
                st.progress(job.progress)
                st.button("Cancel", key=f"cancel-listed-{job.id}", on_click=jobs.cancel_job, args=(job.id,))
        for job in ended:
            _entry(job, _ending(job))
        if ended:
            st.button("Forget the jobs that have ended", on_click=jobs.forget_ended_jobs)
        write_cookies()


def _count(active: Sequence[jobs.Job], ended: Sequence[jobs.Job]) -> str:
    # The page is about to show the job that it follows.
    seen = [*remembered(_SEEN).split("."), st.query_params.get("job")]
    failed = [job for job in ended if job.problems and str(job.id) not in seen]
    if failed:
        return f'<b class="problem">{len(failed)} failed</b>'
    if active:
        return f"{len(active)} running"
    return ""


def _title(job: jobs.Job) -> str:
    if job.subject is not None:
        with suppress(InputError):  # the case has been deleted
            return f"{job.title} ({case_name(case_store.get_case(job.subject))})"
    return job.title


def _ending(job: jobs.Job) -> list[str]:
    outcome = job.outcome
    if outcome is None:
        return [_ENDINGS[job.status]]
    return [outcome.summary or _ENDINGS[job.status], *shown_messages(job, outcome.notes)]


def _entry(job: jobs.Job, lines: Sequence[str]) -> None:
    st.html(
        f'<div class="job"><time>{job.created:%Y-%m-%d %H:%M} UTC</time><b>{as_html(_title(job))}</b>'
        f"{_paragraphs(lines, 'said')}{_paragraphs(shown_messages(job, job.problems), 'problem')}</div>"
    )


def _paragraphs(lines: Sequence[str], style: str) -> str:
    paragraphs = [f'<p class="{style}">{as_html(line)}</p>' for line in lines]
    first = "".join(paragraphs[:_MOST_LINES])
    rest = paragraphs[_MOST_LINES:]
    if not rest:
        return first
    return f"{first}<details><summary>{len(rest):,} more</summary>{''.join(rest)}</details>"
