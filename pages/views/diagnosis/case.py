"""The classifiers' estimates for one stored case."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.reporting.studies.estimates import Estimate, diagnosis_headline, estimate_rows, estimate_text
from engine.reporting.studies.shap_figures import waterfall
from engine.reporting.studies.tables import metric_text
from engine.segmenters.registry import DEFAULT_MODEL
from engine.wording import counted
from engine.workflows.cases import store as case_store
from engine.workflows.cases.store import StoredCase
from engine.workflows.diagnosis.jobs import DiagnosisTask
from engine.workflows.diagnosis.saved_classifiers import classifier_named
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.catalogue import models_for
from pages.widgets.case_choice import link_to_cases
from pages.widgets.case_labels import SYNTHETIC, case_label
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.names import case_name
from pages.widgets.page import PAGES, addressed, heading, notice, small_print


def case_view(controls: DeltaGenerator) -> str:
    """Returns its answer in a sentence."""
    cases = case_store.list_cases()
    if not cases:
        link_to_cases()
        return "There is no case to diagnose yet."
    with controls:
        store = _choose_case_and_mask(cases)
    row = store.row
    if row.synthetic:
        notice("warning", SYNTHETIC)
    if store.held_back:
        st.page_link(PAGES["Correct"], label="Check and confirm the mask", query_params={"case": str(row.id)})
        st.page_link(PAGES["Cases"], label="Edit the case's details")
        return store.held_back

    diagnosis = store.diagnosis()
    waiting = store.waiting_classifiers()
    action = f"Apply {counted(len(waiting), 'new classifier')}" if diagnosis.outcomes else "Diagnose"
    offer_job(
        "diagnosis", action, partial(jobs.submit, DiagnosisTask(row.id, store.segmenter)) if waiting else None
    )
    if not diagnosis.outcomes:
        return f"{case_name(row)} has not been diagnosed in this mask yet."
    for estimate in diagnosis.estimates.values():
        _show_estimate(estimate)
    for name, reason in diagnosis.not_offered.items():
        small_print(f"{name} is not offered. {reason}")
    download_rows("Download estimates", estimate_rows([diagnosis]), "estimates")
    return diagnosis_headline(diagnosis)


def _choose_case_and_mask(cases: list[StoredCase]) -> DiagnosisStore:
    by_id = {str(case.id): case for case in cases}
    labels = {key: case_label(case) for key, case in by_id.items()}
    row = by_id[
        addressed(
            st.selectbox, "Case", list(by_id), "case", pinned=True, resets=("mask",), format_func=labels.get
        )
    ]
    usual = "Reference" if row.reference_digest else DEFAULT_MODEL
    others = [name for name in models_for(row) if name != usual]
    segmenter = addressed(st.selectbox, "Mask", ["", *others], "mask", format_func=lambda name: name or usual)
    return DiagnosisStore(row, segmenter or None)


def _show_estimate(estimate: Estimate) -> None:
    left, right = st.container(border=True).columns([2, 3], gap="large")
    with left:
        heading(f"{estimate.classifier}: {estimate_text(estimate)}")
        pipeline = classifier_named(estimate.classifier).card.pipeline_name
        small_print(
            f"{pipeline}. Cross-validated AUC {metric_text(estimate.auc)} "
            f"in {counted(estimate.patients, 'patient')}."
        )
        notice("info", estimate.scope)
        for text in estimate.notices:
            notice("warning", text)
    if explanation := estimate.explanation:
        with right:
            figure = waterfall(explanation.explained_class, explanation.base, explanation.values)
            chart(figure, f"waterfall-{estimate.classifier}")
