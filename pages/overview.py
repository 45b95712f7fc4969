"""Overview: how the shipped models did on patients that they never saw, and what to do next."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.reporting.benchmark.figures import boxes_and_dots
from engine.reporting.benchmark.standings import headline
from engine.reporting.tables import table_html
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import benchmark_of
from engine.workflows.benchmark.tables import dice_by_region
from engine.workflows.cases.store import SHIPPED_COHORT
from engine.workflows.models.catalogue import model_colours
from pages.widgets.case_links import linked_chart, open_clicked_case
from pages.widgets.charts import download_rows
from pages.widgets.page import PAGES, lead, page, small_print

_TABLE_PIXELS = 720


def next_step(column: DeltaGenerator, title: str, label: str, text: str, **address: str) -> None:
    with column, st.container(gap="xxsmall", key=f"step-{title}"):
        st.page_link(PAGES[title], label=label, query_params=address)
        small_print(text)


with page("Overview"):
    with st.container():
        open_clicked_case(st.session_state.get("ranked_models", ()))
    benchmark = benchmark_of(Selection(SHIPPED_COHORT))
    measured = benchmark.measured("dice", "WT")
    st.session_state["ranked_models"] = measured.names
    lead(headline(measured))
    first, second, third = st.columns(3, border=True, gap="small")
    next_step(first, "Cases", "1. Segment a scan", "Drop a patient's files, or open the synthetic example.")
    next_step(
        second,
        "Benchmark",
        "2. Benchmark models",
        "Rank them on your cohort, or look into the results below.",
    )
    next_step(
        third,
        "Models",
        "3. Add your own model",
        "Import another tool's masks, or fine-tune one of ours.",
        view="Import masks",
    )
    # The table takes the width that it needs, and the chart the rest, or a row of its own.
    with st.container(horizontal=True, gap="medium"):
        with st.container():
            linked_chart(boxes_and_dots(measured), "shipped-results")
        with st.container(width=_TABLE_PIXELS):
            rows = dice_by_region(benchmark)
            st.html(table_html(rows, model_colours()))
            small_print(
                f"Mean Dice with its 95% CI, on {len(benchmark.cases)} glioma patients from the BraTS "
                "challenges that no model was trained or tuned on. A dot is a patient."
            )
            download_rows("Download table", rows, "shipped-results")
