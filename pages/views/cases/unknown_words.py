"""Asks, once for each, what a table's unrecognised tumour types and treatments mean."""

from collections.abc import Sequence

import streamlit as st

from engine.wording import counted
from engine.workflows.cases import words
from engine.workflows.cases.words import UnknownWords
from pages.views.cases.draft import current_draft
from pages.widgets.page import notice, small_print

_MOST_ASKED = 5


def ask_for_meanings(unknown: Sequence[UnknownWords]) -> None:
    if not unknown:
        return
    with st.container(border=True, gap="xsmall"):
        notice(
            "warning",
            f"{counted(len(unknown), 'phrase')} from a table of cases could not be recognised. "
            "Cases with such a phrase get no estimate until you say what it means.",
        )
        for phrase in unknown[:_MOST_ASKED]:
            question = f"The {phrase.title} '{phrase.text}' ({counted(phrase.case_count, 'case')}) means"
            _ask(question, phrase.column, phrase.text, None)


def offer_to_change_meanings() -> None:
    answers = words.answers()
    if answers:
        with st.expander("What you said that phrases mean"):
            for (column, text), meaning in answers.items():
                _ask(f"The {words.TITLES[column]} '{text}' means", column, text, meaning)


def _ask(question: str, column: str, text: str, meaning: str | None) -> None:
    key = f"meaning-{column}-{text}-{meaning}"

    def save() -> None:
        if st.session_state[key]:
            words.answer(column, text, st.session_state[key])
            if draft := current_draft():
                draft.is_stale = True

    options = words.MEANINGS[column]
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width=480):
            small_print(question)
        st.selectbox(
            f"Meaning of the {words.TITLES[column]}",
            options,
            index=options.index(meaning) if meaning else None,
            key=key,
            on_change=save,
            label_visibility="collapsed",
            width=220,
        )
