"""What was done to a case's scans before the models saw them."""

from html import escape

import streamlit as st

from engine.imaging.naming import ROLE_TITLES
from engine.workflows.cases.store import StoredCase, load_origin
from pages.widgets.text import as_html


def show_steps(case: StoredCase) -> None:
    if (origin := load_origin(case)) is None or not origin.steps:
        return
    with st.expander("How these scans were prepared"):
        for step in origin.steps:
            picture = f'<img src="{escape(step.picture)}" alt="{escape(step.title)}">' if step.picture else ""
            st.html(
                f'<div class="step"><p><b>{escape(step.title)}.</b> {as_html(step.note)}</p>{picture}</div>'
            )
        output = origin.uploads[origin.output].grid.describe()
        st.html(
            '<p class="small-print">Masks are downloaded on the grid of '
            f"{ROLE_TITLES[origin.output]}: {output}.</p>"
        )
