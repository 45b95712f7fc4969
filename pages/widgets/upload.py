"""The form that takes a patient's files."""

from dataclasses import replace

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.imaging.discovery import FoundCase, cases_in_upload
from engine.imaging.labels import SCHEMES
from engine.imaging.naming import ROLE_TITLES
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows import jobs
from engine.workflows.library import UPLOADS_COHORT
from engine.workflows.models import runnable_models
from pages.widgets.job_progress import follow
from pages.widgets.page import small_print

_UNUSED, _DETECT = "unused", "detect"
_ROLES = {**ROLE_TITLES, _UNUSED: "Do not use"}
_SCHEMES = {_DETECT: "Detect"} | {
    name: scheme.title[0].upper() + scheme.title[1:] for name, scheme in SCHEMES.items()
}


def upload_form(*, busy: bool) -> None:
    uploads = st.file_uploader(
        "Drop NIfTI files or a zip here: skull-stripped T1, T1ce, T2 and FLAIR (or those that you have), "
        "and a reference mask if you have one",
        accept_multiple_files=True,
        key=uploader_key(),
    )
    found = cases_in_upload([(file.name, file) for file in uploads])
    if not found:
        return
    if len(found) == 1:
        found = [_corrected(found[0], "")]
    else:
        with st.expander(f"{len(found)} cases found: see what each file was taken for"):
            found = [_corrected(case, str(index)) for index, case in enumerate(found)]

    left, middle, right = st.columns([2, 1, 1])
    models = left.multiselect("Models", list(runnable_models()), default=DEFAULT_COMPARISON)
    cohort = middle.text_input("Cohort", UPLOADS_COHORT).strip()
    with right:
        labels = choose_scheme("Labels of the reference mask")
    if st.button("Segment" if models else "Store without segmenting", type="primary", disabled=busy):
        follow(jobs.submit_upload(found, cohort, models, labels))


def choose_scheme(label: str) -> str | None:
    chosen = st.selectbox(label, list(_SCHEMES), format_func=_SCHEMES.__getitem__)
    return None if chosen == _DETECT else chosen


def uploader_key() -> str:
    return f"uploads-{st.session_state.get('upload_round', 0)}"


def clear_upload_form() -> None:
    if context := get_script_run_ctx():  # Streamlit would hold the files in memory until the tab closes
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    st.session_state["upload_round"] = st.session_state.get("upload_round", 0) + 1


def _corrected(case: FoundCase, key: str) -> FoundCase:
    """The case with the name and roles that the user has chosen."""
    with st.container(border=True):
        name = st.text_input(
            "Case name",
            case.name,
            key=f"name-{key}-{case.name}",
            placeholder="A pseudonym, not the patient's name",
            width=420,
        )
        entries = []
        with st.container(horizontal=True):
            for index, entry in enumerate(case.entries):
                with st.container(width=232, gap="xxsmall"):
                    small_print(entry.name)
                    role = st.selectbox(
                        f"File {index + 1} is",
                        list(_ROLES),
                        index=list(_ROLES).index(entry.role or _UNUSED),
                        format_func=_ROLES.__getitem__,
                        key=f"role-{key}-{index}-{entry.name}",
                        label_visibility="collapsed",
                    )
                entries.append(replace(entry, role=None if role == _UNUSED else role))
    return FoundCase(name.strip(), tuple(entries))
