"""A case that was found among the user's files: what each file was taken for and why, to see and correct."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.errors import InputError
from engine.imaging.discovery.found import EXTRACTORS, Basis, Entry, hd_bet_path
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES
from engine.workflows.cases.inspecting import thumbnail
from engine.workflows.uploads.edits import entry_key
from pages.views.cases.draft import Draft
from pages.widgets.page import notice, small_print
from pages.widgets.text import as_html

_NONE = ""
_ROLES = {**ROLE_TITLES, _NONE: "Do not use"}
_GRIDS = {_NONE: "Automatic", **{name: ROLE_TITLES[name] for name in SEQUENCES}}
_EXTRACTORS = {_NONE: EXTRACTORS[0], "hd-bet": "HD-BET", "none": "None: keep the skull"}
_BASES = {
    Basis.NAME: "By its name",
    Basis.HEADER: "By its DICOM header",
    Basis.LAYOUT: "By its place among the files",
}


class CaseForm:
    """Each change goes into the draft at once, so that nothing that reruns the page can lose it."""

    def __init__(self, draft: Draft, position: int) -> None:
        self._draft = draft
        self._position = position
        self._found = draft.plan.cases[position]
        self._edits = draft.edits[position]
        self._case = draft.corrected(position)
        self._frames: list[DeltaGenerator] = []

    def show(self) -> None:
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="bottom"):
                self._name()
                self._preparation()
            with st.container(horizontal=True):
                for index in range(len(self._case.entries)):
                    with st.container(width=200, gap="xxsmall"):
                        self._entry(index)
            for caution in self._case.cautions():
                notice("info", caution.text)
            try:
                self._case.by_role()
            except InputError as error:
                notice("warning", str(error))
            self._confirmations()

    def show_thumbnails(self) -> None:
        """Call this last on the page, so that nobody has to wait for them."""
        known = self._draft.thumbnails
        for number, (entry, frame) in enumerate(zip(self._found.entries, self._frames, strict=True), 1):
            key = entry_key(self._found, entry)
            if key not in known:
                known[key] = thumbnail(entry)
            picture, text = known[key]
            image = f'<img src="{picture}" alt="A slice of file {number}">' if picture else ""
            frame.html(f'<div class="thumbnail">{image}<span>{as_html(text)}</span></div>')

    def _key(self, name: str) -> str:
        return self._draft.widget_key(f"{name}-{self._position}")

    def _name(self) -> None:
        key = self._key("name")

        def rename() -> None:
            self._edits.name = st.session_state[key].strip()

        st.session_state.setdefault(key, self._case.name)
        st.text_input(
            "Case name",
            key=key,
            on_change=rename,
            placeholder="A pseudonym, not the patient's name",
            width=416,
        )

    def _entry(self, index: int) -> None:
        entry = self._case.entries[index]
        key = self._key(f"role{index}")

        def choose() -> None:
            self._edits.choose_role(self._found, self._found.entries[index], st.session_state[key] or None)

        frame = st.empty()
        frame.html('<div class="thumbnail"></div>')
        self._frames.append(frame)
        st.session_state[key] = entry.role or _NONE
        st.selectbox(
            f"File {index + 1} is",
            list(_ROLES),
            format_func=_ROLES.__getitem__,
            key=key,
            on_change=choose,
            label_visibility="collapsed",
        )
        st.html(f'<p class="small-print"><b>{as_html(entry.name)}</b></p>')
        small_print(_why(entry))

    def _preparation(self) -> None:
        self._choice("Return masks on the grid of", "grid", _GRIDS)
        extractors = {name: title for name, title in _EXTRACTORS.items() if name != "hd-bet" or hd_bet_path()}
        self._choice("Brain extraction", "extractor", extractors)
        if self._case.with_role(REFERENCE):
            self._choice("The reference was drawn on", "drawn_on", _GRIDS)

    def _choice(self, label: str, field: str, titles: Mapping[str, str]) -> None:
        """Draw the menu for one field of `Choices`."""
        key = self._key(field)

        def choose() -> None:
            change: dict[str, Any] = {field: st.session_state[key] or None}
            self._edits.choices = replace(self._edits.choices, **change)

        st.session_state[key] = getattr(self._edits.choices, field) or _NONE
        st.selectbox(
            label, list(titles), format_func=titles.__getitem__, key=key, on_change=choose, width=200
        )

    def _confirmations(self) -> None:
        key = self._key("confirmed")

        def confirm() -> None:
            self._edits.confirms_roles = st.session_state[key]

        with st.expander("Confirm what a check has doubted"):
            small_print(
                "The images are checked against what they are taken for. Overrule only what you know."
            )
            st.session_state[key] = self._edits.confirms_roles
            st.checkbox("The sequences are as shown", key=key, on_change=confirm)
            self._trust("The scans are of one patient", "scans")
            if self._case.with_role(REFERENCE):
                self._trust("The mask belongs to these scans", "mask")

    def _trust(self, label: str, subject: str) -> None:
        key = self._key(f"trust-{subject}")

        def change() -> None:
            trust = self._edits.choices.trust - {subject}
            if st.session_state[key]:
                trust |= {subject}
            self._edits.choices = replace(self._edits.choices, trust=trust)

        st.session_state[key] = subject in self._edits.choices.trust
        st.checkbox(label, key=key, on_change=change)


def _why(entry: Entry) -> str:
    if entry.basis is Basis.CHOICE:
        return "As you chose."
    if entry.role is None:
        return f"Left out: {entry.reason or 'nothing says what it is'}."
    if entry.basis is Basis.CONTENT:
        return "By its content."
    basis = _BASES.get(entry.basis, "Taken")
    return f"{basis}: {entry.reason}." if entry.reason else f"{basis}."
