"""The form that takes another tool's masks."""

import streamlit as st

from engine.imaging.discovery.search import files_in_upload
from engine.wording import counted, listed
from engine.workflows.jobs import queue as jobs
from engine.workflows.segmentation.imported_masks import (
    OVERLAP_ANSWERS,
    Matching,
    declarations_of,
    match_masks,
)
from engine.workflows.segmentation.mask_jobs import MaskImportTask
from pages.views.cases.upload import choose_scheme, uploader_key
from pages.views.models.model_card import OVERLAP_TITLES
from pages.widgets.charts import show_rows
from pages.widgets.job_progress import follow
from pages.widgets.names import names_hidden
from pages.widgets.page import kept_choice, notice, small_print


def mask_import_form(cohorts: list[str], *, busy: bool) -> None:
    uploads = st.file_uploader(
        "Drop masks from nnU-Net, MONAI, 3D Slicer or a second reader here, as NIfTI, NRRD, DICOM SEG or "
        "RTSTRUCT files or a zip, named after their cases",
        accept_multiple_files=True,
        key=f"masks-{uploader_key()}",
    )
    columns = st.columns(4)
    model = columns[0].text_input("Name of the model", placeholder="nnunet-v2").strip()
    with columns[1]:
        cohort = kept_choice("Cohort", cohorts, "masks-cohort")
    answer = columns[2].selectbox(
        "Did it see these patients?", list(OVERLAP_TITLES), format_func=OVERLAP_TITLES.__getitem__
    )
    with columns[3]:
        labels = choose_scheme("Labels of the masks")
    if not uploads:
        return
    matching = match_masks(files_in_upload([(file.name, file) for file in uploads]), cohort)
    _show_matching(matching)
    may_import = bool(matching.pairs) and _may_replace(matching, model, cohort)
    if st.button("Import the matched masks", type="primary", disabled=busy or not may_import):
        follow(jobs.submit(MaskImportTask.of(matching, model, labels, OVERLAP_ANSWERS[answer])))


def _show_matching(matching: Matching) -> None:
    left_over = [
        {"File": file, "Case": "", "Left over, because": reason}
        for file, reason in matching.left_over.items()
    ]
    matched = [
        {"File": entry.name, "Case": row.name, "Left over, because": ""}
        for row, entries in matching.pairs
        for entry in entries
    ]
    rows = left_over + matched
    if names_hidden():
        rows = [row | {"File": f"File {number}"} for number, row in enumerate(rows, 1)]
    notice("warning" if left_over else "info", f"{len(matched)} of {len(rows)} files match a case.")
    show_rows(rows)
    without = matching.cases_without_mask
    if without:
        small_print(f"Cases with no file here ({len(without):,}): {listed(without, most=20)}")


def _may_replace(matching: Matching, model: str, cohort: str) -> bool:
    """Asks first, if the model has masks of any of these cases."""
    held = declarations_of(model, [cohort])
    replaced = [row for row, _ in matching.pairs if row.id in held]
    if not replaced:
        return True
    notice(
        "warning",
        f"{model} already has masks of {listed([row.name for row in replaced])}. To keep them, choose "
        "another name. What was declared of these patients stays, unless you answer yes or no above.",
    )
    # The key ties the answer to this model and these cases.
    key = f"replace-{uploader_key()}-{model}-{hash(tuple(row.id for row in replaced))}"
    return st.checkbox(f"Replace {counted(len(replaced), 'mask')}", key=key)
