"""What all charts share. A figure is Plotly's JSON, which is much quicker to build than its objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]
INK = "#1C2530"
QUIET = "#5B6673"
GRID = "#E6EAEE"
ACCENT = "#1F5F8B"


def figure(
    traces: Sequence[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], height: int = 340, **layout: Any
) -> Figure:
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True}
    return {
        "data": list(traces),
        "layout": {
            "template": {},
            "height": height,
            "font": {"color": INK, "size": 13, "family": "Source Sans, Source Sans Pro, sans-serif"},
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "hovermode": "closest",
            "xaxis": axis | x,
            "yaxis": axis | y,
            **layout,
        },
    }


def titled(title: str, **options: Any) -> dict[str, Any]:
    """Returns an axis with this title."""
    return {"title": {"text": title}, **options}


def line(name: str, x: Sequence[float], y: Sequence[float], colour: str, **options: Any) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "lines+markers", "name": name, "x": list(x), "y": list(y)}
    return trace | {"line": {"color": colour, "width": 2}, "marker": {"size": 5, "color": colour}} | options


def whiskers(values: np.ndarray, intervals: np.ndarray, colour: str) -> dict[str, Any]:
    below, above = np.nan_to_num(np.abs(intervals - values[:, None])).T.tolist()
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 2, "width": 0}
