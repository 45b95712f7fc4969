"""A study as a PDF. Its charts are the page's own figures, drawn again as vectors."""

from html import unescape
from typing import Any

import numpy as np
from reportlab.graphics.charts.axes import XValueAxis, YValueAxis
from reportlab.graphics.shapes import Circle, Drawing, Group, Line, PolyLine, Rect, String
from reportlab.lib.colors import toColor
from reportlab.platypus import KeepTogether, Table

from engine.classifiers.records import Study
from engine.reporting.figures import ACCENT, GRID, INK, QUIET, Figure
from engine.reporting.pdf_text import FONT, WIDTH, document, table, text
from engine.reporting.studies.tables import study_headline, study_notes
from engine.reporting.studies.write_up import write_up

_MARGIN = 32
_SIDE = WIDTH / 3 - _MARGIN - 10
_ROW = 13


def study_pdf(study: Study) -> bytes:
    parts: list[Any] = [text(study.name, "title"), text(study_headline(study), "lead")]
    notes = study_notes(study)
    if notes:
        parts.append(text(" ".join(notes), "warning"))
    for section in write_up(study):
        own = [text(section.title, "heading")]
        if section.figures:
            is_bars = section.figures[0]["data"][0]["type"] == "bar"
            own += [_bars(section.figures[0])] if is_bars else _curves(section.figures)
        if section.rows:
            rows = table(section.rows)
            rows.setStyle([("VALIGN", (0, 1), (-1, -1), "TOP")])
            own.append(rows)
        if section.text:
            own.append(text(section.text, "small" if section.rows else "body"))
        parts.append(KeepTogether(own))
    return document("Tumorboard study", parts)


def _curves(figures: list[Figure]) -> list[Table]:
    """Side by side, with the first one's legend below."""
    legend = []
    for trace in figures[0]["data"]:
        if trace.get("showlegend", True):
            swatch = Drawing(18, 8)
            swatch.add(Line(0, 4, 18, 4, strokeColor=toColor(trace["line"]["color"]), strokeWidth=2))
            legend.append([swatch, text(unescape(trace["name"]), "head")])
    middle = [("VALIGN", (0, 0), (-1, -1), "MIDDLE"), ("LEFTPADDING", (0, 0), (-1, -1), 0)]
    return [
        Table([[_curve(figure) for figure in figures]], [WIDTH / 3] * len(figures), style=middle),
        Table(legend, [24, WIDTH - 24], [_ROW] * len(legend), style=middle),
    ]


def _curve(figure: Figure) -> Drawing:
    layout = figure["layout"]
    drawing = Drawing(WIDTH / 3, _SIDE + _MARGIN + 6)
    low, high = layout["yaxis"]["range"]
    x = _axis(XValueAxis(), *layout["xaxis"]["range"], start=(_MARGIN, _MARGIN), length=_SIDE, across=_SIDE)
    y = _axis(YValueAxis(), low, high, start=(_MARGIN, _MARGIN), length=_SIDE, across=_SIDE)
    drawing.add(x)
    drawing.add(y)
    centre = _MARGIN + _SIDE / 2
    drawing.add(_label(centre, 6, layout["xaxis"]["title"]["text"].partition(" (")[0]))
    drawing.add(Group(_label(0, 0, layout["yaxis"]["title"]["text"]), transform=(0, 1, -1, 0, 8, centre)))
    for trace in figure["data"]:
        colour = toColor(trace["line"]["color"])
        points = [
            (x.scale(across), y.scale(max(up, low)))
            for across, up in zip(trace["x"], trace["y"], strict=True)
        ]
        dashes = [1, 2] if "dash" in trace["line"] else None
        flat = np.ravel(points).tolist()
        drawing.add(
            PolyLine(
                flat, strokeColor=colour, strokeWidth=0.6 * trace["line"]["width"], strokeDashArray=dashes
            )
        )
        bars = trace.get("error_y")
        if not bars:
            continue
        for (across, up), value, above, below in zip(
            points, trace["y"], bars["array"], bars["arrayminus"], strict=True
        ):
            drawing.add(
                Line(
                    across,
                    y.scale(value - below),
                    across,
                    y.scale(value + above),
                    strokeColor=colour,
                    strokeWidth=0.5,
                )
            )
            drawing.add(Circle(across, up, 1.8, fillColor=colour, strokeColor=None))
    return drawing


def _bars(figure: Figure) -> Table:
    lengths = figure["data"][0]["x"]
    names = [unescape(name) for name in figure["layout"]["yaxis"]["ticktext"]]
    width = 0.4 * WIDTH
    height = _ROW * len(names) + _MARGIN
    drawing = Drawing(width, height)
    axis = _axis(
        XValueAxis(), 0, max(lengths) or 1, start=(8, _MARGIN), length=width - 24, across=height - _MARGIN
    )
    drawing.add(axis)
    drawing.add(_label(width / 2, 6, figure["layout"]["xaxis"]["title"]["text"]))
    for place, length in enumerate(lengths, 1):
        bottom = height - place * _ROW + 2
        drawing.add(
            Rect(8, bottom, axis.scale(length) - 8, _ROW - 4, fillColor=toColor(ACCENT), strokeColor=None)
        )
    cells: list[list[Any]] = [[text(name[:75], "head"), ""] for name in [*names, ""]]
    cells[0][1] = drawing
    style = [
        ("SPAN", (1, 0), (1, -1)),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LEFTPADDING", (0, 0), (-1, -1), 2),
    ]
    return Table(cells, [WIDTH - width, width], [_ROW] * len(names) + [_MARGIN], style=style)


def _axis(
    axis: Any, low: float, high: float, *, start: tuple[float, float], length: float, across: float
) -> Any:
    axis.setPosition(*start, length)
    axis.valueMin = low
    axis.valueMax = high
    axis.labels.fontName = FONT
    axis.labels.fontSize = 7
    axis.strokeColor = toColor(QUIET)
    axis.strokeWidth = 0.5
    axis.visibleGrid = True
    axis.gridStrokeColor = toColor(GRID)
    axis.gridStart = _MARGIN
    axis.gridEnd = _MARGIN + across
    axis.configure([[low, high]])
    return axis


def _label(x: float, y: float, words: str) -> String:
    return String(x, y, words, fontName=FONT, fontSize=8, fillColor=toColor(INK), textAnchor="middle")
