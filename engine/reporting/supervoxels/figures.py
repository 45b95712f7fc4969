"""The supervoxel lab's charts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from engine.graphs.methods import METHODS
from engine.imaging.volume import Tissue
from engine.reporting import palette
from engine.reporting.figures import ACCENT, QUIET, Figure, figure, line, titled, whiskers
from engine.reporting.supervoxels.tables import MEASURES, METHOD_COLOURS, PAPER_DICE_BY_K, Results, summary

_HEALTHY = "#B8C2CC"
_NOTABLE_SHARE = 0.03


def _axis(measure: str) -> dict[str, Any]:
    return titled(
        MEASURES[measure].label,
        **({"type": "log", "dtick": "D2", "minorloglabels": "complete"} if measure == "seconds" else {}),
    )


def quality_against_time(by_method: Mapping[str, Results], measure: str) -> Figure:
    traces = []
    for method, results in by_method.items():
        (mean, *interval), colour = summary(results, measure), METHOD_COLOURS[method]
        point = line(METHODS[method], [summary(results, "seconds")[0]], [mean], colour, mode="markers")
        traces.append(
            point
            | {
                "marker": {"size": 13, "color": colour},
                "error_y": whiskers(np.array([mean]), np.array([interval]), colour),
            }
        )
    return figure(traces, _axis("seconds"), _axis(measure), 380, showlegend=True)


def sweep(by_method: Mapping[str, Mapping[float, Results]], setting: str, measure: str) -> Figure:
    """`setting` is 'K' or 'Alpha'."""
    traces = [
        line(
            METHODS[method],
            list(by_value),
            [summary(results, measure)[0] for results in by_value.values()],
            METHOD_COLOURS[method],
        )
        for method, by_value in by_method.items()
    ]
    if (setting, measure) == ("K", "achievable_dice_wt"):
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
    positions, (one, other) = np.array(facts["positions_mm"]), np.array(facts["edges"], int)

    def trace(points: np.ndarray, **style: Any) -> dict[str, Any]:
        depth = {} if flat else {"z": points[:, 2]}
        return {
            "type": "scatter" if flat else "scatter3d",
            "x": points[:, 0],
            "y": points[:, 1],
            **depth,
            **style,
        }

    def nodes(chosen: np.ndarray, name: str, **marker: Any) -> dict[str, Any]:
        text = [f"Node {node + 1}" for node in chosen]
        return trace(
            positions[chosen],
            mode="markers",
            name=name,
            text=text,
            hoverinfo="text",
            marker=marker,
            showlegend=bool(name),
        )

    if colour_by == "class":
        classes = np.array(facts["classes"])
        notable = classes > 0
        dots = [nodes(np.flatnonzero(~notable), "Not tumour", color=_HEALTHY, size=3, opacity=0.5)]
        for tissue in (Tissue.OEDEMA, Tissue.CORE, Tissue.ENHANCING):
            title, colour = palette.TISSUES[tissue]
            dots.append(nodes(np.flatnonzero(classes == tissue), title, color=colour, size=6 if flat else 4))
    else:
        values = np.array(facts[edges]["by_node"][colour_by])
        notable, order = values > np.quantile(values, 1 - _NOTABLE_SHARE), np.argsort(values)
        scale = {
            "colorscale": "Viridis",
            "reversescale": True,
            "colorbar": {"title": {"text": colour_by.capitalize()}, "thickness": 12},
        }
        dots = [
            nodes(
                order,
                "",
                color=values[order],
                size=np.where(notable[order], 9, 4),
                opacity=0.8,
                line={"width": 0},
                **scale,
            )
        ]
    drawn = notable[one] | notable[other]
    ends = np.stack(
        [positions[one[drawn]], positions[other[drawn]], np.full((drawn.sum(), 3), np.nan)], axis=1
    )
    links = trace(
        ends.reshape(-1, 3),
        mode="lines",
        line={"color": "rgba(91,102,115,0.3)", "width": 1},
        hoverinfo="skip",
        showlegend=False,
    )
    x, y, z = (titled(f"{side} (mm)") for side in ("Towards the right", "Towards the front", "Upwards"))
    scene = {
        "xaxis": x,
        "yaxis": y,
        "zaxis": z,
        "aspectmode": "data",
        "camera": {"eye": {"x": 1.6, "y": 1.6, "z": 1.1}},
    }
    return figure([links, *dots], x, y | {"scaleanchor": "x"}, 520, scene=scene)


def eigenvalue_histogram(facts: Mapping[str, Any]) -> Figure:
    traces = []
    for kind, colour in (("binary", ACCENT), ("weighted", palette.EXTRA)):
        counts, walls = (np.array(facts[kind]["eigenvalues"][name]) for name in ("counts", "walls"))
        bars = {"x": (walls[1:] + walls[:-1]) / 2, "y": counts / np.diff(walls), "width": float(walls[1])}
        traces.append(
            {
                "type": "bar",
                "name": f"{kind.capitalize()} edges",
                "marker": {"color": colour, "opacity": 0.65},
                **bars,
            }
        )
    return figure(
        traces,
        titled("Eigenvalue of the Laplacian"),
        titled("Eigenvalues for each unit"),
        400,
        barmode="overlay",
    )


def spy_plot(facts: Mapping[str, Any]) -> Figure:
    counts = np.array(facts["spy"], float)
    step = len(facts["positions_mm"]) / len(counts)
    trace = {
        "type": "heatmap",
        "z": np.where(counts > 0, counts, np.nan).astype(np.float32),
        "showscale": False,
        "hoverongaps": False,
    }
    trace |= {
        "x0": step / 2,
        "dx": step,
        "y0": step / 2,
        "dy": step,
        "colorscale": [[0, "#6FA3C7"], [1, "#041F45"]],
    }
    axes = (
        titled("Node: the Laplacian's non-zero entries", constrain="domain"),
        titled("Node", autorange="reversed", scaleanchor="x"),
    )
    return figure([trace], *axes, 400)
