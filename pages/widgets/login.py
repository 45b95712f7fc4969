"""Stops a page for someone who may not see it."""

import threading

import streamlit as st

from engine.workflows.home.access import Access, is_loopback

gate_is_up = threading.Event()
"""`streamlit run app.py` starts no gate."""


def require_login() -> None:
    access = Access.current()
    if not gate_is_up.is_set() and (access.needs_login or not is_loopback(st.get_option("server.address"))):
        st.error(
            "To share the dashboard, start it with the tumorboard command, which guards it with a login."
        )
        st.stop()
    if access.oidc and not access.allows(st.user):
        with st.container(horizontal_alignment="center"), st.container(width=360):
            st.html('<p class="brand" style="margin-top: 20vh">Tumorboard</p>')
            if st.user.get("is_logged_in"):
                st.error("This account is not among the allowed users. Ask whoever runs this Tumorboard.")
                st.button("Log out", on_click=st.logout)
            else:
                st.button("Log in", type="primary", on_click=st.login)
        st.stop()


def offer_logout() -> None:
    if (access := Access.current()).needs_login:
        st.html(
            f'<a class="log-out" href="/{"auth/" * bool(access.oidc)}logout">Log out</a>', width="content"
        )
