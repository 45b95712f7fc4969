"""A benchmark or a study, as a PDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from reportlab.graphics.charts.axes import XValueAxis
from reportlab.graphics.shapes import Circle, Drawing, Line
from reportlab.lib.colors import toColor
from reportlab.platypus import Table

from engine.classifiers.plans import MAJORITY, VOLUME
from engine.classifiers.records import Study
from engine.reporting.benchmark.leaderboard import Row, as_text
from engine.reporting.benchmark.methods_text import RunRecord, exclusions, methods_paragraph
from engine.reporting.benchmark.standings import Measured, caveats, headline
from engine.reporting.figures import ACCENT, GRID, QUIET
from engine.reporting.pdf_text import FONT, WIDTH, document, table, text
from engine.reporting.studies import tables as study_tables

_ROW, _AXIS = 16, 18
_MOST_PIPELINES = 14


def benchmark_pdf(
    record: RunRecord, measured: Measured, rows: Sequence[Row], by_region: Sequence[dict[str, str]]
) -> bytes:
    notes = [
        *exclusions(record),
        *caveats(measured),
        *(f"{one.name}: {'; '.join(one.notes)}." for one in measured.models if one.notes),
    ]
    parts: list[Any] = [text(f"Benchmark on {record.cohort}", "title"), text(headline(measured), "lead")]
    parts += [text(" ".join(notes), "warning")] * bool(notes)
    if measured.cases:
        points = np.column_stack([measured.means, measured.intervals])
        parts += [
            text(f"{measured.label}: mean and 95% interval", "heading"),
            _intervals(measured.names, points, [one.colour for one in measured.models]),
            table(
                [
                    {
                        key: cell
                        for key, cell in row.items()
                        if key not in ("Memory (GB)", "First in resamples")
                    }
                    for row in as_text(measured, rows)
                ]
            ),
            *([text("Dice by region", "heading"), table(by_region)] if by_region else []),
            text("Methods", "heading"),
            text(methods_paragraph(record, measured), "small"),
        ]
    return document("Tumorboard benchmark", parts)


def study_pdf(study: Study) -> bytes:
    shown = study_tables.ranked(study)
    baselines = [one for one in shown[_MOST_PIPELINES:] if one.name in (MAJORITY, VOLUME)]
    shown = [*shown[:_MOST_PIPELINES], *baselines]
    indices = ("auc", "sensitivity", "specificity")
    parts: list[Any] = [text(study.name, "title"), text(study_tables.study_headline(study), "lead")]
    parts += [text(" ".join(study.notes), "warning")] * bool(study.notes)
    parts += [
        text(f"AUC and 95% interval of {len(shown)} of the {len(study.results)} pipelines", "heading"),
        _intervals(
            [one.title for one in shown],
            np.array([one.indices["auc"] for one in shown]),
            [ACCENT] + [QUIET] * len(shown),
        ),
        table([{"Pipeline": one.title} | study_tables.index_cells(one.indices, indices) for one in shown]),
        text("Methods", "heading"),
        text(study_tables.methods_text(study), "small"),
    ]
    return document("Tumorboard study", parts)


def _intervals(names: Sequence[str], points: np.ndarray, colours: Sequence[str]) -> Table:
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
