"""Charts that are drawn straight into a PDF."""

from collections.abc import Sequence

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
    width, height = 0.62 * WIDTH, _ROW * len(names) + _AXIS
    drawing, axis = Drawing(width, height), XValueAxis()
    axis.setPosition(10, _AXIS, width - 24)
    axis.labels.fontName, axis.labels.fontSize, axis.strokeColor = FONT, 7.5, toColor(QUIET)
    axis.rangeRound, axis.visibleGrid, axis.gridStrokeColor = "both", True, toColor(GRID)
    axis.gridStart, axis.gridEnd = _AXIS, height
    axis.configure([points[np.isfinite(points)].tolist()])
    drawing.add(axis)
    for at, (value, low, high) in enumerate(points.tolist()):
        y, colour = height - (at + 0.5) * _ROW, toColor(colours[at])
        if low == low:
            drawing.add(Line(axis.scale(low), y, axis.scale(high), y, strokeColor=colour, strokeWidth=1.5))
        drawing.add(Circle(axis.scale(value), y, 3, fillColor=colour, strokeColor=None))
    cells = [[text(name[:45], "head"), drawing if not at else ""] for at, name in enumerate([*names, ""])]
    style = [
        ("SPAN", (1, 0), (1, -1)),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (-1, -1), 2),
    ]
    return Table(cells, [WIDTH - width, width], [_ROW] * len(names) + [_AXIS], style=style, spaceAfter=6)
