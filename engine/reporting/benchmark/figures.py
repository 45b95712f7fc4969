"""The benchmark's charts. A point that stands for a case carries the case's id, and its models' names."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from engine.evaluation.statistics import LEVEL, limits_of_agreement
from engine.reporting import palette
from engine.reporting.benchmark.standings import Measured, p_text
from engine.reporting.benchmark.subgroups import Subgroup
from engine.reporting.figures import ACCENT, INK, QUIET, Figure, figure, titled, whiskers

MOST_DOTS, MOST_POINTS = 150, 1500
"""For each model in the dot plot, and in a scatter plot. Browsers without WebGL are slow with more."""
_NO_DIFFERENCE = "#EEF1F4"

Trace = dict[str, Any]


def _model_axis(measured: Measured) -> dict[str, Any]:
    count = len(measured.models)
    return {
        "tickvals": list(range(count)),
        "ticktext": measured.names,
        "range": [count - 0.5, -0.5],
        "showgrid": False,
    }


def _height(measured: Measured, per_model: int) -> int:
    return 90 + per_model * len(measured.models)


def _rule(x0: float, x1: float, y0: float, y1: float, dash: str = "dash", **more: Any) -> dict[str, Any]:
    return {
        "type": "line",
        "x0": x0,
        "x1": x1,
        "y0": y0,
        "y1": y1,
        "line": {"color": QUIET, "width": 1, "dash": dash},
        **more,
    }


def thinned(interest: np.ndarray, most: int) -> np.ndarray:
    """Indices of up to `most` points: the most interesting third, and the others evenly by rank."""
    order, kept = np.argsort(-interest, kind="stable"), most // 3
    if len(order) <= most:
        return order
    return np.concatenate([order[:kept], order[np.linspace(kept, len(order) - 1, most - kept).astype(int)]])


def _case_points(
    measured: Measured,
    rows: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    models: Sequence[str],
    colour: str,
    hover: str,
) -> Trace:
    cases = [measured.cases[row] for row in rows]
    marker = {"color": colour, "size": 8 if len(rows) <= 60 else 6, "opacity": 0.75}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x[rows].round(6),
        "y": y[rows].round(6),
        "text": [escape(case.name) for case in cases],  # Plotly reads tags in text
        "customdata": [" ".join([str(case.id), *models]) for case in cases],
        "hovertemplate": f"%{{text}}<br>{hover}<extra></extra>",
        "marker": marker,
        "unselected": {"marker": {"opacity": marker["opacity"]}},
    }


def means_with_intervals(measured: Measured) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": [measured.means[index]],
            "y": [index],
            "error_x": whiskers(measured.means[[index]], measured.intervals[[index]], model.colour),
            "marker": {"color": model.colour, "size": 11},
            "hovertemplate": f"{model.name}: "
            f"{measured.with_interval(measured.means[index], *measured.intervals[index])}<extra></extra>",
        }
        for index, model in enumerate(measured.models)
    ]
    axis = titled(f"{measured.label}: mean and 95% interval, n = {len(measured.per_patient):,}")
    return figure(traces, axis, _model_axis(measured), _height(measured, 24), showlegend=False)


def boxes_and_dots(measured: Measured) -> Figure:
    traces, jitter = [], np.random.default_rng(0).uniform(-0.25, 0.25, len(measured.cases))
    for index, (model, values) in enumerate(zip(measured.models, measured.values.T, strict=True)):
        low, median, high = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
        near = values[np.abs(values - (low + high) / 2) <= 2 * (high - low)]
        box = {"q1": [low], "median": [median], "q3": [high]}
        box |= {"lowerfence": [near.min(initial=low)], "upperfence": [near.max(initial=high)]}
        style = {"line": {"color": model.colour, "width": 1.5}, "fillcolor": "rgba(0,0,0,0)", "width": 0.7}
        traces.append({"type": "box", "orientation": "h", "y": [index], "hoverinfo": "skip", **box, **style})
        rows, hover = (
            thinned(-measured.sign * values, MOST_DOTS),
            f"{model.name}: %{{x:.{measured.metric.digits}f}}",
        )
        traces.append(_case_points(measured, rows, values, index + jitter, [model.name], model.colour, hover))
    return figure(
        traces, titled(measured.label), _model_axis(measured), _height(measured, 42), showlegend=False
    )


def _matrix(measured: Measured, trace: Trace, x: dict[str, Any]) -> Figure:
    shared = {"type": "heatmap", "texttemplate": "%{text}", "showscale": False, "xgap": 2, "ygap": 2}
    shared["hovertemplate"] = "%{hovertext}<extra></extra>"
    return figure(
        [shared | trace], x | {"showgrid": False}, _model_axis(measured), 50 + _height(measured, 32)
    )


def significance_map(measured: Measured) -> Figure:
    (p_values, leanings), names = measured.tests, measured.names
    verdicts = np.where(np.eye(len(names)), np.nan, leanings * (p_values < LEVEL))
    texts = [
        ["" if one == other else p_text(p) for other, p in zip(names, row, strict=True)]
        for one, row in zip(names, p_values, strict=True)
    ]
    trace = {
        "z": verdicts,
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, palette.EXTRA], [0.5, _NO_DIFFERENCE], [1, palette.AGREED]],
        "text": [[text.removeprefix("p ").removeprefix("= ") for text in row] for row in texts],
        "hovertext": [
            [f"{one} against {other}: {text}" for other, text in zip(names, row, strict=True)]
            for one, row in zip(names, texts, strict=True)
        ],
    }
    return _matrix(measured, trace, {"tickvals": list(range(len(names))), "ticktext": names})


def rank_stability(measured: Measured) -> Figure:
    shares = measured.rank_shares
    trace = {
        "z": shares,
        "x": list(range(1, len(shares) + 1)),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#F7F9FB"], [1, ACCENT]],
        "text": [[f"{share:.0%}" if share > 0.005 else "" for share in row] for row in shares],
        "hovertext": [
            [f"{name} has rank {rank} in {share:.1%}" for rank, share in enumerate(row, 1)]
            for name, row in zip(measured.names, shares, strict=True)
        ],
    }
    return _matrix(measured, trace, titled("Rank, in resamples of the patients", dtick=1))


def head_to_head(measured: Measured, one: int, other: int) -> Figure:
    y, x, names = (
        measured.values[:, one],
        measured.values[:, other],
        [measured.names[one], measured.names[other]],
    )
    digits = measured.metric.digits
    hover = f"{names[0]}: %{{y:.{digits}f}}<br>{names[1]}: %{{x:.{digits}f}}"
    points = _case_points(measured, thinned(np.abs(x - y), MOST_POINTS), x, y, names, ACCENT, hover)
    low, high = float(min(x.min(), y.min())), float(max(x.max(), y.max()))
    axes = (
        titled(f"{names[1]}: {measured.label}", constrain="domain"),
        titled(names[0], scaleanchor="x", constrain="domain"),
    )
    return figure([points], *axes, 520, shapes=[_rule(low, high, low, high)])


def accuracy_against_time(measured: Measured, seconds: Sequence[float | None]) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": model.name,
            "x": [time],
            "y": [measured.means[index]],
            "error_y": whiskers(measured.means[[index]], measured.intervals[[index]], model.colour)
            | {"thickness": 1},
            "marker": {"color": model.colour, "size": 13},
        }
        for index, (model, time) in enumerate(zip(measured.models, seconds, strict=True))
        if time is not None
    ]
    axes = titled("Median time for a case (s)", rangemode="tozero"), titled(measured.label)
    return figure(traces, *axes, 440, showlegend=True, legend={})


def bland_altman(measured: Measured, index: int, reference_ml: np.ndarray, errors_ml: np.ndarray) -> Figure:
    model, hover = measured.models[index], "Mean %{x:.1f} ml, difference %{y:+.1f} ml"
    rows = thinned(np.abs(errors_ml), MOST_POINTS)
    points = _case_points(
        measured, rows, reference_ml + errors_ml / 2, errors_ml, [model.name], model.colour, hover
    )
    shapes = [
        _rule(
            0,
            1,
            level,
            level,
            dash,
            xref="paper",
            label={"text": f"{name} {level:+.1f} ml", "textposition": "end", "font": {"color": INK}},
        )
        for name, dash, level in zip(
            ("Lower limit", "Bias", "Upper limit"),
            ("dash", "solid", "dash"),
            limits_of_agreement(errors_ml),
            strict=True,
        )
        if level == level
    ]
    axes = (
        titled("Mean of the two volumes (ml)", rangemode="tozero"),
        titled(f"{model.name} minus reference (ml)"),
    )
    reach = 1.2 * np.nanmax(np.abs([*errors_ml, *limits_of_agreement(errors_ml), 1]))
    axes[1]["range"] = [-reach, reach]
    return figure([points], *axes, 440, shapes=shapes)


def subgroup_means(measured: Measured, groups: Sequence[Subgroup]) -> Figure:
    means, intervals = (
        np.array([group.means for group in groups]),
        np.array([group.intervals for group in groups]),
    )
    count, places = len(measured.models), np.arange(len(groups))
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": model.name,
            "x": places + 0.7 * (index - (count - 1) / 2) / count,
            "y": means[:, index],
            "error_y": whiskers(means[:, index], intervals[:, index], model.colour) | {"thickness": 1},
            "marker": {"color": model.colour, "size": 9},
            "hovertemplate": f"{model.name}: %{{y:.{measured.metric.digits}f}}<extra></extra>",
        }
        for index, model in enumerate(measured.models)
    ]
    labels = [f"{escape(group.name)}<br>n = {group.patients:,}" for group in groups]
    axis = {
        "tickvals": places.tolist(),
        "ticktext": labels,
        "showgrid": False,
        "range": [-0.5, len(groups) - 0.5],
    }
    return figure(traces, axis, titled(measured.label), 420, showlegend=True)
