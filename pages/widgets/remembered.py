"""Short settings that hold on every page and over a reload. The browser keeps each in a cookie."""

import json
import uuid

import streamlit as st

_CHANGES = "remembered-changes"
_KEPT_SECONDS = 365 * 24 * 3600


def remembered(name: str) -> str:
    """Return the setting, or '' if it was never set."""
    changes = st.session_state.get(_CHANGES, {})
    if name in changes:
        value, _ = changes[name]
        return str(value)
    # These are the cookies as they were when the tab connected.
    return st.context.cookies.get(f"tumorboard-{name}", "")


def remember(name: str, value: str) -> None:
    """The value may hold letters, digits and dots."""
    if value != remembered(name):
        st.session_state.setdefault(_CHANGES, {})[name] = (value, uuid.uuid4().hex)


def write_cookies() -> None:
    """Each change is written once, so that moving between pages never undoes what another tab has set."""
    lines = []
    for name, (value, change_id) in st.session_state.get(_CHANGES, {}).items():
        cookie = json.dumps(f"tumorboard-{name}={value}; path=/; max-age={_KEPT_SECONDS}; samesite=lax")
        written = f'sessionStorage["{change_id}"]'
        lines.append(f"if (!{written}) {{ document.cookie = {cookie}; {written} = 1; }}")
    run_script("\n".join(lines))


def run_script(script: str) -> None:
    st.html(f'<span class="script"></span><script>{script}</script>', unsafe_allow_javascript=True)
