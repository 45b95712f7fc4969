"""The form that takes another tool's masks."""

from textwrap import shorten

import streamlit as st

from engine.imaging.discovery.search import files_in_upload
from engine.workflows.jobs import queue as jobs
from engine.workflows.segmentation.imported_masks import OVERLAP_ANSWERS, match_masks
from pages.views.cases.upload import choose_scheme, uploader_key
from pages.views.models.model_card import OVERLAP_TITLES
from pages.widgets.job_progress import follow
from pages.widgets.page import notice, small_print


def mask_import_form(cohorts: list[str], *, busy: bool) -> None:
    uploads = st.file_uploader(
        "Drop masks from nnU-Net, MONAI or a second reader here, as NIfTI files or a zip, "
        "named after their cases",
        accept_multiple_files=True,
        key=f"masks-{uploader_key()}",
    )
    columns = st.columns(4)
    name = columns[0].text_input("Name of the model", placeholder="nnunet-v2").strip()
    cohort = columns[1].selectbox("Cohort", cohorts)
    answer = columns[2].selectbox(
        "Did it see these patients?", list(OVERLAP_TITLES), format_func=OVERLAP_TITLES.__getitem__
    )
    with columns[3]:
        labels = choose_scheme("Labels of the masks")
    if not uploads:
        return
    matching = match_masks(files_in_upload([(file.name, file) for file in uploads]), cohort)
    rows = [
        {"File": file, "Case": "", "Left over, because": reason}
        for file, reason in matching.left_over.items()
    ]
    rows += [
        {"File": entry.name, "Case": row.name, "Left over, because": ""} for row, entry in matching.pairs
    ]
    notice(
        "warning" if matching.left_over else "info",
        f"{len(matching.pairs)} of {len(rows)} files match a case.",
    )
    st.dataframe(rows, hide_index=True)
    if without := matching.cases_without_mask:
        small_print(f"Cases with no file here ({len(without):,}): {shorten(', '.join(without), 600)}")
    if st.button("Import the matched masks", type="primary", disabled=busy or not matching.pairs):
        follow(jobs.submit_masks(matching.pairs, name, labels, OVERLAP_ANSWERS[answer]))
