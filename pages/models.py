"""Models: their cards; training, fine-tuning and searching; and masks from other tools."""

from typing import Any

import streamlit as st

from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import REGIONS
from engine.workflows.cases import store as case_store
from engine.workflows.jobs import queue as jobs
from engine.workflows.models import catalogue
from pages.views.cases.upload import release_uploads
from pages.views.models.mask_import import mask_import_form
from pages.views.models.model_card import model_card
from pages.views.models.run_forms import run_form, run_list
from pages.widgets.charts import download_rows
from pages.widgets.job_progress import problems_of, show_outcome, show_progress
from pages.widgets.page import PAGES, addressed, lead, notice, page, small_print

VIEWS = {
    "Cards": "",
    "Train": "Train a model on your cases, or fine-tune one. It can be stopped and resumed.",
    "Search": "Search for the settings that suit a cohort best.",
    "Import masks": "Add another tool's masks as a model, to compare it with ours.",
}


def table_row(model: dict[str, Any]) -> dict[str, Any]:
    sequences, dice = (
        ", ".join(ROLE_TITLES[name] for name in model["sequences"]),
        model["validation_dice"] or {},
    )
    return {
        "Model": model["name"],
        "Origin": "untrained" if model["how_to_train"] else model["origin"],
        "What it is": model["summary"],
        "Needs": sequences if model["needs_all_sequences"] or not sequences else "Any sequence",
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


with page("Models"):
    described, cohorts = catalogue.describe_models(), case_store.list_cohorts()
    with st.container(horizontal=True, vertical_alignment="center"):
        title = st.container()
        view = addressed(
            st.segmented_control, "View", list(VIEWS), "view", required=True, label_visibility="collapsed"
        )
    with title:
        ready = sum(one["trained"] for one in described)
        imported = sum(one["origin"] == "imported" for one in described)
        lead(
            VIEWS[view]
            or f"{ready} models are ready to run{f', beside {imported} imported' if imported else ''}."
            + (f" They run on: {device}." if (device := jobs.worker_device()) else "")
        )
    with st.container():
        job = show_outcome()
        if job and job.kind == "masks" and job.status == "done" and not problems_of(job):
            release_uploads()

    if view == "Cards":
        show_cards(described)
    elif not cohorts:
        notice(
            "info",
            "This needs stored cases. Add them on the Cases page, or with tumorboard import.",
        )
        st.page_link(PAGES["Cases"], label="Go to Cases")
    elif view == "Import masks":
        importing = [one for one in jobs.active_jobs() if one.kind == "masks"]
        with st.container():
            for one in importing:
                show_progress(one.id)
        mask_import_form(cohorts, busy=bool(importing))
    else:
        run_form("training" if view == "Train" else "searches", cohorts)
        run_list("training" if view == "Train" else "searches")
