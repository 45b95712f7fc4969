"""The classifiers' estimates for one stored case."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.reporting.studies.estimates import diagnosis_headline, estimate_rows, estimate_text
from engine.reporting.studies.shap_figures import waterfall
from engine.reporting.studies.tables import metric_text
from engine.segmenters.registry import DEFAULT_MODEL
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.diagnosis.saved_classifiers import Classifier, list_classifiers
from engine.workflows.diagnosis.store import stored_diagnosis
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import all_models
from engine.workflows.reports.store import REFERENCE_TITLE, Outline
from pages.widgets.case_choice import link_to_cases
from pages.widgets.case_labels import SYNTHETIC, case_label
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import PAGES, addressed, heading, notice, small_print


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
            f"{card.pipeline_name}. Cross-validated AUC {metric_text(card.metrics['auc'])} "
            f"in {counted(card.patients, 'patient')}."
        )
        notice("info", estimate["scope"])
        for text in estimate["notices"]:
            notice("warning", text)
    if shap := estimate.get("shap"):
        with right:
            chart(waterfall(shap["class"], shap["base"], shap["values"]), f"waterfall-{classifier.name}")
