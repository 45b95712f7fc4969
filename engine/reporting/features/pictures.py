"""A feature set's panels, as one figure for each group of them."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor

from engine.features.protocol import Panel
from engine.reporting.figures import Figure, figure
from engine.reporting.palette import AGREED, HEAT, ONE_REGION

_MOST_ACROSS = 11
_LEAST_ACROSS = 2
_WIDTH_PX = 1500
_GAP = 0.06
_TITLE_PX = 26


def picture_figures(panels: Sequence[Panel]) -> dict[str, Figure]:
    groups = dict.fromkeys(panel.group for panel in panels)
    return {group: _sheet([panel for panel in panels if panel.group == group]) for group in groups}


def _sheet(panels: Sequence[Panel]) -> Figure:
    """Draws all panels on one pair of axes, on which a panel's longer side is 1."""
    across = len(panels) if len(panels) <= _MOST_ACROSS else 7
    side_px = min(_WIDTH_PX / max(across, _LEAST_ACROSS) / (1 + _GAP), 560)
    rows, columns = panels[0].pixels.shape
    pixel_width = 1 / max(columns, rows * panels[0].aspect)
    pixel_height = pixel_width * panels[0].aspect
    width = max(columns * pixel_width, 0.8) + _GAP
    height = rows * pixel_height + _TITLE_PX / side_px
    traces = []
    titles = []
    for index, panel in enumerate(panels):
        left = index % across * width
        top = index // across * height + _TITLE_PX / side_px
        place = {
            "x0": left + pixel_width / 2,
            "y0": top + pixel_height / 2,
            "dx": pixel_width,
            "dy": pixel_height,
        }
        traces.append({"type": "image", "source": _png(panel), "hoverinfo": "skip", **place})
        traces += _graph(panel, place)
        titles.append(
            {
                "text": panel.title,
                "x": left,
                "y": top,
                "xanchor": "left",
                "yanchor": "bottom",
                "showarrow": False,
            }
        )
    bottom = math.ceil(len(panels) / across) * height
    return figure(
        traces,
        {"visible": False, "range": [0, across * width], "constrain": "domain", "constraintoward": "left"},
        {
            "visible": False,
            "range": [bottom, 0],
            "scaleanchor": "x",
            "constrain": "domain",
            "constraintoward": "top",
        },
        round(bottom * side_px) + 8,
        annotations=titles,
        margin=dict.fromkeys("lrtb", 4),
        showlegend=False,
    )


def _graph(panel: Panel, place: dict[str, float]) -> list[dict[str, Any]]:
    if panel.nodes is None or panel.links is None:
        return []
    y, x = (panel.nodes * [place["dy"], place["dx"]] + [place["y0"], place["x0"]]).round(4).T
    lines = {
        name: [value for ends in at[panel.links].tolist() for value in (*ends, None)]
        for name, at in (("x", x), ("y", y))
    }
    degrees = np.bincount(panel.links.ravel(), minlength=len(x)).tolist()
    return [
        {
            "type": "scatter",
            "mode": "lines",
            "line": {"color": ONE_REGION, "width": 1},
            "hoverinfo": "skip",
            **lines,
        },
        {
            "type": "scatter",
            "mode": "markers",
            "x": x.tolist(),
            "y": y.tolist(),
            "customdata": degrees,
            "marker": {"color": AGREED, "size": 3},
            "hovertemplate": "Degree %{customdata}<extra></extra>",
        },
    ]


def _png(panel: Panel) -> str:
    """A slice in greys between its 1st and 99th percentiles; a matrix on a logarithmic scale."""
    if panel.kind == "matrix":
        shares = np.log1p(panel.pixels) / (np.log1p(panel.pixels.max()) or 1)
        stops = ["#000004", *HEAT]
    else:
        low, high = np.nanpercentile(panel.pixels, (1, 99))
        shares = (panel.pixels - low) / ((high - low) or 1)
        stops = ["#000000", "#FFFFFF"]
    channels = np.transpose([ImageColor.getrgb(stop) for stop in stops])
    colours = [
        np.interp(np.nan_to_num(shares), np.linspace(0, 1, len(stops)), channel) for channel in channels
    ]
    file = io.BytesIO()
    Image.fromarray(np.dstack(colours).round().astype(np.uint8)).save(file, "PNG")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
