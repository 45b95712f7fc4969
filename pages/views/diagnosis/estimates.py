"""The saved classifiers, and their estimates."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.reporting.studies.estimates import diagnosis_headline, estimate_rows, estimate_text
from engine.reporting.studies.shap_figures import waterfall
from engine.reporting.studies.tables import index_cells, index_text
from engine.reporting.tables import table_html
from engine.segmenters.registry import DEFAULT_MODEL
from engine.tables.sheets import SHEET_SUFFIXES
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.diagnosis.saved_classifiers import Classifier, delete_classifier, list_classifiers
from engine.workflows.diagnosis.store import stored_diagnosis
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import all_models
from engine.workflows.reports.store import REFERENCE_TITLE, Outline
from pages.widgets.case_choice import link_to_cases
from pages.widgets.case_labels import SYNTHETIC, case_label
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import PAGES, addressed, heading, notice, number_in_address, small_print


def case_view(controls: DeltaGenerator) -> str:
    if not (cases := {str(case.id): case for case in case_store.list_cases()}):
        link_to_cases()
        return "There is no case to diagnose yet."
    with controls:
        row = cases[
            addressed(
                st.selectbox,
                "Case",
                list(cases),
                "case",
                pinned=True,
                format_func=lambda key: case_label(cases[key]),
            )
        ]
        usual = "Reference" if row.reference_digest else DEFAULT_MODEL
        options = ["", *(name for name in all_models() if name != usual)]
        segmenter = (
            addressed(st.selectbox, "Mask", options, "mask", format_func=lambda name: name or usual) or None
        )
    if row.synthetic:
        notice("warning", SYNTHETIC)
    if Outline.of(row, segmenter or (REFERENCE_TITLE if row.reference_digest else DEFAULT_MODEL)).held_back:
        st.page_link(PAGES["Correct"], label="Check and confirm the mask", query_params={"case": str(row.id)})
        return "This scan is from after treatment, so no estimate is given until its mask is confirmed."
    diagnosis = stored_diagnosis(row, segmenter)
    offer_job(
        "diagnosis", "Diagnose", None if diagnosis else partial(jobs.submit_diagnosis, row.id, segmenter)
    )
    if not diagnosis:
        return f"{row.name} has not been diagnosed in this mask yet."
    classifiers = list_classifiers()
    for name, estimate in diagnosis["models"].items():
        _estimate(classifiers[name], estimate)
    for name, reason in diagnosis["not_offered"].items():
        small_print(f"{name} is not offered. {reason}")
    download_rows("Download estimates", estimate_rows([diagnosis]), "estimates")
    return diagnosis_headline(diagnosis)


def _estimate(classifier: Classifier, estimate: Mapping[str, Any]) -> None:
    left, right = st.container(border=True).columns([2, 3], gap="large")
    with left:
        heading(f"{classifier.name}: {estimate_text(estimate)}")
        card = classifier.card
        small_print(
            f"{card.pipeline_name}. Cross-validated AUC {index_text(card.indices['auc'])} "
            f"in {counted(card.patients, 'patient')}."
        )
        notice("info", estimate["scope"])
        for text in estimate["notices"]:
            notice("warning", text)
    if shap := estimate.get("shap"):
        with right:
            chart(waterfall(shap["class"], shap["base"], shap["values"]), f"waterfall-{classifier.name}")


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
