"""Overview: how the shipped models did on patients that they never saw, and what to do next."""

import streamlit as st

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

NEXT_STEPS: tuple[tuple[str, str, str, dict[str, str]], ...] = (
    ("Cases", "1. Segment a scan", "Drop a patient's files, or open the synthetic example.", {}),
    ("Benchmark", "2. Benchmark models", "Rank them on your cohort, or look into the results below.", {}),
    (
        "Models",
        "3. Add your own model",
        "Import another tool's masks, or fine-tune one of ours.",
        {"view": "Import masks"},
    ),
)

with page("Overview"):
    with st.container():
        open_clicked_case(st.session_state.get("ranked_models", ()))
    benchmark = benchmark_of(Selection(SHIPPED_COHORT))
    measured = benchmark.measured("dice", "WT")
    st.session_state["ranked_models"] = measured.names
    lead(headline(measured))
    for column, (name, label, text, address) in zip(
        st.columns(3, border=True, gap="small"), NEXT_STEPS, strict=True
    ):
        with column, st.container(gap="xxsmall", key=f"step-{name}"):
            st.page_link(PAGES[name], label=label, query_params=address)
            small_print(text)
    left, right = st.columns(2, gap="medium")
    with left:
        linked_chart(boxes_and_dots(measured), "shipped-results")
    with right:
        rows = dice_by_region(benchmark)
        st.html(table_html(rows, model_colours()))
        small_print(
            f"Mean Dice with its 95% interval, on {len(benchmark.cases)} glioma "
            f"patients from the BraTS challenges that no "
            "model was trained or tuned on. A dot is a patient."
        )
        download_rows("Download table", rows, "shipped-results")
