"""Present's bar: which case is shown, in which outline, and the way to the next."""

from dataclasses import dataclass

import streamlit as st

from engine.workflows.cases.store import StoredCase
from engine.workflows.reports.store import Outline
from pages.widgets.address import NotThereError, kept_in_address
from pages.widgets.case_labels import case_label
from pages.widgets.names import case_name
from pages.widgets.page import PAGES, addressed, addressed_several, number_in_address
from pages.widgets.text import as_html

_OF_ONE_CASE = ("mask", "baseline", "view")


@dataclass(frozen=True)
class Agenda:
    outline: Outline
    listed: list[StoredCase]
    """The cases that the user has chosen to step through, if any."""


def steer(cases: list[StoredCase]) -> Agenda:
    by_id = {str(case.id): case for case in cases}
    listed = [key for key in dict.fromkeys(kept_in_address("list", list(by_id))) if key in by_id]
    order = listed or list(by_id)
    is_new_list = listed != st.session_state.get("presented_list", listed)
    st.session_state["presented_list"] = listed
    if "case" not in st.query_params:
        st.query_params["case"] = order[0]
    elif is_new_list and st.query_params["case"] not in order:
        _show(order[0])
    shown = st.query_params["case"]
    if shown not in by_id:
        raise NotThereError("Case", "case", [shown])
    if shown not in order:
        order = [shown, *order]

    position = order.index(shown)
    st.html(
        f'<span class="presented">{as_html(case_name(by_id[shown]))}</span> '
        f'<span class="place">{position + 1:,} of {len(order):,}</span>'
    )
    st.button("Previous", disabled=position == 0, on_click=_show, args=(order[position - 1],))
    st.button("Next", disabled=shown == order[-1], on_click=_show, args=(order[(position + 1) % len(order)],))
    outline = Outline.of(by_id[shown], st.query_params.get("mask"), number_in_address("baseline"))
    _choose(outline, {key: case_label(case) for key, case in by_id.items()})
    return Agenda(outline, [by_id[key] for key in listed])


def _show(case_id: str) -> None:
    address = {name: st.query_params.get_all(name) for name in st.query_params if name not in _OF_ONE_CASE}
    st.query_params.from_dict(address | {"case": case_id})


def _choose(outline: Outline, labels: dict[str, str]) -> None:
    with st.popover("Choose"), st.container(width=480):
        addressed_several(
            "Cases to step through, in order",
            list(labels),
            "list",
            [],
            kept=True,
            format_func=labels.get,
            placeholder="All cases",
        )
        addressed(st.selectbox, "Outline from", list(dict.fromkeys([outline.source, *outline.files])), "mask")
        dates = {str(row.id): f"The scan of {row.scan_date}" for row in outline.earlier_rows()}
        if dates:
            addressed(st.selectbox, "Baseline", list(dates), "baseline", format_func=dates.get)
        link = {"case": str(outline.row.id)}
        if outline.file:
            link["mask"] = outline.source
        st.page_link(PAGES["Correct"], label="Correct or confirm this outline", query_params=link)
