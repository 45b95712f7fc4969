"""Benchmark: models ranked on a cohort, with how sure that is."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.evaluation.registry import METRICS
from engine.imaging.tumour_types import TumourType
from engine.reporting.benchmark.leaderboard import as_text, latex_table
from engine.reporting.benchmark.methods_text import exclusions
from engine.reporting.benchmark.standings import REGION_CHOICES, Measured, caveats, headline
from engine.reporting.tables import table_html
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted
from engine.workflows.benchmark import tables as benchmark_tables
from engine.workflows.benchmark.charts import CHARTS
from engine.workflows.benchmark.cohort import benchmark_cohorts, read_cohort
from engine.workflows.benchmark.jobs import BenchmarkTask
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import Benchmark, benchmark_of
from engine.workflows.cases.store import SHIPPED_COHORT, list_cohorts
from engine.workflows.jobs import queue as jobs
from pages.views.benchmark.details import VIEW_CHOICES, show_view
from pages.widgets.case_links import open_clicked_case
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import follow, show_outcome, show_progress
from pages.widgets.page import addressed, addressed_several, lead, notice, page, small_print

ALL_SPLITS = "All patients"
POOLED = "All types, pooled"
SEEN = {"out": "Leave them out", "in": "Include them"}
MISSING = {"out": "Leave them out", "miss": "Count them as its misses"}
_MOST_DAMAGE_NOTES = 5
COLUMNS = (
    "Tests are paired Wilcoxon tests with Holm's correction. Empty masks counts the cases in which the "
    "model's or the reference's region is empty: both empty score Dice 1, one empty Dice 0 and 374 mm. "
    "HD95 is BraTS 2023's. Time is the median. Memory is the most that a model took, beyond the scans and "
    "the libraries."
)


def choose_patients() -> Selection:
    names = benchmark_cohorts()
    linked = st.query_params.get("cohort")
    if linked and linked not in names and linked in list_cohorts():
        names.append(linked)  # so that reading it says why it cannot be benchmarked
    dependent = ("split", "type", "model", *VIEW_CHOICES)
    cohort = read_cohort(addressed(st.selectbox, "Cohort", names, "cohort", pinned=True, resets=dependent))
    split = addressed(
        st.selectbox, "Patients", [ALL_SPLITS, *cohort.splits], "split", resets=("type", *VIEW_CHOICES)
    )
    selection = Selection(cohort.name, split=None if split == ALL_SPLITS else split)
    types = [tumour_type.value for tumour_type in cohort.tumour_types(selection.split)]
    if len(types) < 2 and "type" not in st.query_params:
        return selection
    chosen = addressed(
        st.selectbox, "Tumour type", [*types, POOLED], "type", pinned=True, resets=VIEW_CHOICES
    )
    return replace(selection, tumour_type=None if chosen == POOLED else TumourType(chosen))


def choose_models(selection: Selection) -> Selection:
    cohort = read_cohort(selection.cohort)
    if "model" not in st.query_params:
        # The default follows what has been run, which a visit to Compare changes. Back must not.
        st.query_params["model"] = list(cohort.models_with_most_results or DEFAULT_COMPARISON)
    with st.popover("Models and settings"), st.container(width=560):
        models = addressed_several("Models", cohort.possible_models, "model", DEFAULT_COMPARISON)
        seen = addressed(
            st.radio,
            "Patients that a compared model has seen",
            list(SEEN),
            "seen",
            format_func=SEEN.get,
            horizontal=True,
        )
        missing = addressed(
            st.radio,
            "Cases for which an imported model has no mask",
            list(MISSING),
            "missing",
            format_func=MISSING.get,
            horizontal=True,
        )
        st.radio("The camera button on a chart saves", ["PNG", "SVG"], key="picture_format", horizontal=True)
    return replace(selection, models=models, include_seen=seen == "in", count_missing=missing == "miss")


def offer_to_run(benchmark: Benchmark) -> None:
    running = jobs.active_tasks(BenchmarkTask)
    for job_id in running:
        show_progress(job_id)
    show_outcome()
    if running or benchmark.cohort.name == SHIPPED_COHORT:
        return
    if benchmark.pending:
        label = f"Run {counted(len(benchmark.models), 'model')} on {counted(len(benchmark.pending), 'case')}"
    elif benchmark.retryable:
        label = "Try the failed cases again"
    else:
        return
    if st.button(label, type="primary"):
        follow(jobs.submit(BenchmarkTask(benchmark.selection)))


def show_notes(benchmark: Benchmark, measured: Measured) -> None:
    record = benchmark_tables.record_of(benchmark)
    notes = exclusions(record)
    if benchmark.cases:
        notes += caveats(measured)
    if notes:
        notice("warning" if record.seen_included or record.synthetic else "info", " ".join(notes))
    for damage in benchmark_tables.damage_notes(benchmark)[:_MOST_DAMAGE_NOTES]:
        notice("warning", damage)


def show_leaderboard(benchmark: Benchmark, measured: Measured) -> None:
    rows = benchmark_tables.leaderboard_rows(benchmark, measured)
    chart(CHARTS["leaderboard"](benchmark, measured), "leaderboard")
    colours = {model.name: model.colour for model in measured.models}
    notes = {model.name: model.notes for model in measured.models}
    st.html(table_html(as_text(measured, rows), colours, notes))
    small_print(COLUMNS)
    with st.container(horizontal=True):
        download_rows("Leaderboard as CSV", rows, "leaderboard")
        st.download_button(
            "As PDF",
            partial(benchmark_tables.as_pdf, benchmark, measured),
            "benchmark.pdf",
            on_click="ignore",
        )
        st.download_button("As LaTeX", latex_table(measured, rows), "leaderboard.tex", on_click="ignore")
        download_rows("Every case's scores", partial(benchmark_tables.score_rows, benchmark), "scores")


with page("Benchmark"):
    with st.container():
        open_clicked_case(st.session_state.get("ranked_models", ()))
    title = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        patients = choose_patients()
        metric = addressed(
            st.selectbox, "Measure", list(METRICS), "measure", format_func=lambda name: METRICS[name].label
        )
        region = addressed(
            st.selectbox,
            "Region",
            list(REGION_CHOICES),
            "region",
            format_func=REGION_CHOICES.get,
            resets=VIEW_CHOICES,
        )
        benchmark = benchmark_of(choose_models(patients))
    if not benchmark.damaged:  # those are named below, with a way to try them again
        benchmark.require_cases()
    measured = benchmark.measured(metric, region)
    st.session_state["ranked_models"] = measured.names
    with title:
        lead(
            headline(measured) if benchmark.cases else "These models have not been run on these patients yet."
        )
    with st.container(gap="xsmall"):
        show_notes(benchmark, measured)
        offer_to_run(benchmark)
    if measured.cases:
        show_leaderboard(benchmark, measured)
        show_view(benchmark, measured)
