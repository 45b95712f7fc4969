"""Supervoxels' measures and their graph, in words and tables, beside the paper's."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from engine.evaluation.metrics import Metric
from engine.evaluation.statistics import mean_intervals
from engine.graphs.methods import METHODS
from engine.wording import counted

Results = Sequence[Mapping[str, float]]
"""One cut's measures on each of some cases."""

_COLOURS = ("#CC3311", "#4477AA", "#117733", "#DDAA33", "#AA4499", "#56B0DD", "#332288", "#999933", "#882255")
METHOD_COLOURS = dict(zip(METHODS, cycle(_COLOURS)))
MEASURES = {
    "achievable_dice_wt": Metric("achievable WT Dice"),
    "achievable_dice_tc": Metric("achievable TC Dice"),
    "achievable_dice_et": Metric("achievable ET Dice"),
    "boundary_recall": Metric("boundary recall"),
    "count": Metric("count", 0),
    "seconds": Metric("time", 2, unit="s"),
    "homogeneity": Metric("homogeneity"),
    "moment_of_inertia": Metric("moment of inertia", 0, unit="mm²"),
    "shape_uniformity_xy": Metric("shape uniformity X/Y", 2),
    "shape_uniformity_yz": Metric("shape uniformity Y/Z", 2),
    "size_uniformity": Metric("size uniformity", 2),
}
PRACTICAL = list(MEASURES)[:6]
OF_PAPER = list(MEASURES)[6:]
# Table 1: homogeneity, moment of inertia, shape uniformity (one figure for both ratios), size uniformity.
_TABLE_1 = {
    "vccs": (0.03, 1.2, 0.10, 0.10, 0.10),
    "slic": (0.20, 2.8, 0.35, 0.35, 0.30),
    "watershed": (0.15, 2.75, 0.42, 0.42, 0.37),
    "mean-shift": (0.18, 3.5, 0.55, 0.55, 0.50),
    "felzenszwalb": (0.19, 3.25, 0.40, 0.40, 0.35),
    "region-growing": (0.25, 3.0, 0.48, 0.48, 0.43),
}
PAPER_DICE_BY_K = {3000: 0.64, 10_000: 0.70, 30_000: 0.85, 50_000: 0.88}
CENTRALITIES = ("degree", "closeness", "betweenness", "eigenvector")
_TABLE_2 = ("3,447", "31,637", "1", "0.42224", "0.01741", "0.22366", "0.07158", "0.16626")


class Mean(NamedTuple):
    """With its 95% interval. Each is NaN where there are too few cases."""

    value: float
    low: float
    high: float


def mean_of(results: Results, measure: str) -> Mean:
    """The mean over the cases that have the measure."""
    values = np.array([case[measure] for case in results if measure in case], float)
    low, high = mean_intervals(values[:, None])[0]
    return Mean(float(values.mean()) if values.size else np.nan, float(low), float(high))


def pane_caption(values: Mapping[str, float]) -> str:
    dice = f"; WT Dice {values['achievable_dice_wt']:.3f}" if "achievable_dice_wt" in values else ""
    return f"{values['count']:,} in {values['seconds']:.2f} s{dice}"


def scope_of(results: Sequence[Mapping[str, Any]], chosen: int) -> str:
    """Whose figures these are, if that is not plain: `chosen` cases were asked for. It follows a clause."""
    if chosen == 1:
        return ""
    if len(results) == 1:
        return f", in {results[0]['case']} alone (1 of {chosen:,} cases)"
    if len(results) < chosen:
        return f", over {len(results):,} of {chosen:,} cases"
    return f", over {counted(chosen, 'case')}"


def lab_headline(by_method: Mapping[str, Results], scope: str) -> str:
    def means(measure: str) -> dict[str, float]:
        return {method: mean_of(results, measure).value for method, results in by_method.items()}

    seconds = means("seconds")
    dice = means("achievable_dice_wt")
    fastest = min(seconds, key=seconds.__getitem__)
    where = f"At about {np.mean(list(means('count').values())):,.0f} supervoxels{scope}"
    if len(by_method) == 1:
        allowed = "" if np.isnan(dice[fastest]) else f" and allows a whole tumour Dice of {dice[fastest]:.3f}"
        return f"{where}, {METHODS[fastest]} takes {seconds[fastest]:.2f} s{allowed}."
    if np.isnan(list(dice.values())).any():
        return f"{where}, {METHODS[fastest]} is the fastest, at {seconds[fastest]:.2f} s."
    best = max(dice, key=dice.__getitem__)
    opening = f"{where}, {METHODS[best]} allows the highest whole tumour Dice, {dice[best]:.3f}"
    if best == fastest:
        return f"{opening}, and is the fastest, at {seconds[best]:.2f} s."
    return (
        f"{opening}, in {seconds[best]:.2f} s; {METHODS[fastest]} allows "
        f"{dice[fastest]:.3f} in {seconds[fastest]:.2f} s."
    )


def sweep_headline(
    by_method: Mapping[str, Mapping[float, Results]], setting: str, measure: str, scope: str
) -> str:
    """How the first method's measure changes from one end of the sweep to the other."""
    method, by_value = next(iter(by_method.items()))
    metric = MEASURES[measure]
    points = [
        f"{metric.text(mean_of(results, measure).value)} at {setting} = {value:,g}"
        for value, results in by_value.items()
    ]
    return f"With {METHODS[method]}{scope}, the {metric.title} goes from {points[0]} to {points[-1]}."


def method_row(method: str, results: Results, measures: Sequence[str]) -> dict[str, str]:
    """Our value of each measure, followed by the paper's where it has one."""
    in_paper = dict(zip(OF_PAPER, _TABLE_1.get(method, ()), strict=False))
    row = {"Method": METHODS[method]}
    for measure in measures:
        metric = MEASURES[measure]
        mean = mean_of(results, measure)
        if np.isnan(mean.value):
            row[metric.label] = "n/a"
            continue
        cell = metric.text(mean.value)
        if measure.startswith("achievable") and not np.isnan(mean.low):
            cell += f" ({metric.text(mean.low)} to {metric.text(mean.high)})"
        if measure in in_paper:
            cell += f" [{in_paper[measure]:g}]"
        row[metric.label] = cell
    return row


def method_rows(by_method: Mapping[str, Results], measures: Sequence[str]) -> list[dict[str, str]]:
    return [method_row(method, results, measures) for method, results in by_method.items()]


def graph_rows(facts: Mapping[str, Any]) -> list[dict[str, str]]:
    titles = ["Nodes", "Edges", "Components", "Mean clustering coefficient"]
    titles += [f"Highest {name} centrality" for name in CENTRALITIES]
    rows = zip(
        titles, _graph_column(facts, "binary"), _graph_column(facts, "weighted"), _TABLE_2, strict=True
    )
    return [
        {"Property": title, "Binary edges": binary, "Weighted edges": weighted, "The paper's patient": paper}
        for title, binary, weighted, paper in rows
    ]


def _graph_column(facts: Mapping[str, Any], edges: str) -> list[str]:
    by_node = facts[edges]["by_node"]
    counts = (len(facts["positions_mm"]), len(facts["edges"][0]), facts["components"])
    cells = [f"{count:,}" for count in counts]
    cells.append(f"{np.mean(by_node['clustering']):.5f}")
    cells += [f"{max(by_node[name]):.5f} (node {np.argmax(by_node[name]) + 1})" for name in CENTRALITIES]
    return cells


def graph_headline(facts: Mapping[str, Any]) -> str:
    return (
        f"The graph has {counted(len(facts['positions_mm']), 'node')} and "
        f"{counted(len(facts['edges'][0]), 'edge')} in "
        f"{counted(facts['components'], 'component')}, with a mean clustering coefficient of "
        f"{np.mean(facts['binary']['by_node']['clustering']):.3f}."
    )


def graph_notes(facts: Mapping[str, Any]) -> str:
    notes = [
        "Weights are Gaussian in the distance between centres.",
        "Closeness and betweenness count steps, whatever the weights.",
    ]
    if facts["path_sources"] < len(facts["positions_mm"]):
        notes.append("They are estimated from a sample of the nodes.")
    notes.append("The picture has the edges of the tumour's or the most central nodes only.")
    if not facts["exact_spectrum"]:
        notes.append(
            "The eigenvalues' histogram is estimated, since a graph of this size would take minutes."
        )
    return " ".join(notes)


def node_rows(facts: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A row for each node. They are numbered from 1, as in an exported label map."""
    rows = []
    for node, (x, y, z) in enumerate(facts["positions_mm"]):
        label = facts["classes"][node] if facts["classes"] else None
        row = {"node": node + 1, "x_mm": x, "y_mm": y, "z_mm": z, "label": label}
        for edges in ("binary", "weighted"):
            for name, values in facts[edges]["by_node"].items():
                row[f"{edges}_{name}"] = values[node]
        rows.append(row)
    return rows
