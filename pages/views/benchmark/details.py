"""The ways to look into a benchmark. Each says what it shows, then draws it."""

from collections.abc import Callable

import numpy as np
import streamlit as st

from engine.evaluation.statistics import LEVEL, RESAMPLES
from engine.imaging.volume import STRUCTURE_TITLES
from engine.reporting.benchmark import figures
from engine.reporting.benchmark.methods_text import methods_paragraph
from engine.reporting.benchmark.papers import PAPERS, reported_against_measured
from engine.reporting.benchmark.standings import Measured, p_text
from engine.reporting.benchmark.subgroups import TUMOUR_SIZE, grouping_columns, subgroups
from engine.reporting.tables import table_html
from engine.reporting.training.model_cards import facts_html
from engine.wording import counted
from engine.workflows.benchmark import charts
from engine.workflows.benchmark import tables as benchmark_tables
from engine.workflows.benchmark.charts import CHARTS
from engine.workflows.benchmark.store import Benchmark
from engine.workflows.models.catalogue import model_colours
from pages.widgets.case_links import linked_chart, linked_table
from pages.widgets.charts import chart, download_rows
from pages.widgets.names import names_hidden
from pages.widgets.page import addressed, heading, notice, small_print

VIEW_CHOICES = ("one", "other", "by", "worst")
"""What the views keep in the address. Their options depend on the models and the patients."""
_MOST_ROWS = 200
_CLICK = "Click a point to open that patient."
_ALL_MODELS = "All models"


def show_view(benchmark: Benchmark, measured: Measured) -> None:
    view = addressed(
        st.segmented_control,
        "View",
        list(VIEWS),
        "view",
        resets=VIEW_CHOICES,
        required=True,
        label_visibility="collapsed",
    )
    try:
        VIEWS[view](benchmark, measured)
    except charts.NothingToDrawError as error:
        notice("info", str(error))


def _thinning(measured: Measured, most: int) -> str:
    count = len(measured.cases)
    if count <= most:
        return ""
    drawn = f"{most:,} of the {count:,} cases are drawn"
    return f" {drawn}: the {most // 3} most extreme, and the rest evenly by rank."


def _choose_model(measured: Measured) -> int:
    chosen = addressed(st.selectbox, "Model", measured.names, "one", resets=("other",), width=300)
    return measured.names.index(chosen)


def per_case(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        f"A dot is a case, and a box holds the middle half. {_CLICK}{_thinning(measured, figures.MOST_DOTS)}"
    )
    linked_chart(CHARTS["per-case"](benchmark, measured), "per-case")


def significance(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        "Paired Wilcoxon tests, with Holm's correction over all pairs. Blue: the row's model is better "
        f"(p < {LEVEL}). Orange: it is worse. Grey: no significant difference. "
        "Fewer models need less correction."
    )
    chart(CHARTS["significance"](benchmark, measured), "significance")


def ranks(benchmark: Benchmark, measured: Measured) -> None:
    small_print(f"How often each model has each rank, in {RESAMPLES:,} bootstrap resamples of the patients.")
    chart(CHARTS["rank-stability"](benchmark, measured), "rank-stability")


def head_to_head(benchmark: Benchmark, measured: Measured) -> None:
    charts.require_two_models(measured)
    with st.container(horizontal=True):
        first = _choose_model(measured)
        others = [name for name in measured.names if name != measured.names[first]]
        second = measured.names.index(addressed(st.selectbox, "Against", others, "other", width=300))
    leads = measured.sign * (measured.values[:, first] - measured.values[:, second])
    p_values, _ = measured.tests
    small_print(
        f"{measured.names[first]} is better on {counted(int(np.count_nonzero(leads > 0)), 'case')} "
        f"and worse on {np.count_nonzero(leads < 0):,}. Its mean lead is "
        f"{measured.with_interval(*measured.lead_over(first, second))}, "
        f"adjusted {p_text(p_values[first, second])}. {_CLICK}{_thinning(measured, figures.MOST_POINTS)}"
    )
    linked_chart(charts.head_to_head(benchmark, measured, first, second), "head-to-head")


def speed(benchmark: Benchmark, measured: Measured) -> None:
    figure = charts.against_time(benchmark, measured)
    small_print(
        f"Time is from loaded scans to mask, on {'; '.join(benchmark.devices)}. Imported masks have none."
    )
    chart(figure, "accuracy-against-time")


def volumes(benchmark: Benchmark, measured: Measured) -> None:
    errors = charts.volume_errors(benchmark, measured)
    model = _choose_model(errors)
    small_print(
        f"Bland-Altman plot of {STRUCTURE_TITLES[errors.region].lower()} volumes. About 95% of cases lie "
        f"between the limits, if the differences are normal. {_CLICK}{_thinning(errors, figures.MOST_POINTS)}"
    )
    linked_chart(charts.bland_altman(benchmark, measured, model), "bland-altman")


def by_subgroup(benchmark: Benchmark, measured: Measured) -> None:
    column = addressed(st.selectbox, "By", grouping_columns(measured.cases), "by", width=300)
    groups = subgroups(measured, column)
    if names_hidden() and any(group.patients == 1 for group in groups) and column != TUMOUR_SIZE:
        notice("info", "A group of this column has one patient, and may name them. Show names to see it.")
        return
    small_print(
        "Means with 95% CI, not corrected for the number of groups. Size is the reference's whole tumour."
    )
    chart(figures.subgroup_means(measured, groups), "subgroups")
    rows = []
    for index, name in enumerate(measured.names):
        row = {"Model": name}
        for group in groups:
            title = f"{group.name} (n = {group.patients:,})"
            row[title] = measured.with_interval(group.means[index], *group.intervals[index])
        rows.append(row)
    st.html(table_html(rows, model_colours()))
    download_rows("Download subgroups", rows, "subgroups")


def worst_cases(benchmark: Benchmark, measured: Measured) -> None:
    chosen = addressed(st.selectbox, "Worst for", [_ALL_MODELS, *measured.names], "worst", width=300)
    columns = [index for index, name in enumerate(measured.names) if chosen in (name, _ALL_MODELS)]
    goodness = measured.sign * measured.values[:, columns]
    rows = []
    targets = []
    for position in np.argsort(goodness.mean(axis=1), kind="stable")[:_MOST_ROWS]:
        case = measured.cases[position]
        values = dict(zip(measured.names, measured.values[position].tolist(), strict=True))
        reasons = {name: benchmark.failure(case, name) for name in measured.names}
        failures = " ".join(f"{name}: {reason}" for name, reason in reasons.items() if reason)
        rows.append({"Case": case.name, **values, "Failures": failures})
        worst_model = measured.names[columns[goodness[position].argmin()]]
        targets.append((case.id, [worst_model]))
    small_print(
        f"{measured.label} of the {counted(len(rows), 'worst case')}. Click a row to open that patient."
    )
    number = st.column_config.NumberColumn(format=f"%.{measured.metric.digits}f")
    linked_table(rows, targets, "worst-cases", column_config=dict.fromkeys(measured.names, number))
    download_rows("Download worst cases", rows, "worst-cases")


def lesions(benchmark: Benchmark, measured: Measured) -> None:
    every_lesion = benchmark_tables.lesion_rows(benchmark, measured.region)
    small_print("Lesions of the reference that each model found, by size, and its false positives.")
    st.html(table_html(benchmark_tables.detection_rows(every_lesion, measured.names), model_colours()))
    wrong = [lesion for lesion in every_lesion if lesion["outcome"] != "found"]
    largest = sorted(wrong, key=lambda lesion: -lesion["volume_ml"])[:_MOST_ROWS]
    if largest:
        titles = {
            "case": "Case",
            "model": "Model",
            "region": "Region",
            "outcome": "Lesion",
            "volume_ml": "Volume (ml)",
        }
        rows = [{title: lesion[key] for key, title in titles.items()} for lesion in largest]
        ids = {case.name: case.id for case in benchmark.cases}
        small_print("The largest missed and false lesions. Click a row to open that patient.")
        linked_table(rows, [(ids[lesion["case"]], [lesion["model"]]) for lesion in largest], "wrong-lesions")
    download_rows("Download every lesion", every_lesion, "lesions")


def papers(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        "Dice in per cent; ours with its 95% CI. NCR is necrotic core, and ED oedema. The "
        "data and protocols differ, so these are not like for like. We never tune toward them."
    )
    dice = {region: benchmark.measured("dice", region) for region in STRUCTURE_TITLES}
    all_rows = []
    for paper in PAPERS:
        heading(paper.title)
        facts = {
            "Its data and protocol": paper.protocol,
            "Our departures": paper.departures,
            "Note": paper.remark,
        }
        st.html(facts_html(facts))
        rows = reported_against_measured(paper, dice)
        st.html(table_html(rows, model_colours()))
        all_rows += [{"Paper": paper.title, **row} for row in rows]
    download_rows("Download these tables", all_rows, "reported-against-measured")


def methods(benchmark: Benchmark, measured: Measured) -> None:
    text = methods_paragraph(benchmark_tables.record_of(benchmark), measured)
    st.text(text)
    st.download_button("Download methods", text, "methods.txt", on_click="ignore")


VIEWS: dict[str, Callable[[Benchmark, Measured], None]] = {
    "Per case": per_case,
    "Significance": significance,
    "Rank stability": ranks,
    "Head to head": head_to_head,
    "Time": speed,
    "Volumes": volumes,
    "Subgroups": by_subgroup,
    "Worst cases": worst_cases,
    "Lesions": lesions,
    "Papers": papers,
    "Methods": methods,
}
