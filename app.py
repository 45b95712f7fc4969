"""Tumorboard's dashboard: `streamlit run app.py`."""

import streamlit as st

from pages.widgets.page import PAGES


def home() -> None:
    # The default page has no address of its own, and every screen needs one to be shared.
    st.switch_page(PAGES["Overview"])


screens = [st.Page(path, title=title) for title, path in PAGES.items()]
st.navigation([st.Page(home, title="Tumorboard", default=True), *screens], position="hidden").run()
