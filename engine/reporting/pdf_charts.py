"""Charts that are drawn straight into a PDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from reportlab.graphics.charts.axes import XValueAxis
from reportlab.graphics.shapes import Circle, Drawing, Line
from reportlab.lib.colors import toColor
from reportlab.platypus import Table

from engine.reporting.figures import GRID, QUIET
from engine.reporting.pdf_text import FONT, WIDTH, text

_ROW, _AXIS = 16, 18


def interval_chart(names: Sequence[str], points: np.ndarray, colours: Sequence[str]) -> Table:
    """`points` has a value and the two ends of its interval for each name."""
    width = 0.62 * WIDTH
    height = _ROW * len(names) + _AXIS
    axis = XValueAxis()
    axis.setPosition(10, _AXIS, width - 24)
    axis.labels.fontName = FONT
    axis.labels.fontSize = 7.5
    axis.strokeColor = toColor(QUIET)
    axis.rangeRound = "both"
    axis.visibleGrid = True
    axis.gridStrokeColor = toColor(GRID)
    axis.gridStart = _AXIS
    axis.gridEnd = height
    axis.configure([points[np.isfinite(points)].tolist()])

    drawing = Drawing(width, height)
    drawing.add(axis)
    for row, (value, low, high) in enumerate(points.tolist()):
        y = height - (row + 0.5) * _ROW
        colour = toColor(colours[row])
        if not np.isnan(low):
            drawing.add(Line(axis.scale(low), y, axis.scale(high), y, strokeColor=colour, strokeWidth=1.5))
        drawing.add(Circle(axis.scale(value), y, 3, fillColor=colour, strokeColor=None))

    # The drawing spans the second column, whose last row holds its axis.
    cells: list[list[Any]] = [[text(name[:45], "head"), ""] for name in [*names, ""]]
    cells[0][1] = drawing
    style = [
        ("SPAN", (1, 0), (1, -1)),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (-1, -1), 2),
    ]
    return Table(cells, [WIDTH - width, width], [_ROW] * len(names) + [_AXIS], style=style, spaceAfter=6)
