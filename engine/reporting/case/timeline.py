"""A patient's visits as pictures: side by side, what grew and shrank, and the curve of their sizes."""

from dataclasses import replace

import numpy as np
from reportlab.graphics import renderSVG
from reportlab.graphics.shapes import Circle, Drawing, Line, PolyLine, String
from reportlab.lib.colors import toColor

from engine.clinical.change import THRESHOLDS, Change, Measure, Trend
from engine.imaging.grid import Grid
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import LabelMap
from engine.reporting import palette
from engine.reporting.case.change_words import visit_label
from engine.reporting.case.phrases import REGION_NAMES, ml_text
from engine.reporting.case.report import CaseReport
from engine.reporting.case.view import resampled, upright
from engine.reporting.figures import ACCENT, INK, QUIET
from engine.reporting.viewer_payload import Marks, Pane, viewer_payload

GROWTH = (("Unchanged", palette.REFERENCE), ("Grew", palette.EXTRA), ("Shrank", palette.AGREED))
_UNCHANGED, _GREW, _SHRANK = 1, 2, 3
_AXIS_TITLES = {
    Measure.VOLUME: "volume (ml)",
    Measure.PRODUCT: "product of diameters (mm²)",
    Measure.LONGEST: "sum of longest diameters (mm)",
}
_FONT = "Helvetica"  # a browser has it too
_MOST_LABELS = 5


def timeline_panes(change: Change, grid: Grid) -> list[Pane]:
    """On the latest visit's grid: the baseline, one visit between, the latest, and what changed."""
    latest = len(change.visits) - 1
    between = change.compared_with or latest - 1
    masks = {}
    panes = []
    for index in sorted({0, between, latest}):
        visit = change.visits[index]
        masks[index] = replace(visit.mask, grid=visit.placed(visit.mask.grid)).on(grid)
        title = visit_label(change, index)
        if index == latest:
            panes.append(Pane(f"{title}, this scan", mask=masks[index]))
            continue
        if index == 0:
            title += ", baseline"
        sequences = {
            role: resampled(replace(scan, grid=visit.placed(scan.grid)), grid)
            for role, scan in visit.case.sequences.items()
        }
        panes.append(Pane(title, mask=masks[index], sequences=sequences))

    region = str(change.region)
    before = masks[change.compared_with].region(region)
    now = masks[latest].region(region)
    labels = np.select([before & now, now, before], [_UNCHANGED, _GREW, _SHRANK]).astype(np.uint8)
    legend = [(f"{REGION_NAMES[region]}: {GROWTH[0][0].lower()}", GROWTH[0][1]), *GROWTH[1:]]
    title = f"Since {visit_label(change, change.compared_with).lower()}"
    return [*panes, Pane(title, mask=LabelMap(labels, grid), legend=legend)]


def timeline_payload(report: CaseReport, change: Change, identity: str) -> bytes:
    case = upright(report.case)
    panes = timeline_panes(change, foreground(case)[1])
    marks = Marks(report.findings.midline, lines=[])
    return viewer_payload(case, panes, identity=identity, synthetic=report.synthetic, marks=marks)


def size_curve(change: Change, width: float, height: float, *, with_thresholds: bool) -> Drawing:
    """The measure that gives the category, at every visit."""
    region = str(change.region)
    trend = change.deciding or next(iter(change.trends), Trend(Measure.VOLUME, change.volumes_ml[region]))
    smaller, larger = THRESHOLDS[trend.measure]
    thresholds = {}
    if with_thresholds and change.trends and trend.sizes[trend.nadir]:
        thresholds[f"nadir {larger:+.0%}"] = trend.sizes[trend.nadir] * (1 + larger)
        thresholds[f"baseline {smaller:+.0%}"] = trend.sizes[0] * (1 + smaller)

    left, right, bottom, top = 28, width - 84, 24, height - 28
    highest = max(*trend.sizes, *thresholds.values()) or 1.0
    xs = left + (right - left) * _times(change)
    ys = bottom + (top - bottom) * np.array(trend.sizes) / highest
    drawing = Drawing(width, height)

    def write(x: float, y: float, text: str, colour: str = QUIET, anchor: str = "middle") -> None:
        drawing.add(
            String(x, y, text, fontName=_FONT, fontSize=8, fillColor=toColor(colour), textAnchor=anchor)
        )

    write(0, height - 9, f"{REGION_NAMES[region]}, {_AXIS_TITLES[trend.measure]}", INK, "start")
    drawing.add(Line(0, bottom, right + 18, bottom, strokeColor=toColor(QUIET), strokeWidth=0.5))
    label_above = float("inf")
    for title, size in sorted(thresholds.items(), key=lambda pair: -pair[1]):
        y = bottom + (top - bottom) * size / highest
        drawing.add(
            Line(0, y, right + 18, y, strokeColor=toColor(QUIET), strokeWidth=0.5, strokeDashArray=[3, 2])
        )
        label_above = min(y - 3, label_above - 9)
        write(right + 21, label_above, title, anchor="start")
    drawing.add(
        PolyLine(np.column_stack([xs, ys]).ravel().tolist(), strokeColor=toColor(ACCENT), strokeWidth=1.5)
    )

    roles = {0: "baseline", trend.nadir: "nadir" if trend.nadir else "baseline"}
    last = len(xs) - 1
    labelled_x = -float("inf")
    for index, (x, y, size) in enumerate(zip(xs, ys, trend.sizes, strict=True)):
        drawing.add(Circle(x, y, 2.5, fillColor=toColor(ACCENT), strokeColor=None))
        write(x, y + 5, ml_text(size) if trend.measure is Measure.VOLUME else f"{size:.0f}", INK)
        write(x, bottom - 20, roles.get(index, ""))
        if index in (0, last) or min(x - labelled_x, xs[last] - x) > (right - left) / _MOST_LABELS:
            write(x, bottom - 10, visit_label(change, index))
            labelled_x = x
    return drawing


def size_curve_svg(change: Change, *, with_thresholds: bool) -> str:
    return str(renderSVG.drawToString(size_curve(change, 330, 115, with_thresholds=with_thresholds)))


def _times(change: Change) -> np.ndarray:
    """From 0 at the baseline to 1 at the latest: by date if each visit has its own, and else evenly."""
    days = [visit.date.toordinal() for visit in change.visits if visit.date]
    if len(set(days)) < len(change.visits):
        return np.linspace(0, 1, len(change.visits))
    return np.asarray(np.subtract(days, days[0]) / (days[-1] - days[0]))
