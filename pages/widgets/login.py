"""The pages' side of logins. The gate in `pages/serving` decides who is let in."""

import threading

import streamlit as st

from engine.workflows.home.access import Access, is_loopback
from pages.widgets.remembered import run_script

gate_is_up = threading.Event()
"""`streamlit run app.py` starts no gate."""
# The server has cut the page off by then, but a patient would stay on the screen.
_LEAVE_WHEN_LOGIN_ENDS = """
window.tumorboardLoginCheck ??= setInterval(async () => {
  const answer = await fetch("/_stcore/health").catch(() => null);
  if (answer?.status === 401) location.reload();
}, 3000);
"""


def require_login() -> None:
    access = Access.current()
    is_shared = access.needs_login or not is_loopback(st.get_option("server.address"))
    if is_shared and not gate_is_up.is_set():
        st.error(
            "To share the dashboard, start it with the tumorboard command, which guards it with a login."
        )
        st.stop()
    if access.needs_login:
        run_script(_LEAVE_WHEN_LOGIN_ENDS)


def offer_logout() -> None:
    access = Access.current()
    if access.needs_login:
        path = "/auth/logout" if access.oidc else "/logout"
        st.html(f'<a class="log-out" href="{path}">Log out</a>', width="content")
