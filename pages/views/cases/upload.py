"""The form that takes patients' files: from the browser, or from a folder on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.imaging.formats.labels import SCHEMES, Scheme
from engine.reporting.tables import to_csv
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.workflows.cases.finding import key_rows
from engine.workflows.cases.plan import ImportPlan, preview_rows
from engine.workflows.cases.staging import Staging
from engine.workflows.cases.store import UPLOADS_COHORT
from engine.workflows.home.access import Access
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.runnable import runnable_models
from pages.views.cases.found_case import correct_case, show_thumbnails
from pages.widgets.job_progress import follow
from pages.widgets.page import notice, small_print

_DETECT = "detect"
_SCHEMES = {_DETECT: "Detect"} | {
    name: scheme.title[0].upper() + scheme.title[1:] for name, scheme in SCHEMES.items()
}
_SOURCES = ("Files or zips", "A folder", "A folder on this machine")
_INVITATION = (
    "Drop DICOM, NIfTI, NRRD or MetaImage here: T1, T1ce, T2 and FLAIR (or those that you have), with or "
    "without skull, and a reference mask or a table of cases if you have one"
)


def upload_form(*, busy: bool) -> None:
    _take_files(busy=busy)
    staging: Staging | None = st.session_state.get("staging")
    if busy or staging is None or not staging.exists:
        with st.container(horizontal=True, vertical_alignment="center"):
            offer_key()
        return
    count, folder = staging.contents
    if not (count or folder):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        small_print(
            f"From {folder}."
            if folder
            else f"{count:,} file{'s' * (count > 1)} received. Drop more to add them."
        )
        st.button("Start again", on_click=clear_upload_form)
    if "plan" not in st.session_state:
        with st.spinner("Sorting the files"):
            plan = staging.plan()
        st.session_state.update(plan=plan, corrected=list(plan.cases), thumbnails={})
    _review(staging, st.session_state["plan"])


def _take_files(*, busy: bool) -> None:
    source = st.segmented_control(
        "Take scans from",
        _SOURCES[: 2 + Access.current().may_import_folders],
        default=_SOURCES[0],
        required=True,
        label_visibility="collapsed",
    )
    if source == _SOURCES[2]:
        with st.form("folder", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            path = st.text_input("Path of a folder or zip, on the machine that runs Tumorboard")
            if st.form_submit_button("Look", disabled=busy) and path.strip():
                _changed_staging().use_folder(Path(path.strip().strip('"')).expanduser())
        return
    many: Any = "directory" if source == _SOURCES[1] else True
    files: Sequence[Any] = st.file_uploader(
        _INVITATION, accept_multiple_files=many, key=uploader_key(), disabled=busy
    )
    if files:
        _changed_staging().add((file.name, file) for file in files)
        release_uploads()
        st.rerun()


def _changed_staging() -> Staging:
    st.session_state.pop("plan", None)
    st.session_state["plan_round"] = st.session_state.get("plan_round", 0) + 1
    if "staging" not in st.session_state or not st.session_state["staging"].exists:
        st.session_state["staging"] = Staging.new()
    staging: Staging = st.session_state["staging"]
    return staging


def _review(staging: Staging, plan: ImportPlan) -> None:
    corrected, at, key = st.session_state["corrected"], 0, st.session_state["plan_round"]
    for note in plan.notes:
        notice("warning", note)
    table = st.container()
    if len(corrected) > 1:
        at = st.selectbox(
            f"{len(corrected):,} cases found. Check or correct one",
            range(len(corrected)),
            format_func=lambda at: plan.cases[at].name,
            key=f"found-{key}",
            width=420,
        )
    corrected[at], frames = correct_case(corrected[at], f"{key}-{at}")
    if len(corrected) > 1 or plan.table:
        table.dataframe(
            preview_rows(corrected),
            hide_index=True,
            height=min(38 + 35 * len(corrected), 250),
            placeholder="",
        )

    left, middle, right = st.columns([2, 1, 1])
    models = left.multiselect("Models", list(runnable_models()), default=DEFAULT_COMPARISON)
    cohort = middle.text_input("Cohort", UPLOADS_COHORT).strip()
    with right:
        labels = choose_scheme("Labels of the reference mask")
    if labels is None and (scheme := corrected[at].scheme):
        notice(
            *(
                ("info", f"By its dataset.json, the labels are {scheme.title}.")
                if isinstance(scheme, Scheme)
                else ("warning", scheme)
            )
        )
    st.session_state["pseudonym_key"] = key_rows(corrected)
    with st.container(horizontal=True, vertical_alignment="center"):
        started = st.button("Segment" if models else "Store without segmenting", type="primary")
        offer_key()
    if started:
        follow(jobs.submit_upload(staging, plan.cases, corrected, cohort, models, labels))
    show_thumbnails(plan.cases[at], frames, st.session_state["thumbnails"].setdefault(at, {}))


def offer_key() -> None:
    """It is held for this browser tab only."""
    if rows := st.session_state.get("pseudonym_key"):
        st.download_button(
            "Download the key to the pseudonyms", to_csv(rows), "key.csv", "text/csv", on_click="ignore"
        )
        small_print("Tumorboard keeps no name, number or birth date from DICOM, and no copy of this key.")


def choose_scheme(label: str) -> str | None:
    chosen = st.selectbox(label, list(_SCHEMES), format_func=_SCHEMES.__getitem__)
    return None if chosen == _DETECT else chosen


def uploader_key() -> str:
    return f"uploads-{st.session_state.get('upload_round', 0)}"


def release_uploads() -> None:
    if context := get_script_run_ctx():  # Streamlit would hold the files in memory until the tab closes
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    st.session_state["upload_round"] = st.session_state.get("upload_round", 0) + 1


def clear_upload_form() -> None:
    st.session_state.pop("plan", None)
    if staging := st.session_state.pop("staging", None):
        staging.remove()
