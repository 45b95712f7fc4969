"""Supervoxels' measures and their graph, in words and tables, beside the paper's."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine.evaluation.metrics import Metric
from engine.evaluation.statistics import mean_intervals
from engine.graphs.methods import METHODS
from engine.wording import counted

Results = Sequence[Mapping[str, float]]
"""One cut's measures on each of some cases."""

METHOD_COLOURS = dict(
    zip(METHODS, ("#CC3311", "#4477AA", "#117733", "#DDAA33", "#AA4499", "#56B0DD"), strict=True)
)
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
PRACTICAL, OF_PAPER = list(MEASURES)[:6], list(MEASURES)[6:]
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


def summary(results: Results, measure: str) -> tuple[float, float, float]:
    """The mean over the cases that have the measure, and its interval. NaN where there is none."""
    values = np.array([one[measure] for one in results if measure in one], float)
    low, high = mean_intervals(values[:, None])[0]
    return float(values.mean()) if values.size else np.nan, float(low), float(high)


def pane_caption(values: Mapping[str, float]) -> str:
    dice = f"; WT Dice {values['achievable_dice_wt']:.3f}" if "achievable_dice_wt" in values else ""
    return f"{values['count']:,} in {values['seconds']:.2f} s{dice}"


def lab_headline(by_method: Mapping[str, Results]) -> str:
    count, seconds, dice = (
        {name: summary(results, measure)[0] for name, results in by_method.items()}
        for measure in ("count", "seconds", "achievable_dice_wt")
    )
    fastest, cases = min(seconds, key=seconds.__getitem__), len(next(iter(by_method.values())))
    where = f"At about {np.mean(list(count.values())):,.0f} supervoxels" + (
        f", over {counted(cases, 'case')}" if cases > 1 else ""
    )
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


def sweep_headline(by_method: Mapping[str, Mapping[float, Results]], setting: str, measure: str) -> str:
    """Of the first method."""
    (method, by_value), metric = next(iter(by_method.items())), MEASURES[measure]
    first, *_, last = (
        f"{metric.text(summary(results, measure)[0])} at {setting} = {value:,g}"
        for value, results in by_value.items()
    )
    return f"With {METHODS[method]}, the {metric.title} goes from {first} to {last}."


def method_rows(by_method: Mapping[str, Results], measures: Sequence[str]) -> list[dict[str, str]]:
    """As text. Our values of the paper's measures are followed by its own."""
    rows = []
    for method, results in by_method.items():
        row, printed = {"Method": METHODS[method]}, dict(zip(OF_PAPER, _TABLE_1[method], strict=True))
        for name in measures:
            (mean, low, high), text = summary(results, name), MEASURES[name].text
            interval = (
                f" ({text(low)} to {text(high)})" if low == low and name.startswith("achievable") else ""
            )
            beside = f" [{printed[name]:g}]" if name in printed else ""
            row[MEASURES[name].label] = f"{text(mean)}{interval}{beside}" if mean == mean else "n/a"
        rows.append(row)
    return rows


def graph_rows(facts: Mapping[str, Any]) -> list[dict[str, str]]:
    titles = ["Nodes", "Edges", "Components", "Mean clustering coefficient"]
    titles += [f"Highest {name} centrality" for name in CENTRALITIES]
    sizes = [
        f"{count:,}" for count in (len(facts["positions_mm"]), len(facts["edges"][0]), facts["components"])
    ]
    binary, weighted = (
        [
            *sizes,
            f"{np.mean(by_node['clustering']):.5f}",
            *(f"{max(by_node[name]):.5f} (node {np.argmax(by_node[name]) + 1})" for name in CENTRALITIES),
        ]
        for by_node in (facts[kind]["by_node"] for kind in ("binary", "weighted"))
    )
    columns = ("Property", "Binary edges", "Weighted edges", "The paper's patient")
    return [
        dict(zip(columns, cells, strict=True))
        for cells in zip(titles, binary, weighted, _TABLE_2, strict=True)
    ]


def graph_headline(facts: Mapping[str, Any]) -> str:
    return (
        f"The graph has {counted(len(facts['positions_mm']), 'node')} and "
        f"{counted(len(facts['edges'][0]), 'edge')} in "
        f"{counted(facts['components'], 'component')}, with a mean clustering coefficient of "
        f"{np.mean(facts['binary']['by_node']['clustering']):.3f}."
    )


def graph_notes(facts: Mapping[str, Any]) -> str:
    sampled = facts["path_sources"] < len(facts["positions_mm"])
    return (
        "Weights are Gaussian in the distance between centres. Closeness and "
        "betweenness count steps, whatever the "
        f"weights{', and are estimated from a sample of the nodes' * sampled}. The "
        f"picture has the edges of the "
        "tumour's or the most central nodes only."
        + " The eigenvalues' histogram is estimated, since a graph of this size would take minutes."
        * (not facts["exact_spectrum"])
    )


def node_rows(facts: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Numbered from 1, as in an exported label map."""
    return [
        {
            "node": node + 1,
            "x_mm": x,
            "y_mm": y,
            "z_mm": z,
            "label": facts["classes"] and facts["classes"][node],
        }
        | {
            f"{kind}_{name}": values[node]
            for kind in ("binary", "weighted")
            for name, values in facts[kind]["by_node"].items()
        }
        for node, (x, y, z) in enumerate(facts["positions_mm"])
    ]
