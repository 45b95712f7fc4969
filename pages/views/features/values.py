"""The Features page's views of a case and of a cohort."""

import math
from collections.abc import Sequence
from functools import partial

import streamlit as st

from engine.reporting.benchmark.subgroups import group_labels, grouping_columns
from engine.reporting.features import figures, tables
from engine.reporting.features.tables import CaseFeatures
from engine.wording import counted
from engine.workflows.cases.store import StoredCase
from engine.workflows.features.jobs import FeatureTask
from engine.workflows.features.store import FeatureStore, mask_obstacles
from engine.workflows.jobs import queue as jobs
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import addressed, file_stem, heading, notice, small_print

_NOT_YET = "No features have been computed for these settings yet."


def features_view(store: FeatureStore, cases: Sequence[StoredCase]) -> str:
    """Returns its answer in a sentence."""
    found, obstacles, alone = store.features(cases), mask_obstacles(cases, store.model), len(cases) == 1
    pictures = store.pictures(cases[0]) if alone else {}
    waiting = [
        case.id for case in cases if case.id not in obstacles and (case.id not in found or pictures is None)
    ]
    action = "Draw the pictures" if alone and found else "Compute features"
    offer_job(
        "features",
        action + f" of {counted(len(waiting), 'case')}" * (not alone),
        partial(
            jobs.submit, FeatureTask(store.request, store.model.name if store.model else None, waiting, alone)
        )
        if waiting
        else None,
    )
    if not found:
        if not waiting:
            notice("info", next(iter(obstacles.values())) + " Choose another mask.")
        return _NOT_YET
    features = list(found.values())
    with st.container(horizontal=True):
        download_rows("Download features", partial(tables.case_rows, features), store.request.feature_set)
        if any(one.features.slices for one in features):
            download_rows("Download by slice", partial(tables.slice_rows, features), "slices")
    if alone:
        for title, figure in (pictures or {}).items():
            heading(title)
            chart(figure, file_stem(title.lower()))
        if pictures:
            small_print("Slices are axial, with the patient's left on the right, each on its own grey scale.")
        _case_values(features[0])
    else:
        _cohort_values([case for case in cases if case.id in found], features)
        reasons = {case_id: one.features.reason for case_id, one in found.items()} | obstacles
        if rows := [{"Case": case.name, "Why": reasons[case.id]} for case in cases if reasons.get(case.id)]:
            heading("Cases with missing values")
            st.dataframe(rows, hide_index=True)
    return tables.features_headline(features, len(cases))


def _case_values(one: CaseFeatures) -> None:
    if all(value is None for value in one.named().values()):
        return
    heading("Values")
    rows = tables.by_sequence(one)
    numbers = {title: st.column_config.NumberColumn(format="%.5g") for title in list(rows[0])[1:]}
    left, right = st.columns(2, gap="large") if one.features.slices else (st.container(), st.container())
    left.dataframe(rows, hide_index=True, column_config=numbers, placeholder="missing")
    if slices := one.features.slices:
        with right:
            name = addressed(st.selectbox, "By slice", [*list(slices[0])[3:], "nodes"], "feature")
            chart(figures.by_slice(slices, name), "by-slice")


def _cohort_values(cases: Sequence[StoredCase], features: Sequence[CaseFeatures]) -> None:
    with st.container(horizontal=True):
        column = addressed(st.selectbox, "Feature", tables.columns_of(features), "feature")
        labels, order = group_labels(
            cases, addressed(st.selectbox, "Group by", grouping_columns(cases), "by")
        )
    groups: dict[str, list[tuple[str, float]]] = {name: [] for name in order}
    for label, one in zip(labels, features, strict=True):
        if not math.isnan(value := one.value(column)):
            groups[label].append((one.case, value))
    chart(figures.spread(column, {name: dots for name, dots in groups.items() if dots}), "feature")
    small_print("A dot is a case. Among this many features, some will differ between any groups by chance.")
