"""Present: one case after another, for a projector."""

from functools import partial
from html import escape
from pathlib import Path

import streamlit as st

from engine.reporting.case import words
from engine.reporting.case.report import CaseReport
from engine.reporting.case.view import present_payload
from engine.reporting.tables import table_html
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.reports.files import FILES
from engine.workflows.reports.store import Outline, stored_report
from pages.widgets.case_choice import ask_for_a_case
from pages.widgets.case_labels import case_label
from pages.widgets.job_progress import problems_of, show_progress
from pages.widgets.page import (
    PAGES,
    addressed,
    addressed_several,
    file_stem,
    lead,
    notice,
    number_in_address,
    page,
)
from pages.widgets.viewer.component import viewer


def show(case_id: int) -> None:
    st.query_params["case"] = str(case_id)
    st.query_params.pop("mask", None)


def hide_names() -> None:
    st.query_params["names"] = "hidden" if st.session_state["hide_names"] else "shown"


def steer(cases: list[StoredCase]) -> tuple[Outline, str | None]:
    """The case to show, and what to call it if names are hidden."""
    hidden = st.session_state["hide_names"] = st.query_params.get("names") == "hidden"
    labels = {str(case.id): f"Case {case.id}" if hidden else case_label(case) for case in cases}
    listed = [int(key) for key in dict.fromkeys(st.query_params.get_all("list")) if key in labels]
    order = listed or [case.id for case in cases]
    if (
        listed
        and listed != st.session_state.get("presented_list", listed)
        and number_in_address("case") not in listed
    ):
        show(listed[0])  # a new list starts at its first case
    st.session_state["presented_list"] = listed
    case = case_store.get_case(number_in_address("case") or order[0])
    st.query_params["case"] = str(case.id)
    order = order if case.id in order else [case.id, *order]
    at, alias = order.index(case.id), f"Case {case.id}" if hidden else None
    st.html(
        f'<span class="presented">{escape(alias or case.name)}</span> <span '
        f'class="place">{at + 1:,} of {len(order):,}</span>'
    )
    st.button("Previous", disabled=not at, on_click=show, args=(order[at - 1],))
    st.button("Next", disabled=at + 1 == len(order), on_click=show, args=(order[(at + 1) % len(order)],))
    st.toggle("Hide names", key="hide_names", on_change=hide_names)
    outline = Outline.of(case, st.query_params.get("mask"))
    with st.popover("Choose"), st.container(width=480):
        addressed_several(
            "Cases to step through, in order",
            list(labels),
            "list",
            [],
            format_func=labels.get,
            placeholder="All cases",
        )
        addressed(st.selectbox, "Outline from", list(dict.fromkeys([outline.source, *outline.files])), "mask")
        st.page_link(
            PAGES["Correct"],
            label="Correct or confirm this outline",
            query_params={"case": str(case.id), "mask": outline.source},
        )
    return outline, alias


def complete(outline: Outline) -> None:
    """Has the missing masks and the estimate made, once."""
    asked, key = st.session_state.setdefault("completing", {}), outline.key()
    running = [
        job
        for job in jobs.active_jobs()
        if job.kind == "present" and job.arguments["case_id"] == outline.row.id
    ]
    if running:
        show_progress(running[0].id)
    elif not outline.is_complete():
        if key not in asked:
            asked[key] = jobs.submit_presentation(outline.row.id, outline.source)
            show_progress(asked[key])
        elif (job := jobs.get_job(asked[key])) and problems_of(job):
            notice("error", " ".join(problems_of(job)).replace(outline.row.name, "This case"))


@st.cache_resource(max_entries=6, show_spinner=False)
def payload(key: tuple[object, ...], _report: CaseReport) -> bytes:
    return present_payload(_report, f"{key[0]} {key[1]} presented")


def offer_files(report: CaseReport) -> None:
    with st.popover("Download"):
        for suffix, (title, make) in FILES.items():
            if suffix != ".dcm" or (report.case.origin and report.case.origin.dicom):
                st.download_button(
                    title,
                    partial(make, report),
                    file_stem(report.case.name) + suffix,
                    on_click="ignore",
                    width="stretch",
                )


def present(outline: Outline, report: CaseReport) -> None:
    lead(words.headline(report))
    if report.warnings:
        notice("warning", " ".join(report.warnings))
    left, right = st.columns([64, 36], gap="medium")
    with left:
        viewer(payload(outline.key(), report))
    right.html(table_html(words.measurement_rows(report)))
    cards = (
        f"<section><h2>{escape(title)}</h2><p "
        f"class=answer>{escape(first)}</p>{''.join(f'<p>{escape(line)}</p>' for line in rest)}</section>"
        for title, (first, *rest) in words.sections(report).items()
    )
    st.html(f'<div class="cards">{"".join(cards)}</div>')


with page("Present"):
    if not (stored_cases := case_store.list_cases()):
        ask_for_a_case("There is no case to present yet.")
    else:
        st.html(Path(__file__).with_name("views") / "present" / "present.css")
        with (bar := st.container(horizontal=True, vertical_alignment="center", gap="small")):
            chosen, name = steer(stored_cases)
        with st.container():
            complete(chosen)
        if chosen.file:
            found = stored_report(chosen, name)
            with bar:
                offer_files(found)
            present(chosen, found)
