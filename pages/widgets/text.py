"""Text that stays text, holds no command's flag, and obeys Hide names.

Streamlit's own text elements read Markdown, in which a case's name could be a link or a picture.
"""

import re
from html import escape
from typing import Literal

import streamlit as st

from pages.widgets.names import without_names

# One level of inner parentheses is allowed, as in "(--use t1=scan (2).nii)".
_FLAG_ADVICE = re.compile(r" ?\(--[a-z](?:[^()]|\([^()]*\))*\)")


def for_page(text: str) -> str:
    """Return a message as a page shows it: without its `(--flag ...)`, and without hidden names."""
    return without_names(_FLAG_ADVICE.sub("", text))


def as_html(text: str) -> str:
    return escape(for_page(text))


def lead(text: str) -> None:
    st.html(f'<h1 class="lead">{as_html(text)}</h1>')


def heading(text: str) -> None:
    st.html(f'<h2 class="heading">{as_html(text)}</h2>')


def small_print(text: str) -> None:
    st.html(f'<p class="small-print">{as_html(text)}</p>')


def notice(kind: Literal["info", "warning", "error"], text: str) -> None:
    role = "alert" if kind == "error" else "note"
    st.html(f'<div class="notice {kind}" role="{role}">{as_html(text)}</div>')


def file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", without_names(name))
