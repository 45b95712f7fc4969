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

# Browsers without WebGL are slow with more.
MOST_DOTS = 150
"""For each model in the dot plot."""
MOST_POINTS = 1500
"""In a scatter plot."""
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
    order = np.argsort(-interest, kind="stable")
    kept = most // 3
    if len(order) <= most:
        return order
    return np.concatenate([order[:kept], order[np.linspace(kept, len(order) - 1, most - kept).astype(int)]])


def _case_points(
    measured: Measured,
    rows: np.ndarray,
    *,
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
            "hovertemplate": f"{model.name}: {measured.mean_text(index)}<extra></extra>",
        }
        for index, model in enumerate(measured.models)
    ]
    axis = titled(f"{measured.label}: mean and 95% CI, n = {len(measured.per_patient):,}")
    return figure(traces, axis, _model_axis(measured), _height(measured, 24), showlegend=False)


def boxes_and_dots(measured: Measured) -> Figure:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(measured.cases))
    traces = []
    for index, (model, values) in enumerate(zip(measured.models, measured.values.T, strict=True)):
        dots = _case_points(
            measured,
            thinned(-measured.sign * values, MOST_DOTS),
            x=values,
            y=index + jitter,
            models=[model.name],
            colour=model.colour,
            hover=f"{model.name}: %{{x:.{measured.metric.digits}f}}",
        )
        traces += [_box(values, index, model.colour), dots]
    return figure(
        traces, titled(measured.label), _model_axis(measured), _height(measured, 42), showlegend=False
    )


def _box(values: np.ndarray, position: int, colour: str) -> Trace:
    """Its whiskers are Tukey's. Only the summary is sent, since the dots may be thinned."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
    within_fences = values[np.abs(values - (low + high) / 2) <= 2 * (high - low)]
    return {
        "type": "box",
        "orientation": "h",
        "y": [position],
        "hoverinfo": "skip",
        "q1": [low],
        "median": [median],
        "q3": [high],
        "lowerfence": [within_fences.min(initial=low)],
        "upperfence": [within_fences.max(initial=high)],
        "line": {"color": colour, "width": 1.5},
        "fillcolor": "rgba(0,0,0,0)",
        "width": 0.7,
    }


def _matrix(measured: Measured, trace: Trace, x: dict[str, Any]) -> Figure:
    shared = {"type": "heatmap", "texttemplate": "%{text}", "showscale": False, "xgap": 2, "ygap": 2}
    shared["hovertemplate"] = "%{hovertext}<extra></extra>"
    return figure(
        [shared | trace], x | {"showgrid": False}, _model_axis(measured), 50 + _height(measured, 32)
    )


def significance_map(measured: Measured) -> Figure:
    p_values, leanings = measured.tests
    names = measured.names
    verdicts = np.where(np.eye(len(names)), np.nan, leanings * (p_values < LEVEL))
    texts = [
        ["" if name == other else p_text(p_value) for other, p_value in zip(names, row, strict=True)]
        for name, row in zip(names, p_values, strict=True)
    ]
    trace = {
        "z": verdicts,
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, palette.EXTRA], [0.5, _NO_DIFFERENCE], [1, palette.AGREED]],
        "text": [[text.removeprefix("p ").removeprefix("= ") for text in row] for row in texts],
        "hovertext": [
            [f"{name} against {other}: {text}" for other, text in zip(names, row, strict=True)]
            for name, row in zip(names, texts, strict=True)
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
    return _matrix(measured, trace, titled("Rank, in bootstrap resamples of the patients", dtick=1))


def head_to_head(measured: Measured, first: int, second: int) -> Figure:
    y = measured.values[:, first]
    x = measured.values[:, second]
    y_name = measured.names[first]
    x_name = measured.names[second]
    digits = measured.metric.digits
    points = _case_points(
        measured,
        thinned(np.abs(x - y), MOST_POINTS),
        x=x,
        y=y,
        models=[y_name, x_name],
        colour=ACCENT,
        hover=f"{y_name}: %{{y:.{digits}f}}<br>{x_name}: %{{x:.{digits}f}}",
    )
    low = float(min(x.min(), y.min()))
    high = float(max(x.max(), y.max()))
    x_axis = titled(f"{x_name}: {measured.label}", constrain="domain")
    y_axis = titled(y_name, scaleanchor="x", constrain="domain")
    return figure([points], x_axis, y_axis, 520, shapes=[_rule(low, high, low, high)])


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
    x_axis = titled("Median time for a case (s)", rangemode="tozero")
    return figure(traces, x_axis, titled(measured.label), 440, showlegend=True, legend={})


def bland_altman(measured: Measured, index: int, reference_ml: np.ndarray, errors_ml: np.ndarray) -> Figure:
    model = measured.models[index]
    points = _case_points(
        measured,
        thinned(np.abs(errors_ml), MOST_POINTS),
        x=reference_ml + errors_ml / 2,
        y=errors_ml,
        models=[model.name],
        colour=model.colour,
        hover="Mean %{x:.1f} ml, difference %{y:+.1f} ml",
    )
    lower, bias, upper = limits_of_agreement(errors_ml)
    shapes = [_level("Bias", bias, "solid")]
    if not np.isnan(lower):
        shapes += [_level("Lower limit", lower, "dash"), _level("Upper limit", upper, "dash")]
    reach = 1.2 * np.nanmax(np.abs([*errors_ml, lower, upper, 1]))
    x_axis = titled("Mean of the two volumes (ml)", rangemode="tozero")
    y_axis = titled(f"{model.name} minus reference (ml)", range=[-reach, reach])
    return figure([points], x_axis, y_axis, 440, shapes=shapes)


def _level(name: str, level_ml: float, dash: str) -> dict[str, Any]:
    label = {"text": f"{name} {level_ml:+.1f} ml", "textposition": "end", "font": {"color": INK}}
    return _rule(0, 1, level_ml, level_ml, dash, xref="paper", label=label)


def subgroup_means(measured: Measured, groups: Sequence[Subgroup]) -> Figure:
    means = np.array([group.means for group in groups])
    intervals = np.array([group.intervals for group in groups])
    count = len(measured.models)
    places = np.arange(len(groups))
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
