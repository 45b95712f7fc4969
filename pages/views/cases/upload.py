"""The form that takes patients' files: from the browser, or from a folder on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import SCHEMES, Scheme
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted, listed
from engine.workflows.cases.store import UPLOADS_COHORT
from engine.workflows.home.access import Access
from engine.workflows.imports.plan import preview_rows
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.runnable import runnable_models
from engine.workflows.uploads.jobs import UploadTask
from pages.views.cases.draft import Draft, current_draft, discard_draft, draft_to_change, forget_last_job
from pages.views.cases.found_case import CaseForm
from pages.views.cases.pseudonym_key import keep_key, offer_key
from pages.widgets.job_progress import follow
from pages.widgets.page import notice, small_print

_DETECT = "detect"
_SCHEMES = {_DETECT: "Detect"} | {
    name: scheme.title[0].upper() + scheme.title[1:] for name, scheme in SCHEMES.items()
}
_FILES = "Files or zips"
_FOLDER = "A folder"
_ON_THIS_MACHINE = "A folder on this machine"
_INVITATION = (
    "Drop DICOM, NIfTI, NRRD or MetaImage here: T1, T1ce, T2 and FLAIR (or those that you have), with or "
    "without skull, and a reference mask or a table of cases if you have one"
)
_ROW_PIXELS = 35


def upload_form() -> None:
    draft = current_draft()
    if draft and draft.staging.repeated_names():
        _ask_whose_files(draft)
        return
    # Also after a visit to another page: no file may join those that a worker is reading.
    in_use = {task.draft for task in jobs.active_tasks(UploadTask).values()}
    is_busy = draft is not None and draft.staging.name in in_use
    _take_files(disabled=is_busy)
    draft = current_draft()
    if draft and not is_busy and (draft.staging.file_count or draft.staging.source_folder):
        _review(draft)
    else:
        with st.container(horizontal=True, vertical_alignment="center"):
            offer_key([])


def _take_files(*, disabled: bool) -> None:
    sources = [_FILES, _FOLDER]
    if Access.current().may_import_folders:
        sources.append(_ON_THIS_MACHINE)
    source = st.segmented_control(
        "Take scans from",
        sources,
        default=_FILES,
        required=True,
        label_visibility="collapsed",
        key="upload-source",
        persist_state="session",
    )
    if source == _ON_THIS_MACHINE:
        with st.form("folder", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            path = st.text_input("Path of a folder or zip, on the machine that runs Tumorboard").strip()
            if st.form_submit_button("Look", disabled=disabled) and path:
                draft_to_change().staging.use_folder(Path(path.strip('"')).expanduser())
        return
    many: Any = "directory" if source == _FOLDER else True
    files: Sequence[Any] = st.file_uploader(
        _INVITATION, accept_multiple_files=many, key=uploader_key(), disabled=disabled
    )
    if files:
        draft_to_change().staging.add((file.name, file) for file in files)
        release_uploads()
        st.rerun()


def _ask_whose_files(draft: Draft) -> None:
    names = listed(draft.staging.repeated_names(), 5)
    notice("warning", f"You dropped other files under names that are here already: {names}. Whose are they?")
    with st.container(horizontal=True):
        settle = draft.staging.settle
        st.button("Another patient's: keep them apart", on_click=settle, kwargs={"same_patient": False})
        st.button("The same patient's: replace the files", on_click=settle, kwargs={"same_patient": True})
        st.button("Start again", on_click=_start_again)


def _start_again() -> None:
    discard_draft()
    forget_last_job()


def _review(draft: Draft) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if folder := draft.staging.source_folder:
            small_print(f"From {folder}.")
        else:
            small_print(f"{counted(draft.staging.file_count, 'file')} received. Drop more to add them.")
        st.button("Start again", on_click=_start_again)
    if draft.is_stale:
        with st.spinner("Sorting the files"):
            draft.sort_files()
    positions = draft.staging.positions_left(draft.plan.cases)
    if not positions:
        discard_draft()
        st.rerun()
    corrected = [draft.corrected(position) for position in positions]
    with st.container(gap="xsmall"):
        for note in draft.plan.notes:
            notice("warning", note)
        if len(corrected) > 1 or draft.plan.table:
            height = min(_ROW_PIXELS * (len(corrected) + 1) + 3, 250)
            st.dataframe(preview_rows(corrected), hide_index=True, height=height, placeholder="")
        _choose_shown_case(draft, positions)
    form = CaseForm(draft, draft.shown)
    form.show()
    _offer_to_store(draft, [draft.plan.cases[position] for position in positions], corrected)
    form.show_thumbnails()


def _choose_shown_case(draft: Draft, positions: Sequence[int]) -> None:
    key = draft.widget_key("shown")

    def choose() -> None:
        draft.shown = st.session_state[key]

    if draft.shown not in positions:
        draft.shown = positions[0]
    if len(positions) > 1:
        names = [case.name or f"Case {number}" for number, case in enumerate(draft.plan.cases, 1)]
        st.session_state[key] = draft.shown
        label = f"{len(positions):,} cases found. Check or correct one"
        st.selectbox(label, positions, format_func=names.__getitem__, key=key, on_change=choose, width=420)


def _offer_to_store(draft: Draft, found: Sequence[FoundCase], corrected: Sequence[FoundCase]) -> None:
    left, middle, right = st.columns([2, 1, 1])
    models = left.multiselect(
        "Models", list(runnable_models()), DEFAULT_COMPARISON, key="upload-models", persist_state="session"
    )
    cohort = middle.text_input("Cohort", UPLOADS_COHORT, key="upload-cohort", persist_state="session").strip()
    with right:
        # What one upload's labels mean says nothing of the next one's.
        labels = choose_scheme("Labels of the reference mask", key=f"upload-labels-{draft.staging.name}")
    scheme = draft.plan.cases[draft.shown].scheme
    with st.container():
        if labels is None and isinstance(scheme, Scheme):
            notice("info", f"By its dataset.json, the labels are {scheme.title}.")
        elif labels is None and scheme:
            notice("warning", str(scheme))
    with st.container(horizontal=True, vertical_alignment="center"):
        started = st.button("Segment" if models else "Store without segmenting", type="primary")
        offer_key(corrected)
    if started:
        task = UploadTask.of(draft.staging, found, corrected, cohort=cohort, models=models, labels=labels)
        keep_key(corrected, cohort)
        follow(jobs.submit(task))


def choose_scheme(label: str, key: str = "labels") -> str | None:
    chosen = st.selectbox(
        label, list(_SCHEMES), format_func=_SCHEMES.__getitem__, key=key, persist_state="session"
    )
    return None if chosen == _DETECT else chosen


def uploader_key() -> str:
    return f"uploads-{st.session_state.get('upload_round', 0)}"


def release_uploads() -> None:
    if context := get_script_run_ctx():  # Streamlit would hold the files in memory until the tab closes
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    st.session_state["upload_round"] = st.session_state.get("upload_round", 0) + 1
