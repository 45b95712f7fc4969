"""The supervoxel lab's views. Each returns its answer in a sentence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from engine.graphs.methods import METHODS, Cut
from engine.reporting.supervoxels import figures, tables
from engine.reporting.tables import table_html
from engine.wording import counted
from engine.workflows.cases.store import StoredCase
from engine.workflows.jobs import queue as jobs
from engine.workflows.supervoxels import store as supervoxel_lab
from engine.workflows.supervoxels.jobs import SupervoxelTask
from engine.workflows.supervoxels.store import GRAPH, MEASURES, PICTURE
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import addressed, notice, small_print
from pages.widgets.viewer.component import viewer

ALPHAS = (0.1, 0.2, 0.4, 0.6, 0.8, 0.95)
_COLOURS = {METHODS[name]: colour for name, colour in tables.METHOD_COLOURS.items()}
_NOT_YET = "Nothing has been computed for these settings yet."
_ACHIEVABLE = (
    "Achievable Dice is the best that any model could score by choosing whole supervoxels. "
    "Boundary recall is the share of the reference's outline that lies on a supervoxel's border."
)
_PAPER = (
    "The paper's four measures; lower is better, and its table 1 is in square brackets. "
    "Homogeneity is the variance of standardised intensity. "
    "It and the moment of inertia leave out supervoxels beyond 1.5 interquartile ranges. "
    "The paper gives no units, and by its own formula a moment near 1 would mean two or three voxels."
)

ByCut = dict[Cut, list[dict[str, Any]]]
"""Each cut's values on the same cases."""


@dataclass(frozen=True)
class Lab:
    cases: Sequence[StoredCase]
    methods: Sequence[str]
    k: int

    def results(self, kind: str, cuts: Sequence[Cut], action: str) -> ByCut:
        """The values of the cases that have all the cuts. It offers to compute the others."""
        stored = supervoxel_lab.stored(kind, self.cases, cuts)
        done = [case for case in self.cases if all((case.id, cut) in stored for cut in cuts)]
        waiting = [case.id for case in self.cases if case not in done]
        if len(self.cases) > 1:
            action += f" on {counted(len(waiting), 'case')}"
        submit = partial(jobs.submit, SupervoxelTask(kind, waiting, cuts)) if waiting else None
        offer_job(SupervoxelTask.kind, action, submit)
        if not done:
            return {}
        return {cut: [{"case": case.name} | stored[case.id, cut] for case in done] for cut in cuts}

    def scope(self, results: ByCut) -> str:
        return tables.scope_of(_cases_of(results), len(self.cases))


def _cases_of(results: ByCut) -> list[dict[str, Any]]:
    return next(iter(results.values()))


def _main_measure(results: ByCut) -> str:
    has_tumour = any("achievable_dice_wt" in values for values in _cases_of(results))
    return "achievable_dice_wt" if has_tumour else "homogeneity"


def _explain(explanation: str, results: ByCut) -> None:
    count = len(_cases_of(results))
    if count > 1:
        explanation += f" Means over {count:,} cases, with 95% intervals from five cases up."
    small_print(explanation)


def _download(results: ByCut, name: str) -> None:
    rows = []
    for cut, by_case in results.items():
        settings = {"method": cut.method, "k": cut.k, "alpha": cut.alpha if cut.method == "vccs" else None}
        rows += [{"case": values["case"]} | settings | values for values in by_case]
    download_rows("Download measures", rows, name)


def _choose_measure(results: ByCut) -> str:
    main = _main_measure(results)
    names = [main, *(name for name in tables.MEASURES if name not in (main, "seconds"))]
    return addressed(
        st.selectbox,
        "Measure",
        names,
        "measure",
        format_func=lambda name: tables.MEASURES[name].label,
        width=300,
    )


@st.cache_resource(max_entries=4, show_spinner="Loading the supervoxels")
def _payload(key: str, _case: StoredCase, _measures: dict[Cut, dict[str, float]]) -> bytes:
    return supervoxel_lab.borders_payload(_case, _measures)


def algorithms(lab: Lab) -> str:
    cuts = [Cut(method, lab.k) for method in lab.methods]
    kind = PICTURE if len(lab.cases) == 1 else MEASURES
    results = lab.results(kind, cuts, f"Run {counted(len(cuts), 'algorithm')}")
    if not results:
        return _NOT_YET
    if kind == PICTURE:
        [case] = lab.cases
        measures = {cut: values for cut, [values] in results.items()}
        viewer(_payload(f"{case.folder} {supervoxel_lab.inputs_of(case)} {measures}", case, measures))
    by_method = {cut.method: by_case for cut, by_case in results.items()}
    st.html(table_html(tables.method_rows(by_method, tables.PRACTICAL), _COLOURS))
    _explain(_ACHIEVABLE, results)
    st.html(table_html(tables.method_rows(by_method, tables.OF_PAPER), _COLOURS))
    small_print(_PAPER)
    chart(figures.quality_against_time(by_method, _choose_measure(results)), "quality-against-time")
    _download(results, "supervoxels")
    return tables.lab_headline(by_method, lab.scope(results))


def _sweep(lab: Lab, setting: str, cuts: dict[Cut, float], explanation: str) -> str:
    results = lab.results(MEASURES, list(cuts), "Run the sweep")
    if not results:
        return _NOT_YET
    by_method: dict[str, dict[float, tables.Results]] = {}
    for cut, value in cuts.items():
        by_method.setdefault(cut.method, {})[value] = results[cut]
    measure = _choose_measure(results)
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.sweep(by_method, setting, measure), "sweep")
    with right:
        chart(
            figures.sweep(by_method, setting, "seconds" if setting == "K" else "size_uniformity"),
            "sweep-cost",
        )
    _explain(explanation, results)
    rows = [
        {"Method": METHODS[cut.method], setting: f"{value:,g}"}
        | tables.method_row(cut.method, results[cut], tables.PRACTICAL)
        for cut, value in cuts.items()
    ]
    st.html(table_html(rows, _COLOURS))
    _download(results, f"{setting.lower()}-sweep")
    return tables.sweep_headline(by_method, setting, _main_measure(results), lab.scope(results))


def k_sweep(lab: Lab) -> str:
    cuts: dict[Cut, float] = {Cut(method, k): k for method in lab.methods for k in tables.PAPER_DICE_BY_K}
    return _sweep(
        lab, "K", cuts, f"{_ACHIEVABLE} The paper does not say whether its Dice is that, or a model's."
    )


def alpha_sweep(lab: Lab) -> str:
    cuts = {Cut("vccs", lab.k, alpha): alpha for alpha in ALPHAS}
    return _sweep(lab, "Alpha", cuts, "A higher alpha weighs position more, and gives more even supervoxels.")


def graph(lab: Lab) -> str:
    if len(lab.cases) > 1:
        notice("info", "A graph is one patient's. Choose a case.")
        return _NOT_YET
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        methods = list(dict.fromkeys([*lab.methods, *METHODS]))
        cut = Cut(addressed(st.selectbox, "Algorithm", methods, "of", format_func=METHODS.get), lab.k)
    results = lab.results(GRAPH, [cut], "Analyse the graph")
    if not results:
        return _NOT_YET
    [facts] = results[cut]
    with controls:
        colourings = list(tables.CENTRALITIES)
        if facts["classes"]:
            colourings.append("class")
        colour_by = addressed(st.selectbox, "Colour by", colourings, "colour", format_func=str.capitalize)
        edges = addressed(st.selectbox, "Edges", ["binary", "weighted"], "edges", format_func=str.capitalize)
        flat = addressed(st.selectbox, "Seen", ["In 3-D", "From above (needs no WebGL)"], "seen") != "In 3-D"
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.graph_figure(facts, edges, colour_by, flat=flat), "graph")
    with right:
        rows = tables.graph_rows(facts)
        st.html(table_html(rows))
        small_print(tables.graph_notes(facts))
        with st.container(horizontal=True):
            download_rows("Download table", rows, "graph")
            download_rows("Download nodes", partial(tables.node_rows, facts), "nodes")
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.eigenvalue_histogram(facts), "eigenvalues")
    with right:
        chart(figures.spy_plot(facts), "spy-plot")
    return tables.graph_headline(facts)


VIEWS: dict[str, Callable[[Lab], str]] = {
    "Algorithms": algorithms,
    "K sweep": k_sweep,
    "Alpha sweep": alpha_sweep,
    "Graph": graph,
}
