"""Benchmark: models ranked on a cohort, with how sure that is."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.evaluation.registry import METRICS
from engine.reporting.benchmark.figures import means_with_intervals
from engine.reporting.benchmark.leaderboard import as_text, latex_table
from engine.reporting.benchmark.methods_text import exclusions
from engine.reporting.benchmark.standings import REGION_CHOICES, Measured, caveats, headline
from engine.reporting.tables import table_html
from engine.segmenters.registry import DEFAULT_COMPARISON
from engine.wording import counted
from engine.workflows.benchmark import tables as benchmark_tables
from engine.workflows.benchmark.cohort import benchmark_cohorts, read_cohort
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import Benchmark, benchmark_of
from engine.workflows.cases.store import SHIPPED_COHORT
from engine.workflows.jobs import queue as jobs
from pages.views.benchmark.details import VIEWS
from pages.widgets.case_links import open_clicked_case
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import follow, show_outcome, show_progress
from pages.widgets.page import addressed, addressed_several, lead, notice, page, small_print

ALL_SPLITS, POOLED = "All patients", "All types, pooled"
SEEN = {"out": "Leave them out", "in": "Include them"}
COLUMNS = (
    "Tests are paired Wilcoxon tests with Holm's correction. Empty masks counts the cases in which the "
    "model's or the reference's region is empty: both empty score Dice 1, one empty Dice 0 and 374 mm. "
    "HD95 is BraTS 2023's. Time is the median. Memory is the most that a model took, beyond the scans and "
    "the libraries."
)


def choose() -> tuple[Benchmark, str, str]:
    """With the measure and the region."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cohort = read_cohort(addressed(st.selectbox, "Cohort", benchmark_cohorts(), "cohort", pinned=True))
        split = addressed(st.selectbox, "Patients", [ALL_SPLITS, *cohort.splits], "split")
        selection = Selection(cohort.name, split=None if split == ALL_SPLITS else split)
        if len(types := cohort.tumour_types(selection.split)) > 1:
            kind = addressed(st.selectbox, "Tumour type", [*types, POOLED], "type")
            selection = replace(selection, tumour_type=None if kind == POOLED else kind)
        metric = addressed(
            st.selectbox, "Measure", list(METRICS), "measure", format_func=lambda name: METRICS[name].label
        )
        region = addressed(
            st.selectbox, "Region", list(REGION_CHOICES), "region", format_func=REGION_CHOICES.get
        )
        with st.popover("Models and settings"), st.container(width=560):
            models = addressed_several(
                "Models",
                cohort.possible_models,
                "model",
                cohort.models_with_most_results or DEFAULT_COMPARISON,
            )
            seen = addressed(
                st.radio,
                "Patients that a compared model has seen",
                list(SEEN),
                "seen",
                format_func=SEEN.get,
                horizontal=True,
            )
            st.radio(
                "The camera button on a chart saves", ["PNG", "SVG"], key="picture_format", horizontal=True
            )
    return benchmark_of(replace(selection, models=models, include_seen=seen == "in")), metric, region


def offer_to_run(benchmark: Benchmark) -> None:
    running = [job for job in jobs.active_jobs() if job.kind == "benchmark"]
    for job in running:
        show_progress(job.id)
    show_outcome()
    if running or benchmark.cohort.name == SHIPPED_COHORT or not (benchmark.pending or benchmark.retryable):
        return
    label = f"Run {counted(len(benchmark.models), 'model')} on {counted(len(benchmark.pending), 'case')}"
    if st.button(label if benchmark.pending else "Try the failed cases again", type="primary"):
        st.query_params["model"] = list(benchmark.selection.models)
        follow(jobs.submit_benchmark(benchmark.selection))


def show_leaderboard(benchmark: Benchmark, measured: Measured) -> None:
    rows = benchmark_tables.leaderboard_rows(benchmark, measured)
    chart(means_with_intervals(measured), "leaderboard")
    colours, notes = (
        {one.name: getattr(one, what) for one in measured.models} for what in ("colour", "notes")
    )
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
    benchmark, metric, region = choose()
    benchmark.require_cases()
    measured = benchmark.measured(metric, region)
    st.session_state["ranked_models"] = measured.names
    with title:
        lead(
            headline(measured) if benchmark.cases else "These models have not been run on these patients yet."
        )
    with st.container(gap="xsmall"):
        record = benchmark_tables.record_of(benchmark)
        if notes := [*exclusions(record), *caveats(measured)] if benchmark.cases else exclusions(record):
            notice("warning" if record.seen_included or record.synthetic else "info", " ".join(notes))
        offer_to_run(benchmark)
    if measured.cases:
        show_leaderboard(benchmark, measured)
        view = addressed(
            st.segmented_control, "View", list(VIEWS), "view", required=True, label_visibility="collapsed"
        )
        VIEWS[view](benchmark, measured)
