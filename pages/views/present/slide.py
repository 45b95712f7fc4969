"""One case on the screen: the headline, the scans, the measurements and the cards."""

import base64
from collections.abc import Hashable

import streamlit as st

from engine.clinical.change import Change
from engine.reporting.case import change_words, words
from engine.reporting.case.phrases import Section
from engine.reporting.case.report import CaseReport
from engine.reporting.case.view import present_payload
from engine.reporting.tables import table_html
from engine.workflows.reports.store import Outline
from pages.widgets.page import PAGES, addressed, lead, notice
from pages.widgets.text import as_html
from pages.widgets.viewer.component import below_viewer, viewer

_VIEWS = {"scan": "This scan", "history": "Over time"}


def choose_history(report: CaseReport) -> Change | None:
    """The patient's history, if there is one and the user wants to see it."""
    if not (report.change and report.change.region):
        return None
    view = addressed(
        st.radio,
        "View",
        list(_VIEWS),
        "view",
        format_func=_VIEWS.get,
        horizontal=True,
        label_visibility="collapsed",
    )
    return report.change if view == "history" else None


def show_slide(outline: Outline, report: CaseReport, history: Change | None) -> None:
    lead(words.headline(report))
    if report.background:
        st.html(f'<p class="background">{as_html(words.background_text(report))}</p>')
    if report.warnings:
        notice("warning", " ".join(report.warnings))
    left, right = st.columns([64, 36], gap="medium")
    identity = f"{outline.row.folder} {outline.source}"
    with left:
        if history:
            keys = tuple(visit.key() for visit in outline.visits())
            viewer(_history_payload(f"{identity} over time", keys, report, history))
        else:
            viewer(_scan_payload(f"{identity} presented", outline.key(), report))
    with right:
        if history:
            _show_history(history)
        else:
            st.html(table_html(words.measurement_rows(report)))
    with below_viewer():
        st.html(f'<div class="cards">{"".join(map(_card, words.sections(report)))}</div>')
        _link_to_unconfirmed(outline, report)


@st.cache_resource(max_entries=6, show_spinner=False)
def _scan_payload(identity: str, key: Hashable, _report: CaseReport) -> bytes:
    return present_payload(_report, identity)


@st.cache_resource(max_entries=2, show_spinner=False)
def _history_payload(identity: str, key: Hashable, _report: CaseReport, _change: Change) -> bytes:
    from engine.reporting.case.timeline import timeline_payload

    return timeline_payload(_report, _change, identity)


def _show_history(change: Change) -> None:
    from engine.reporting.case.timeline import size_curve_svg

    svg = size_curve_svg(change, with_thresholds=not change_words.unconfirmed_visits(change))
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    st.html(f'<img class="curve" alt="Size at each visit" src="{source}">')
    st.html(f'<div class="visits">{table_html(change_words.visit_rows(change))}</div>')


def _card(section: Section) -> str:
    details = "".join(f"<p>{as_html(line)}</p>" for line in section.details)
    kind = "change" if section.title == change_words.TITLE else ""
    return (
        f'<section class="{kind}"><h2>{as_html(section.title)}</h2>'
        f'<p class="answer">{as_html(section.answer)}</p>{details}</section>'
    )


def _link_to_unconfirmed(outline: Outline, report: CaseReport) -> None:
    """A link to each scan whose outline something is waiting for."""
    waiting = {}
    if report.post_operative and not report.confirmed:
        waiting[outline.row.id] = outline
    if report.change and change_words.unconfirmed_visits(report.change):
        # Once a person's outline is among them, it takes one at every visit to compare like with like.
        for visit in outline.visits():
            own = outline if visit.row.id == outline.row.id else Outline.of(visit.row)
            if not own.confirmed:
                waiting[own.row.id] = own
    if not waiting:
        return
    with st.container(horizontal=True, key="unconfirmed"):
        for visit in waiting.values():
            scan = "this scan" if visit.row.id == outline.row.id else f"the scan of {visit.row.scan_date}"
            link = {"case": str(visit.row.id), "mask": visit.source}
            st.page_link(PAGES["Correct"], label=f"Confirm the outline of {scan}", query_params=link)
