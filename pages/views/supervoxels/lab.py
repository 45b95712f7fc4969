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
from engine.workflows.supervoxels.store import GRAPH, MEASURES, PICTURE
from pages.widgets.charts import chart, download_rows
from pages.widgets.job_progress import offer_job
from pages.widgets.page import addressed, notice, small_print
from pages.widgets.viewer.component import viewer

ALPHAS = (0.1, 0.2, 0.4, 0.6, 0.8, 0.95)
_COLOURS = {METHODS[name]: colour for name, colour in tables.METHOD_COLOURS.items()}
_NOT_YET = "Nothing has been computed for these settings yet."
_ACHIEVABLE = (
    "Achievable Dice is the best that any model could score by choosing whole "
    "supervoxels. Boundary recall is "
    "the share of the reference's outline that lies on a supervoxel's border."
)
_PAPER = (
    "The paper's four measures; lower is better, and its table 1 is in square "
    "brackets. Homogeneity is the variance "
    "of standardised intensity. It and the moment of inertia leave out supervoxels "
    "beyond 1.5 interquartile ranges. "
    "The paper gives no units, and by its own formula a moment near 1 would mean two or three voxels."
)


@dataclass(frozen=True)
class Lab:
    cases: Sequence[StoredCase]
    methods: Sequence[str]
    k: int

    def results(self, kind: str, cuts: Sequence[Cut], action: str) -> dict[Cut, list[dict[str, Any]]]:
        """Of the cases that have all the cuts. It offers to compute the others."""
        stored = supervoxel_lab.stored(kind, self.cases, cuts)
        done = {case.id: case.name for case in self.cases if all((case.id, cut) in stored for cut in cuts)}
        waiting = [case.id for case in self.cases if case.id not in done]
        offer_job(
            "supervoxels",
            action + f" on {counted(len(waiting), 'case')}" * (len(self.cases) > 1),
            partial(jobs.submit_cuts, kind, waiting, cuts) if waiting else None,
        )
        return {
            cut: [{"case": name} | stored[case, cut] for case, name in done.items()] for cut in cuts if done
        }

    @property
    def measure(self) -> str:
        return (
            "achievable_dice_wt"
            if any(case.reference_volumes_ml.get("WT") for case in self.cases)
            else "homogeneity"
        )


def _download(results: dict[Cut, list[dict[str, Any]]], name: str) -> None:
    rows = [
        {
            "case": one["case"],
            "method": cut.method,
            "k": cut.k,
            "alpha": cut.alpha if cut.method == "vccs" else None,
        }
        | one
        for cut, by_case in results.items()
        for one in by_case
    ]
    download_rows("Download measures", rows, name)


def _choose_measure(lab: Lab) -> str:
    names = list(dict.fromkeys([lab.measure, *(name for name in tables.MEASURES if name != "seconds")]))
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
    cuts, kind = [Cut(method, lab.k) for method in lab.methods], PICTURE if len(lab.cases) == 1 else MEASURES
    if not (results := lab.results(kind, cuts, f"Run {counted(len(cuts), 'algorithm')}")):
        return _NOT_YET
    if kind == PICTURE:
        measures = {cut: one for cut, [one] in results.items()}
        viewer(
            _payload(
                f"{lab.cases[0].folder} {supervoxel_lab.inputs_of(lab.cases[0])} {measures}",
                lab.cases[0],
                measures,
            )
        )
    by_method = {cut.method: by_case for cut, by_case in results.items()}
    st.html(table_html(tables.method_rows(by_method, tables.PRACTICAL), _COLOURS))
    small_print(
        _ACHIEVABLE + " Means over the cases, with 95% intervals from five cases up." * (len(lab.cases) > 1)
    )
    st.html(table_html(tables.method_rows(by_method, tables.OF_PAPER), _COLOURS))
    small_print(_PAPER)
    chart(figures.quality_against_time(by_method, _choose_measure(lab)), "quality-against-time")
    _download(results, "supervoxels")
    return tables.lab_headline(by_method)


def _sweep(lab: Lab, setting: str, cuts: dict[Cut, float], explanation: str) -> str:
    if not (results := lab.results(MEASURES, list(cuts), "Run the sweep")):
        return _NOT_YET
    by_method: dict[str, dict[float, tables.Results]] = {}
    for cut, value in cuts.items():
        by_method.setdefault(cut.method, {})[value] = results[cut]
    measure = _choose_measure(lab)
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.sweep(by_method, setting, measure), "sweep")
    with right:
        chart(
            figures.sweep(by_method, setting, "seconds" if setting == "K" else "size_uniformity"),
            "sweep-cost",
        )
    small_print(explanation)
    rows = [
        {"Method": METHODS[cut.method], setting: f"{value:,g}"}
        | tables.method_rows({cut.method: results[cut]}, tables.PRACTICAL)[0]
        for cut, value in cuts.items()
    ]
    st.html(table_html(rows, _COLOURS))
    _download(results, f"{setting.lower()}-sweep")
    return tables.sweep_headline(by_method, setting, lab.measure)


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
        cut = Cut(addressed(st.selectbox, "Algorithm", lab.methods, "of", format_func=METHODS.get), lab.k)
    if not (results := lab.results(GRAPH, [cut], "Analyse the graph")):
        return _NOT_YET
    [facts] = results[cut]
    with controls:
        colourings = [*tables.CENTRALITIES, *(["class"] if facts["classes"] else [])]
        colour_by = addressed(st.selectbox, "Colour by", colourings, "colour", format_func=str.capitalize)
        edges = addressed(st.selectbox, "Edges", ["binary", "weighted"], "edges", format_func=str.capitalize)
        flat = addressed(st.selectbox, "Seen", ["In 3-D", "From above (needs no WebGL)"], "seen") != "In 3-D"
    left, right = st.columns(2, gap="large")
    with left:
        chart(figures.graph_figure(facts, edges, colour_by, flat=flat), "graph")
    with right:
        st.html(table_html(rows := tables.graph_rows(facts)))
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
