"""The saved classifiers, and their estimates."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.reporting.studies.tables import index_cells
from engine.reporting.tables import table_html
from engine.tables.sheets import SHEET_SUFFIXES
from engine.wording import counted
from engine.workflows.diagnosis.saved_classifiers import delete_classifier, list_classifiers
from engine.workflows.jobs import queue as jobs
from pages.widgets.charts import download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import addressed, heading, number_in_address, small_print


def classifiers_view(controls: DeltaGenerator) -> str:
    classifiers = list_classifiers()
    rows = [
        {
            "Classifier": name,
            "Pipeline": one.card.pipeline_name,
            "Classes": ", ".join(one.card.classes),
            "Takes": one.takes,
        }
        | index_cells(one.card.indices, ("auc", "balanced_accuracy"))
        | {"Patients": f"{one.card.patients:,}"}
        for name, one in classifiers.items()
    ]
    if rows:
        st.html(
            table_html(rows, notes={name: ["shipped"] for name, one in classifiers.items() if one.is_shipped})
        )
        download_rows("Download list", rows, "classifiers")
    for terms in dict.fromkeys(one.card.data_terms for one in classifiers.values() if one.is_shipped):
        small_print(f"Training data: {terms}")
    if own := [name for name, one in classifiers.items() if not one.is_shipped]:
        heading("Your classifiers")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = addressed(st.selectbox, "Classifier", own, "classifier", width=360)
            with st.popover("Delete"):
                st.button("Delete for good", on_click=delete_classifier, args=(name,))
        if classifiers[name].card.pipeline:
            _apply_to_table(name)
    return (
        f"{counted(len(classifiers), 'classifier')} can be applied. Any pipeline "
        f"of your studies can be saved as another."
    )


def _apply_to_table(name: str) -> None:
    upload = st.file_uploader(
        "Apply it to new cases: a CSV or Excel file with the same columns", SHEET_SUFFIXES
    )
    submit = partial(jobs.submit_table_diagnosis, name, upload.name, upload.getvalue()) if upload else None
    offer_job("table_diagnosis", "Apply", submit)
    job = jobs.get_job(number_in_address("applied") or 0)
    if job and job.result.get("classifier") == name:
        st.dataframe(job.result["rows"], hide_index=True)
        download_rows("Download estimates", job.result["rows"], "estimates")
