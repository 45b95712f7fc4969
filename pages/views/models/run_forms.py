"""Starting, following and resuming trainings and searches."""

from typing import Any

import streamlit as st

from engine.graphs.methods import LEAST_K, METHODS, MOST_K
from engine.reporting.training.figures import learning_curve, rate_sensitivity, trials_by_rate
from engine.reporting.training.model_cards import search_headline, trial_rows
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models.runnable import runnable_models
from engine.workflows.training import store as runs
from engine.workflows.training.jobs import runs_under_way, submit_run
from engine.workflows.training.store import Kind, Run, TrainingRequest
from engine.workflows.typed_settings import parse_changes
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import follow, show_progress
from pages.widgets.page import heading, kept_choice, shown_errors, small_print

_SCRATCH = "Train from scratch"
_FINE_TUNE = "Fine-tune a trained model"
_FOR_GRAPHS = "For the supervoxel networks only"
_SPLITS = (
    "A cohort's own split is used if it has one. If not, its patients are divided 70 / 15 / 15 by the seed. "
    "Test patients are never read."
)
_SEARCH = (
    "Each trial is a short training. The first ones change only the learning rate; the rest are chosen by "
    "Bayesian search. The best trial's score is flattered by having been chosen."
)


def run_form(kind: Kind, cohorts: list[str]) -> None:
    searching = kind == "searches"
    cohort_column, others_column, start_column = st.columns([1, 1, 2], vertical_alignment="bottom")
    with cohort_column:
        cohort = kept_choice("Cohort", cohorts, "training-cohort")
    more_cohorts = others_column.multiselect(
        "Also learn from", cohorts, key="more-cohorts", placeholder="No other"
    )
    start = start_column.radio("Start", [_SCRATCH, _FINE_TUNE], horizontal=True, label_visibility="collapsed")
    fine_tune = start == _FINE_TUNE

    with st.form(kind, enter_to_submit=False):
        model_column, name_column, epochs_column = st.columns(3)
        model = model_column.selectbox("Model", _models(fine_tune), key=f"model-{start}")
        name = name_column.text_input("Name", placeholder="MODEL-COHORT").strip()
        if searching:
            usual = str(runs.SHORT_TRIALS["recipe.epochs"])
            epochs = epochs_column.number_input("Epochs of each trial", 1, value=None, placeholder=usual)
        else:
            epochs = epochs_column.number_input("Epochs", 1, value=None, placeholder="The model's own")
        with st.expander("More settings"):
            columns = st.columns(4)
            preset = columns[0].selectbox("Preset", ["compact", "paper"], disabled=fine_tune)
            seed = columns[1].number_input("Seed", 0, 2**31, 0)
            trials = columns[2].number_input("Trials", 1, 1000, runs.DEFAULT_TRIALS) if searching else 0
            changes = _supervoxel_changes()
            terms = st.text_input("The data's source and terms, for the card").strip()
            lines = st.text_area(
                "Settings as on a model's card, one a line", placeholder="recipe.learning_rate=0.002"
            )
        small_print(f"{_SPLITS} {_SEARCH}" if searching else _SPLITS)
        if not st.form_submit_button("Start the search" if searching else "Start training", type="primary"):
            return
        with shown_errors():
            if epochs:
                changes["recipe.epochs"] = epochs
            request = TrainingRequest(
                model,
                cohort,
                more_cohorts=more_cohorts,
                name=name or None,
                preset=preset,
                changes=changes | parse_changes(lines.splitlines()),
                seed=seed,
                data_terms=terms or TrainingRequest.data_terms,
                fine_tune=fine_tune,
            )
            follow(submit_run(kind, request, trials))


def _models(fine_tune: bool) -> list[str]:
    if fine_tune:
        return [name for name, model in runnable_models().items() if model.trained]
    return list(ARCHITECTURES)


def _supervoxel_changes() -> dict[str, Any]:
    left, right = st.columns(2)
    method = left.selectbox(
        "Supervoxel algorithm",
        list(METHODS),
        index=None,
        format_func=METHODS.__getitem__,
        placeholder=_FOR_GRAPHS,
    )
    k = right.number_input("K", LEAST_K, MOST_K, value=None, step=1000, placeholder=_FOR_GRAPHS)
    changes: dict[str, Any] = {}
    if k:
        changes["supervoxels.count"] = k
    if method:
        changes["supervoxels.method"] = method
        changes["refined_supervoxels.method"] = method
    return changes


def run_list(kind: Kind) -> None:
    stored = runs.list_runs(kind)
    job_ids = runs_under_way(kind)
    for name in dict.fromkeys([*job_ids, *stored]):
        with st.container(border=True), shown_errors():
            heading(name)
            if name in job_ids:
                show_progress(job_ids[name])
                st.fragment(_show_run, run_every=3)(kind, name)
            elif runs.is_running(stored[name]):
                st.fragment(_watch_run_elsewhere, run_every=3)(kind, name)
                small_print("It is stopping, or is running in a terminal.")
            else:
                _show_run(kind, name)
                _offer_actions(stored[name])


def _watch_run_elsewhere(kind: Kind, name: str) -> None:
    run = runs.list_runs(kind).get(name)
    if run is None or not runs.is_running(run):
        st.rerun()
    _show_run(kind, name)


def _show_run(kind: Kind, name: str) -> None:
    run = runs.list_runs(kind).get(name)
    if run is None:
        return
    cohorts = " and ".join(f"'{cohort}'" for cohort in run.request.cohorts)
    unit = "epochs" if kind == "training" else "trials"
    standing = f"{run.request.model} on {cohorts}: {len(run.done)} of {run.total} {unit} done."
    if not run.done:
        small_print(standing)
    elif kind == "training":
        small_print(standing)
        chart(learning_curve(run.done), f"{name}-curve")
    else:
        small_print(f"{standing} {search_headline(run.done)}")
        left, right = st.columns(2, gap="large")
        with left:
            chart(rate_sensitivity(run.done), f"{name}-learning-rates")
        with right:
            chart(trials_by_rate(run.done), f"{name}-trials")
        st.dataframe(trial_rows(run.done), hide_index=True)


def _offer_actions(run: Run) -> None:
    is_search = run.kind == "searches"
    can_resume = not is_search or len(run.done) < run.total
    with st.container(horizontal=True):
        if can_resume and st.button("Resume", f"resume-{run.name}", type="primary"):
            follow(submit_run(run.kind, run.request, run.total))
        if is_search and run.done:
            if st.button("Train with the best settings", f"best-{run.name}"):
                job_id = submit_run("training", runs.best_request(run))
                st.query_params["view"] = "Train"
                follow(job_id)
            download_rows("Download trials", trial_rows(run.done), f"{run.name}-trials")
        if st.button("Discard", f"discard-{run.name}"):
            _confirm_discarding(run)


@st.dialog("Discard this run?")
def _confirm_discarding(run: Run) -> None:
    small_print(f"What {run.name} has done so far is removed for good.")
    if st.button("Discard for good", type="primary"):
        with shown_errors():
            runs.discard_run(run)
            st.rerun()
