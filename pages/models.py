"""Models: their cards; training, fine-tuning and searching; and masks from other tools."""

from typing import Any

import streamlit as st

from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import REGIONS
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from engine.workflows.models import catalogue
from engine.workflows.segmentation.mask_jobs import MaskImportTask
from engine.workflows.training.store import Kind
from pages.views.cases.upload import release_uploads
from pages.views.models.mask_import import mask_import_form
from pages.views.models.model_card import model_card
from pages.views.models.run_forms import run_form, run_list
from pages.widgets.charts import download_rows
from pages.widgets.job_progress import show_outcome, show_progress
from pages.widgets.page import PAGES, addressed, lead, notice, page, small_print

VIEWS = {
    "Cards": "",
    "Train": "Train a model on your cases, or fine-tune one. It can be stopped and resumed.",
    "Search": "Search for the settings that suit a cohort best.",
    "Import masks": "Add another tool's masks as a model, to compare it with ours.",
}


def table_row(model: dict[str, Any]) -> dict[str, str]:
    needs = ", ".join(ROLE_TITLES[name] for name in model["sequences"])
    if needs and not model["needs_all_sequences"]:
        needs = "Any sequence"
    dice = model["validation_dice"] or {}
    return {
        "Model": model["name"],
        "Origin": "untrained" if model["how_to_train"] else model["origin"],
        "What it is": model["summary"],
        "Needs": needs,
        **{f"Dice {region}": f"{dice[region]:.3f}" if region in dice else "" for region in REGIONS},
    }


def show_cards(described: list[dict[str, Any]]) -> None:
    by_name = {model["name"]: model for model in described}
    name = addressed(st.selectbox, "Model", list(by_name), "model", width=360, label_visibility="collapsed")
    if advice := by_name[name]["how_to_train"]:
        notice("info", f"{name} is untrained: we have no scans to train it on. {advice}")
    else:
        model_card(catalogue.model_named(name))
    rows = [table_row(model) for model in described]
    st.dataframe(rows, hide_index=True, height="content")
    small_print(
        "Dice is the mean over each model's own validation cases, which are few. It does not rank the models."
    )
    download_rows("Download list", rows, "models")


def readiness(described: list[dict[str, Any]]) -> str:
    ready = [model for model in described if model["trained"]]
    imported = [model for model in described if model["origin"] == "imported"]
    sentence = f"{len(ready)} models are ready to run"
    if imported:
        sentence += f", beside {len(imported)} imported"
    device = jobs.worker_device()
    return f"{sentence}. They run on: {device}." if device else f"{sentence}."


def show_mask_import(cohorts: list[str]) -> None:
    importing = jobs.active_tasks(MaskImportTask)
    with st.container():
        for job_id in importing:
            show_progress(job_id)
    mask_import_form(cohorts, busy=bool(importing))


with page("Models"):
    described = catalogue.describe_models()
    cohorts = case_store.list_cohorts()
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.container()
        view = addressed(
            st.segmented_control,
            "View",
            list(VIEWS),
            "view",
            resets=["model"],
            required=True,
            label_visibility="collapsed",
        )
    with title:
        lead(VIEWS[view] or readiness(described))
    with st.container():
        job = show_outcome()
        if job and job.kind == MaskImportTask.kind and job.status == "done" and not job.problems:
            release_uploads()

    if view == "Cards":
        show_cards(described)
    elif not cohorts:
        notice("info", "This needs stored cases. Add them on the Cases page.")
        st.page_link(PAGES["Cases"], label="Go to Cases")
    elif view == "Import masks":
        show_mask_import(cohorts)
    else:
        kind: Kind = "training" if view == "Train" else "searches"
        run_form(kind, cohorts)
        run_list(kind)
