"""The Features page's views of a case and of a cohort."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from engine.reporting.benchmark.subgroups import group_labels, grouping_columns
from engine.reporting.features import figures, tables
from engine.reporting.features.tables import CaseFeatures
from engine.reporting.figures import Figure
from engine.wording import counted
from engine.workflows.cases.store import StoredCase
from engine.workflows.features.jobs import FeatureTask
from engine.workflows.features.store import FeatureStore, mask_obstacles
from engine.workflows.jobs import queue as jobs
from pages.widgets.charts import chart, download_rows, show_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import addressed, file_stem, heading, notice, small_print

_NOT_YET = "No features have been computed for these settings yet."


def features_view(store: FeatureStore, cases: Sequence[StoredCase]) -> str:
    """Returns its answer in a sentence."""
    stored = store.features(cases)
    obstacles = mask_obstacles(cases, store.model)
    is_one_case = len(cases) == 1
    pictures = store.pictures(cases[0]) if is_one_case else {}
    possible = [case.id for case in cases if case.id not in obstacles]
    waiting = [case_id for case_id in possible if case_id not in stored or pictures is None]

    if not is_one_case:
        action = f"Compute features of {counted(len(waiting), 'case')}"
    elif stored:
        action = "Draw the pictures"
    else:
        action = "Compute features"
    task = FeatureTask(store.request, store.model.name if store.model else None, waiting, is_one_case)
    offer_job("features", action, partial(jobs.submit, task) if waiting else None)
    if not stored:
        if not waiting:
            notice("info", f"{next(iter(obstacles.values()))} Choose another mask.")
        return _NOT_YET

    rows = list(stored.values())
    with st.container(horizontal=True):
        download_rows("Download features", partial(tables.case_rows, rows), store.request.feature_set)
        if any(row.features.slices for row in rows):
            download_rows("Download by slice", partial(tables.slice_rows, rows), "slices")
    if is_one_case:
        _show_pictures(pictures or {})
        _show_case_values(rows[0])
    else:
        _show_cohort_values([case for case in cases if case.id in stored], rows)
        reasons = {case_id: row.features.reason for case_id, row in stored.items()}
        _show_missing(cases, {**reasons, **obstacles})
    return tables.features_headline(rows, len(cases))


def _show_pictures(pictures: Mapping[str, Figure]) -> None:
    for title, figure in pictures.items():
        heading(title)
        chart(figure, file_stem(title.lower()))
    if pictures:
        small_print("Slices are axial, with the patient's left on the right, each on its own grey scale.")


def _show_missing(cases: Sequence[StoredCase], reasons: Mapping[int, str | None]) -> None:
    rows = [{"Case": case.name, "Why": reasons[case.id]} for case in cases if reasons.get(case.id)]
    if rows:
        heading("Cases with missing values")
        show_rows(rows)


def _show_case_values(row: CaseFeatures) -> None:
    if all(value is None for value in row.named().values()):
        return
    heading("Values")
    by_sequence = tables.by_sequence(row)
    _, *sequences = by_sequence[0]
    numbers = {title: st.column_config.NumberColumn(format="%.5g") for title in sequences}
    slices = row.features.slices
    left, right = st.columns(2, gap="large") if slices else (st.container(), st.container())
    left.dataframe(by_sequence, hide_index=True, column_config=numbers, placeholder="missing")
    if slices:
        with right:
            name = addressed(st.selectbox, "By slice", [*list(slices[0])[3:], "nodes"], "feature")
            chart(figures.by_slice(slices, name), "by-slice")


def _show_cohort_values(cases: Sequence[StoredCase], rows: Sequence[CaseFeatures]) -> None:
    with st.container(horizontal=True):
        column = addressed(st.selectbox, "Feature", tables.columns_of(rows), "feature")
        grouping = addressed(st.selectbox, "Group by", grouping_columns(cases), "by")
    labels, order = group_labels(cases, grouping)
    groups: dict[str, list[tuple[str, float]]] = {name: [] for name in order}
    for label, row in zip(labels, rows, strict=True):
        value = row.value(column)
        if not math.isnan(value):
            groups[label].append((row.case, value))
    chart(figures.spread(column, {name: dots for name, dots in groups.items() if dots}), "feature")
    small_print("A dot is a case. Among this many features, some will differ between any groups by chance.")
