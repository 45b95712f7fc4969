"""Starting, following and resuming trainings and searches."""

import streamlit as st

from engine.graphs.methods import LEAST_K, METHODS, MOST_K
from engine.reporting.training.figures import learning_curve, rate_sensitivity, trials_by_rate
from engine.reporting.training.model_cards import search_headline, trial_rows
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.jobs import queue as jobs
from engine.workflows.models.runnable import runnable_models
from engine.workflows.training import store as runs
from engine.workflows.training.store import Kind, Run, TrainingRequest
from engine.workflows.typed_settings import parse_changes
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import follow, show_progress
from pages.widgets.page import heading, shown_errors, small_print

_SCRATCH, _FINE_TUNE = "Train from scratch", "Fine-tune a trained model"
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
    fine_tune = (
        st.radio("Start", [_SCRATCH, _FINE_TUNE], horizontal=True, label_visibility="collapsed") == _FINE_TUNE
    )
    trained = [name for name, model in runnable_models().items() if model.trained]
    with st.form(kind, enter_to_submit=False):
        columns = st.columns(4)
        model = columns[0].selectbox("Model", trained if fine_tune else list(ARCHITECTURES))
        cohort = columns[1].selectbox("Cohort", cohorts)
        name = columns[2].text_input("Name", placeholder="MODEL-COHORT").strip()
        usual = str(runs.SHORT_TRIALS["recipe.epochs"]) if searching else "The model's own"
        epochs = columns[3].number_input(
            "Epochs of each trial" if searching else "Epochs", 1, value=None, placeholder=usual
        )
        with st.expander("More settings"):
            columns = st.columns(4)
            preset = columns[0].selectbox("Preset", ["compact", "paper"], disabled=fine_tune)
            seed = columns[1].number_input("Seed", 0, 2**31, 0)
            trials = columns[2].number_input("Trials", 1, 1000, runs.DEFAULT_TRIALS) if searching else 0
            left, right = st.columns(2)
            method = left.selectbox(
                "Supervoxel algorithm", list(METHODS), None, METHODS.__getitem__, placeholder=_FOR_GRAPHS
            )
            k = right.number_input("K", LEAST_K, MOST_K, None, 1000, placeholder=_FOR_GRAPHS)
            terms = st.text_input("The data's source and terms, for the card").strip()
            lines = st.text_area(
                "Settings as on a model's card, one a line", placeholder="recipe.learning_rate=0.002"
            )
        small_print(f"{_SPLITS} {_SEARCH if searching else ''}")
        if st.form_submit_button("Start the search" if searching else "Start training", type="primary"):
            with shown_errors():
                chosen: dict[str, object] = {"recipe.epochs": epochs, "supervoxels.count": k}
                chosen |= dict.fromkeys(("supervoxels.method", "refined_supervoxels.method"), method)
                changes = {key: value for key, value in chosen.items() if value}
                changes |= parse_changes(lines.splitlines())
                request = TrainingRequest(
                    model, cohort, name or None, preset, changes, seed, terms or "Not stated.", fine_tune
                )
                follow(jobs.submit_run(kind, request, trials))


def run_list(kind: Kind) -> None:
    stored = runs.list_runs(kind)
    under_way = {jobs.run_name(job): job for job in jobs.active_jobs() if job.kind == kind}
    for name in dict.fromkeys([*under_way, *stored]):
        with st.container(border=True), shown_errors():
            heading(name)
            if job := under_way.get(name):
                show_progress(job.id)
            running = bool(job) or runs.is_running(stored[name])
            st.fragment(_show_run, run_every=3 if running else None)(kind, name, running and not job)
            if not running:
                _offer(stored[name])
            elif not job:
                small_print("It is stopping, or is running in a terminal.")


def _show_run(kind: Kind, name: str, elsewhere: bool) -> None:
    run = runs.list_runs(kind).get(name)
    if elsewhere and not (run and runs.is_running(run)):
        st.rerun()
    if run is None:
        return
    unit = "epochs" if kind == "training" else "trials"
    standing = search_headline(run.done) if kind == "searches" and run.done else ""
    small_print(
        f"{run.request.model} on '{run.request.cohort}': {len(run.done)} of {run.total} {unit} done. "
        + standing
    )
    if run.done and kind == "training":
        chart(learning_curve(run.done), f"{name}-curve")
    elif run.done:
        left, right = st.columns(2, gap="large")
        with left:
            chart(rate_sensitivity(run.done), f"{name}-learning-rates")
        with right:
            chart(trials_by_rate(run.done), f"{name}-trials")
        st.dataframe(trial_rows(run.done), hide_index=True)


def _offer(run: Run) -> None:
    is_search = run.kind == "searches"
    with st.container(horizontal=True):
        if (len(run.done) < run.total or not is_search) and st.button(
            "Resume", f"resume-{run.name}", type="primary"
        ):
            follow(jobs.submit_run(run.kind, run.request, run.total))
        if is_search and run.done:
            if st.button("Train with the best settings", f"best-{run.name}"):
                job_id = jobs.submit_run("training", runs.best_request(run))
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
