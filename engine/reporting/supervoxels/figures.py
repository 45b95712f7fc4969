"""The supervoxel lab's charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.graphs.methods import METHODS
from engine.imaging.volume import Tissue
from engine.reporting import palette
from engine.reporting.figures import ACCENT, QUIET, Figure, figure, line, titled, whiskers
from engine.reporting.supervoxels.tables import MEASURES, METHOD_COLOURS, PAPER_DICE_BY_K, Results, mean_of

_HEALTHY = "#B8C2CC"
_NOTABLE_SHARE = 0.03


def _axis(measure: str) -> dict[str, Any]:
    label = MEASURES[measure].label
    if measure == "seconds":
        return titled(label, type="log", dtick="D2", minorloglabels="complete")
    return titled(label)


def quality_against_time(by_method: Mapping[str, Results], measure: str) -> Figure:
    traces = []
    for method, results in by_method.items():
        mean = mean_of(results, measure)
        seconds = mean_of(results, "seconds").value
        colour = METHOD_COLOURS[method]
        point = line(METHODS[method], [seconds], [mean.value], colour, mode="markers")
        point["marker"]["size"] = 13
        point["error_y"] = whiskers(np.array([mean.value]), np.array([[mean.low, mean.high]]), colour)
        traces.append(point)
    return figure(traces, _axis("seconds"), _axis(measure), 380, showlegend=True)


def sweep(by_method: Mapping[str, Mapping[float, Results]], setting: str, measure: str) -> Figure:
    """`setting` is 'K' or 'Alpha'."""
    traces = [
        line(
            METHODS[method],
            list(by_value),
            [mean_of(results, measure).value for results in by_value.values()],
            METHOD_COLOURS[method],
        )
        for method, by_value in by_method.items()
    ]
    if setting == "K" and measure == "achievable_dice_wt":
        traces.append(line("The paper's VCCS", list(PAPER_DICE_BY_K), list(PAPER_DICE_BY_K.values()), QUIET))
        traces[-1]["line"]["dash"] = "dot"
    values = list(next(iter(by_method.values())))
    axis = titled(
        setting,
        tickvals=values,
        ticktext=[f"{value:,g}" for value in values],
        type="log" if setting == "K" else "linear",
    )
    return figure(traces, axis, _axis(measure), 400, showlegend=True)


def graph_figure(facts: Mapping[str, Any], edges: str, colour_by: str, *, flat: bool) -> Figure:
    """Every node, with the edges of the tumour's or the most central ones. `flat` needs no WebGL."""
    positions = np.array(facts["positions_mm"])
    if colour_by == "class":
        classes = np.array(facts["classes"])
        notable = classes > 0
        dots = _dots_by_class(positions, classes, flat)
    else:
        values = np.array(facts[edges]["by_node"][colour_by])
        notable = values > np.quantile(values, 1 - _NOTABLE_SHARE)
        order = np.argsort(values)  # the most central are drawn on top
        marker = {
            "color": values[order],
            "size": np.where(notable[order], 9, 4),
            "opacity": 0.8,
            "line": {"width": 0},
            "colorscale": "Viridis",
            "reversescale": True,
            "colorbar": {"title": {"text": colour_by.capitalize()}, "thickness": 12},
        }
        dots = [_dots(positions, order, "", marker, flat)]

    ends = np.array(facts["edges"], int).T
    links = _links(positions, ends[notable[ends].any(axis=1)], flat)
    x = titled("Towards the right (mm)")
    y = titled("Towards the front (mm)")
    scene = {
        "xaxis": x,
        "yaxis": y,
        "zaxis": titled("Upwards (mm)"),
        "aspectmode": "data",
        "camera": {"eye": {"x": 1.6, "y": 1.6, "z": 1.1}},
    }
    return figure([links, *dots], x, y | {"scaleanchor": "x"}, 520, scene=scene)


def _scatter(points: np.ndarray, flat: bool, **style: Any) -> dict[str, Any]:
    if flat:
        return {"type": "scatter", "x": points[:, 0], "y": points[:, 1], **style}
    return {"type": "scatter3d", "x": points[:, 0], "y": points[:, 1], "z": points[:, 2], **style}


def _dots(
    positions: np.ndarray, nodes: np.ndarray, name: str, marker: dict[str, Any], flat: bool
) -> dict[str, Any]:
    text = [f"Node {node + 1}" for node in nodes]
    return _scatter(
        positions[nodes],
        flat,
        mode="markers",
        name=name,
        text=text,
        hoverinfo="text",
        marker=marker,
        showlegend=bool(name),
    )


def _dots_by_class(positions: np.ndarray, classes: np.ndarray, flat: bool) -> list[dict[str, Any]]:
    faint = {"color": _HEALTHY, "size": 3, "opacity": 0.5}
    dots = [_dots(positions, np.flatnonzero(classes == 0), "Not tumour", faint, flat)]
    for tissue in (Tissue.OEDEMA, Tissue.CORE, Tissue.ENHANCING):
        title, colour = palette.TISSUES[tissue]
        marker = {"color": colour, "size": 6 if flat else 4}
        dots.append(_dots(positions, np.flatnonzero(classes == tissue), title, marker, flat))
    return dots


def _links(positions: np.ndarray, ends: np.ndarray, flat: bool) -> dict[str, Any]:
    """One line through all (edges, 2) `ends`, broken by NaN after each edge."""
    gaps = np.full((len(ends), 1, 3), np.nan)
    points = np.concatenate([positions[ends], gaps], axis=1).reshape(-1, 3)
    stroke = {"color": "rgba(91,102,115,0.3)", "width": 1}
    return _scatter(points, flat, mode="lines", line=stroke, hoverinfo="skip", showlegend=False)


def eigenvalue_histogram(facts: Mapping[str, Any]) -> Figure:
    traces = []
    for edges, colour in (("binary", ACCENT), ("weighted", palette.EXTRA)):
        counts = np.array(facts[edges]["eigenvalues"]["counts"])
        walls = np.array(facts[edges]["eigenvalues"]["walls"])
        bars = {
            "type": "bar",
            "name": f"{edges.capitalize()} edges",
            "marker": {"color": colour, "opacity": 0.65},
            "x": (walls[1:] + walls[:-1]) / 2,
            "y": counts / np.diff(walls),
            "width": float(walls[1]),
        }
        traces.append(bars)
    x = titled("Eigenvalue of the Laplacian")
    return figure(traces, x, titled("Eigenvalues for each unit"), 400, barmode="overlay")


def spy_plot(facts: Mapping[str, Any]) -> Figure:
    counts = np.array(facts["spy"], float)
    step = len(facts["positions_mm"]) / len(counts)
    trace = {
        "type": "heatmap",
        "z": np.where(counts > 0, counts, np.nan).astype(np.float32),
        "showscale": False,
        "hoverongaps": False,
        "x0": step / 2,
        "dx": step,
        "y0": step / 2,
        "dy": step,
        "colorscale": [[0, "#6FA3C7"], [1, "#041F45"]],
    }
    x = titled("Node: the Laplacian's non-zero entries", constrain="domain")
    y = titled("Node", autorange="reversed", scaleanchor="x")
    return figure([trace], x, y, 400)
