"""The saved classifiers: their list, their estimates for a table, and their validation."""

from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from engine.reporting.studies.tables import metric_cells
from engine.reporting.tables import table_html
from engine.tables.sheets import SHEET_SUFFIXES, header_of
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.diagnosis.saved_classifiers import Classifier, delete_classifier, list_classifiers
from engine.workflows.jobs import queue as jobs
from engine.workflows.jobs.task import stage_table
from engine.workflows.studies.jobs import StudyTask, TableDiagnosisTask, TableEstimates
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.cohort_columns import CohortColumns
from pages.widgets.charts import download_rows, show_rows
from pages.widgets.job_progress import follow, offer_job
from pages.widgets.names import names_hidden
from pages.widgets.page import (
    addressed,
    heading,
    kept_choice,
    notice,
    number_in_address,
    shown_errors,
    small_print,
)


def classifiers_view(controls: DeltaGenerator) -> str:
    classifiers = list_classifiers()
    if not classifiers:
        return "There is no classifier yet. Save one from a study."
    _list(list(classifiers.values()))
    heading("Use a classifier")
    own_first = sorted(classifiers, key=lambda name: classifiers[name].is_shipped)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        saved = classifiers[
            addressed(
                st.selectbox,
                "Classifier",
                own_first,
                "classifier",
                pinned=True,
                resets=["applied"],
                width=360,
            )
        ]
        if not saved.is_shipped:
            with st.popover("Delete"):
                st.button("Delete for good", on_click=_delete, args=(saved.name,))
    if not saved.is_shipped and (
        saved.released or (saved.card.model and saved.card.model.holds_training_rows)
    ):
        notice(
            "warning",
            "An earlier version saved this classifier, and it still holds its training patients' rows. "
            "To pass it on, save it again from its study.",
        )
    upload = None
    if saved.card.source.kind != "slices":
        upload = st.file_uploader(
            "New cases: a CSV or Excel file with the same columns",
            SHEET_SUFFIXES,
            on_change=_forget_estimates,
        )
        _apply_to_table(saved, upload)
    with shown_errors():
        _validate(saved, upload)
    return (
        f"{counted(len(classifiers), 'classifier')} can be applied. Any pipeline of your studies can "
        "be saved as another."
    )


def _list(classifiers: Sequence[Classifier]) -> None:
    rows = [
        {
            "Classifier": saved.name,
            "Pipeline": saved.card.pipeline_name,
            "Classes": ", ".join(saved.card.classes),
            "Takes": saved.takes,
            **metric_cells(saved.card.metrics, ("auc", "balanced_accuracy")),
            "Patients": f"{saved.card.patients:,}",
        }
        for saved in classifiers
    ]
    shipped = [saved for saved in classifiers if saved.is_shipped]
    st.html(table_html(rows, notes={saved.name: ["shipped"] for saved in shipped}))
    download_rows("Download list", rows, "classifiers")
    for terms in dict.fromkeys(saved.card.data_terms for saved in shipped):
        small_print(f"Training data: {terms}")


def _delete(name: str) -> None:
    delete_classifier(name)
    st.query_params.pop("classifier", None)
    _forget_estimates()


def _forget_estimates() -> None:
    st.query_params.pop("applied", None)


def _apply_to_table(saved: Classifier, upload: UploadedFile | None) -> None:
    def submit() -> int:
        assert upload is not None
        _forget_estimates()
        return jobs.submit(TableDiagnosisTask(saved.name, upload.name, stage_table(upload.getvalue())))

    offer_job(TableDiagnosisTask.kind, "Apply", submit if upload else None)
    job = jobs.get_job(number_in_address("applied") or 0)
    estimates = job.outcome if job else None
    if not isinstance(estimates, TableEstimates) or estimates.classifier != saved.name:
        return
    rows = estimates.rows
    if names_hidden():
        rows = [row | {"case": f"row {number}"} for number, row in enumerate(rows, 1)]
    else:
        heading(f"Estimates for {estimates.table or 'the table'}")
    show_rows(rows)
    download_rows("Download estimates", rows, "estimates")


def _validate(saved: Classifier, upload: UploadedFile | None) -> None:
    heading("Validate it on patients whose classes are known")
    cohorts = [] if saved.card.source.kind == "table" else case_store.list_cohorts()
    if not upload and not cohorts:
        small_print("Choose a file above." if saved.card.source.kind == "table" else "Import a cohort first.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cohort = None
        if upload:
            columns = header_of(upload.getvalue(), upload.name)
        else:
            cohort = kept_choice("Cohort", cohorts, "validation-cohort", width=360)
            columns = CohortColumns(cohort, case_store.cohort_cases(cohort)).names
        target = st.selectbox("Target", columns, index=None, placeholder="The column of classes", width=360)
        clicked = st.button("Validate", disabled=not target)
    if clicked:
        table = upload.name if upload else None
        request = StudyRequest(str(target), cohort, table, table_name=table, classifier=saved.name)
        follow(jobs.submit(StudyTask(request, stage_table(upload.getvalue()) if upload else None)))
