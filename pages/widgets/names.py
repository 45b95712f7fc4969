"""The Hide names switch, and what to call a case while it is on."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from engine.imaging.naming import ROLE_TITLES
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from pages.widgets.remembered import remember, remembered

_SETTING = "names"
_SWITCH = "hide-names"
_ALIASES = "aliases"
_NAME_COLUMNS = ("case", "patient")
# Such a name identifies nobody, and to replace it in a sentence would spoil "3 of 4" or "a tumour".
_LIKE_ORDINARY_TEXT = re.compile(r".|\d{1,3}|[a-z]{2}|(Case|Patient)( \d+)?")
_FIGURE_TEXTS = (
    "x",
    "y",
    "text",
    "hovertext",
    "hovertemplate",
    "customdata",
    "name",
    "ticktext",
    "categoryarray",
)


def names_hidden() -> bool:
    return remembered(_SETTING) == "hidden"


def case_name(case: StoredCase) -> str:
    """Return what a page, a chart or a downloaded file calls the case."""
    return f"Case {case.id}" if names_hidden() else case.name


def patient_name(case: StoredCase) -> str:
    return aliases().of_patient(case.patient)


def without_names(text: str) -> str:
    """While names are hidden, replace those of the stored cases, and of their patients and files."""
    return aliases().in_text(text)


class Aliases:
    """Stand-ins for the names of some cases. It needs no session, so a download can use it."""

    def __init__(self, cases: Sequence[StoredCase] = ()) -> None:
        self._patients: dict[str, str] = {}
        files = {}
        ids = defaultdict(list)
        for case in sorted(cases, key=lambda case: case.id):
            self._patients.setdefault(case.patient, f"Patient {case.id}")
            ids[case.name].append(str(case.id))
            for role, file in case.files.items():
                if "." in file["uploaded"]:
                    files[file["uploaded"]] = f"{ROLE_TITLES[role]} file"
        # Two cohorts may each have a case of one name.
        case_aliases = {name: f"Case {' or '.join(numbers)}" for name, numbers in ids.items()}
        self._aliases = files | self._patients | case_aliases
        telling = [name for name in self._aliases if not _LIKE_ORDINARY_TEXT.fullmatch(name)]
        longest_first = "|".join(map(re.escape, sorted(telling, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![^\W_])(?<!\d\.)({longest_first})(?![^\W_])") if telling else None

    def of_patient(self, patient: str) -> str:
        return self._patients.get(patient, patient)

    def in_text(self, text: str) -> str:
        if self._pattern is None:
            return text
        return self._pattern.sub(lambda match: self._aliases[match[0]], text)

    def in_rows(self, rows: Sequence[Mapping[str, Any]]) -> Sequence[Mapping[str, Any]]:
        if not self._aliases:
            return rows
        return [{column: self._in_cell(column, cell) for column, cell in row.items()} for row in rows]

    def _in_cell(self, column: str, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if column.lower() == "patient" and cell in self._patients:
            return self._patients[cell]
        if column.lower() in _NAME_COLUMNS and cell in self._aliases:
            return self._aliases[cell]
        return self.in_text(cell)

    def in_figure(self, part: Any, key: str = "") -> Any:
        """Only what is shown is replaced: a case may be named like one of Plotly's own words."""
        if self._pattern is None:
            return part
        if isinstance(part, dict):
            return {inner: self.in_figure(value, inner) for inner, value in part.items()}
        if isinstance(part, list | tuple):
            return [self.in_figure(value, key) for value in part]
        if isinstance(part, str) and key in _FIGURE_TEXTS:
            return self.in_text(part)
        return part


def aliases() -> Aliases:
    """Return the aliases of this run of the page, which replace nothing while names are shown."""
    current: Aliases = st.session_state.get(_ALIASES) or Aliases()
    return current


def names_switch() -> None:
    if st.query_params.get("names") == "hidden":  # a link may turn it on, but never off
        remember(_SETTING, "hidden")
        del st.query_params["names"]
    st.session_state[_SWITCH] = names_hidden()
    st.toggle("Hide names", key=_SWITCH, on_change=_switch)
    st.session_state[_ALIASES] = Aliases(case_store.list_cases() if names_hidden() else ())


def _switch() -> None:
    remember(_SETTING, "hidden" if st.session_state[_SWITCH] else "shown")
