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
from engine.reporting.benchmark.subgroups import grouping_columns, subgroups
from engine.reporting.tables import table_html
from engine.reporting.training.model_cards import facts_html
from engine.wording import counted
from engine.workflows.benchmark import tables as benchmark_tables
from engine.workflows.benchmark.store import Benchmark
from engine.workflows.models.catalogue import model_colours
from pages.widgets.case_links import linked_chart, linked_table
from pages.widgets.charts import chart, download_rows
from pages.widgets.page import addressed, heading, notice, small_print

_MOST_ROWS = 200
_CLICK = "Click a point to open that patient."


def _thinning(measured: Measured, most: int) -> str:
    count = len(measured.cases)
    return (
        f" {most:,} of the {count:,} cases are drawn: the {most // 3} most extreme, "
        f"and the rest evenly by rank." * (count > most)
    )


def _choose_model(
    measured: Measured, label: str = "Model", name: str = "one", without: int | None = None
) -> int:
    options = [model for index, model in enumerate(measured.names) if index != without]
    return measured.names.index(addressed(st.selectbox, label, options, name, width=300))


def per_case(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        f"A dot is a case, and a box holds the middle half. {_CLICK}{_thinning(measured, figures.MOST_DOTS)}"
    )
    linked_chart(figures.boxes_and_dots(measured), "per-case")


def significance(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        "Paired Wilcoxon tests, with Holm's correction over all pairs. Blue: the row's model is better "
        f"(p < {LEVEL}). Orange: it is worse. Grey: these patients cannot tell. "
        f"Fewer models need less correction."
    )
    chart(figures.significance_map(measured), "significance")


def ranks(benchmark: Benchmark, measured: Measured) -> None:
    small_print(f"How often each model has each rank when the patients are drawn again, {RESAMPLES:,} times.")
    chart(figures.rank_stability(measured), "rank-stability")


def head_to_head(benchmark: Benchmark, measured: Measured) -> None:
    if len(measured.models) < 2:
        notice("info", "Choose a second model.")
        return
    with st.container(horizontal=True):
        one = _choose_model(measured)
        other = _choose_model(measured, "Against", "other", without=one)
    leads = measured.sign * (measured.values[:, one] - measured.values[:, other])
    small_print(
        f"{measured.names[one]} is better on {np.count_nonzero(leads > 0):,} cases and worse on "
        f"{np.count_nonzero(leads < 0):,}. Its mean lead is "
        f"{measured.with_interval(*measured.lead_over(one, other))}, "
        f"adjusted {p_text(measured.tests[0][one, other])}. "
        f"{_CLICK}{_thinning(measured, figures.MOST_POINTS)}"
    )
    linked_chart(figures.head_to_head(measured, one, other), "head-to-head")


def speed(benchmark: Benchmark, measured: Measured) -> None:
    devices = "; ".join(benchmark.devices) or "no device here"
    small_print(f"Time is from loaded scans to mask, on {devices}. Imported masks have none.")
    seconds = [row["median_seconds"] for row in benchmark_tables.leaderboard_rows(benchmark, measured)]
    chart(figures.accuracy_against_time(measured, seconds), "accuracy-against-time")


def volumes(benchmark: Benchmark, measured: Measured) -> None:
    region = measured.region if measured.region in STRUCTURE_TITLES else "WT"
    errors = benchmark.measured("absolute_volume_error_ml", region)
    if not errors.cases:
        notice("info", "These models share no volume of this region.")
        return
    index, scores = _choose_model(errors), benchmark.scores(region, ["reference_ml", "volume_error_ml"])
    small_print(
        f"Bland-Altman plot of {STRUCTURE_TITLES[region].lower()} volumes. About 95% "
        f"of cases lie between the "
        f"limits, if the differences are normal. {_CLICK}{_thinning(errors, figures.MOST_POINTS)}"
    )
    reference_ml, errors_ml = (errors.alike(table)[:, index] for table in scores.values())
    linked_chart(figures.bland_altman(errors, index, reference_ml, errors_ml), "bland-altman")


def by_subgroup(benchmark: Benchmark, measured: Measured) -> None:
    groups = subgroups(
        measured, addressed(st.selectbox, "By", grouping_columns(measured.cases), "by", width=300)
    )
    small_print(
        "Means with 95% intervals, not corrected for the number of groups. Size is "
        "the reference's whole tumour."
    )
    chart(figures.subgroup_means(measured, groups), "subgroups")
    rows = [
        {"Model": name}
        | {
            f"{one.name} (n = {one.patients:,})": measured.with_interval(one.means[at], *one.intervals[at])
            for one in groups
        }
        for at, name in enumerate(measured.names)
    ]
    st.html(table_html(rows, model_colours()))
    download_rows("Download subgroups", rows, "subgroups")


def worst_cases(benchmark: Benchmark, measured: Measured) -> None:
    chosen = addressed(st.selectbox, "Worst for", ["All models", *measured.names], "worst", width=300)
    columns = [index for index, name in enumerate(measured.names) if chosen in (name, "All models")]
    order = np.argsort(measured.sign * measured.values[:, columns].mean(axis=1), kind="stable")[:_MOST_ROWS]
    rows, targets = [], []
    for case, values in zip([measured.cases[row] for row in order], measured.values[order], strict=True):
        failures = (f"{name}: {why}" for name in measured.names if (why := benchmark.failure(case, name)))
        rows.append(
            {
                "Case": case.name,
                **dict(zip(measured.names, values.tolist(), strict=True)),
                "Failures": " ".join(failures),
            }
        )
        targets.append(
            (case.id, [measured.names[min(columns, key=lambda column: measured.sign * values[column])]])
        )
    small_print(
        f"{measured.label} of the {counted(len(rows), 'worst case')}. Click a row to open that patient."
    )
    number = st.column_config.NumberColumn(format=f"%.{measured.metric.digits}f")
    linked_table(rows, targets, "worst-cases", column_config=dict.fromkeys(measured.names, number))
    download_rows("Download worst cases", rows, "worst-cases")


def lesions(benchmark: Benchmark, measured: Measured) -> None:
    found = benchmark_tables.lesion_rows(benchmark, measured.region)
    small_print("Lesions of the reference that each model found, by size, and those that it made up.")
    st.html(table_html(benchmark_tables.detection_rows(found, measured.names), model_colours()))
    wrong = sorted((row for row in found if row["outcome"] != "found"), key=lambda row: -row["volume_ml"])[
        :_MOST_ROWS
    ]
    ids = {case.name: case.id for case in benchmark.cases}
    titles = {
        "case": "Case",
        "model": "Model",
        "region": "Region",
        "outcome": "Lesion",
        "volume_ml": "Volume (ml)",
    }
    small_print("The largest missed and false lesions. Click a row to open that patient.")
    shown = [{title: row[key] for key, title in titles.items()} for row in wrong]
    linked_table(shown, [(ids[row["case"]], [row["model"]]) for row in wrong], "wrong-lesions")
    download_rows("Download every lesion", found, "lesions")


def papers(benchmark: Benchmark, measured: Measured) -> None:
    small_print(
        "Dice in per cent; ours with its 95% interval. NCR is necrotic core, and ED oedema. The "
        "data and protocols differ, so these are not like for like. We never tune toward them."
    )
    dice, all_rows = {region: benchmark.measured("dice", region) for region in STRUCTURE_TITLES}, []
    for paper in PAPERS:
        heading(paper.title)
        facts = {
            "Its data and protocol": paper.protocol,
            "Our departures": paper.departures,
            "Note": paper.remark,
        }
        st.html(facts_html(facts))
        st.html(table_html(rows := reported_against_measured(paper, dice), model_colours()))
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
