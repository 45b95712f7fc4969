"""A case's report as files, and the whole list of cases as one PDF."""

from functools import partial

import streamlit as st

from engine.reporting.case.report import CaseReport
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.files import FILES
from engine.workflows.reports.store import Outline, stored_report
from pages.views.present.preparing import running_job, task_for
from pages.views.present.steering import Agenda
from pages.widgets.job_progress import show_progress
from pages.widgets.names import case_name, names_hidden
from pages.widgets.page import file_stem, small_print


def alias_of(case: StoredCase) -> str | None:
    return case_name(case) if names_hidden() else None


def offer_files(report: CaseReport, agenda: Agenda) -> None:
    with st.popover("Download"):
        for suffix, export in FILES.items():
            if export.suits(report):
                name = file_stem(report.case.name) + suffix
                st.download_button(
                    export.title, partial(export.encode, report), name, on_click="ignore", width="stretch"
                )
        if len(agenda.listed) > 1:
            _offer_list(agenda)


def _offer_list(agenda: Agenda) -> None:
    shown = agenda.outline
    outlines = [shown if case.id == shown.row.id else Outline.of(case) for case in agenda.listed]
    incomplete = [outline for outline in outlines if not outline.is_complete()]
    # The shown case's own job has its progress on the page.
    waiting = [outline for outline in incomplete if outline is not shown]
    running = [job_id for job_id in map(running_job, waiting) if job_id]
    if running:
        show_progress(running[-1])
    elif not waiting and running_job(shown):
        small_print("One PDF of all the cases is offered once this one is ready.")
    elif incomplete:
        st.button(f"Prepare all {len(outlines)} cases for one PDF", on_click=_prepare, args=(incomplete,))
    else:
        aliases = [alias_of(outline.row) for outline in outlines]
        st.download_button(
            f"All {len(outlines)} cases as one PDF",
            partial(_list_pdf, outlines, aliases),
            "cases.pdf",
            on_click="ignore",
            width="stretch",
        )


def _prepare(outlines: list[Outline]) -> None:
    for outline in outlines:
        if not running_job(outline):
            jobs.submit(task_for(outline))


def _list_pdf(outlines: list[Outline], aliases: list[str | None]) -> bytes:
    from engine.reporting.case.pdf import reports_pdf

    return reports_pdf(map(stored_report, outlines, aliases))
