"""A case that was found among the user's files: what each file was taken for, to see and correct."""

from dataclasses import replace
from html import escape
from typing import Any

import streamlit as st

from engine.imaging.discovery.found import EXTRACTORS, Choices, FoundCase, hd_bet_path
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES
from engine.workflows.cases.inspecting import thumbnail
from pages.widgets.page import small_print

_UNUSED, _AUTOMATIC = "unused", "automatic"
_TITLES = {**ROLE_TITLES, _UNUSED: "Do not use", _AUTOMATIC: "Automatic"}
_EXTRACTORS = {"deepbet": "deepbet", "hd-bet": "HD-BET", "none": "None: keep the skull"}


def correct_case(case: FoundCase, key: str) -> tuple[FoundCase, list[Any]]:
    """The case as the user has it now, and an empty place for each file's picture."""

    def choice(
        label: str, name: str, options: list[str], value: str, titles: dict[str, str], **more: Any
    ) -> str:
        st.session_state.setdefault(f"{name}-{key}", value)
        return str(st.selectbox(label, options, format_func=titles.__getitem__, key=f"{name}-{key}", **more))

    with st.container(border=True):
        top, entries, frames = st.container(horizontal=True), [], []
        with st.container(horizontal=True):
            for index, entry in enumerate(case.entries):
                with st.container(width=200, gap="xxsmall"):
                    frames.append(st.empty())
                    frames[-1].html('<div class="thumbnail"></div>')
                    roles = [*ROLE_TITLES, _UNUSED]
                    role = choice(
                        f"File {index + 1} is",
                        f"role{index}",
                        roles,
                        entry.role or _UNUSED,
                        _TITLES,
                        label_visibility="collapsed",
                    )
                    small_print(f"{entry.name}{entry.reason and f' ({entry.reason})'}")
                entries.append(replace(entry, role=None if role == _UNUSED else role))
        with top:
            st.session_state.setdefault(f"name-{key}", case.name)
            name = st.text_input(
                "Case name", key=f"name-{key}", placeholder="A pseudonym, not the patient's name", width=416
            )
            sequences, old = [_AUTOMATIC, *SEQUENCES], case.choices
            grid = choice(
                "Return masks on the grid of", "grid", sequences, old.grid or _AUTOMATIC, _TITLES, width=200
            )
            extractors = [one for one in EXTRACTORS if one != "hd-bet" or hd_bet_path()]
            extractor = choice(
                "Brain extraction",
                "extractor",
                extractors,
                old.extractor or EXTRACTORS[0],
                _EXTRACTORS,
                width=200,
            )
            drawn_on = _AUTOMATIC
            if any(entry.role == REFERENCE for entry in entries):
                drawn_on = choice(
                    "The reference was drawn on",
                    "drawn",
                    sequences,
                    old.drawn_on or _AUTOMATIC,
                    _TITLES,
                    width=200,
                )
    choices = Choices(
        *(None if one in (_AUTOMATIC, EXTRACTORS[0]) else one for one in (grid, drawn_on, extractor))
    )
    return replace(case, name=name.strip(), entries=tuple(entries), choices=choices), frames


def show_thumbnails(case: FoundCase, frames: list[Any], known: dict[int, tuple[str | None, str]]) -> None:
    """Last on the page, so that nobody has to wait for them."""
    for index, (entry, frame) in enumerate(zip(case.entries, frames, strict=True)):
        if index not in known:
            known[index] = thumbnail(entry)
        picture, text = known[index]
        image = f'<img src="{picture}" alt="A slice of file {index + 1}">' if picture else ""
        frame.html(f'<div class="thumbnail">{image}<span>{escape(text)}</span></div>')
