"""Charts of features' values."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from engine.imaging.naming import ROLE_TITLES
from engine.reporting.figures import ACCENT, GRID, Figure, figure, line, titled
from engine.reporting.palette import AGREED, EXTRA, MISSED, ONE_REGION


def spread(column: str, groups: Mapping[str, Sequence[tuple[str, float]]]) -> Figure:
    """A box for each group, with a dot for each of its cases."""
    style = {"type": "box", "boxpoints": "all", "pointpos": 0, "jitter": 0.6, "hoveron": "points"}
    traces = [
        style
        | {"name": f"{escape(group)} (n = {len(cases)})", "y": [value for _, value in cases]}
        | {"text": [escape(name) for name, _ in cases], "hovertemplate": "%{text}: %{y:.5g}<extra></extra>"}
        | {"marker": {"color": ACCENT, "size": 6, "opacity": 0.7}, "line": {"width": 1}, "fillcolor": GRID}
        for group, cases in groups.items()
    ]
    return figure(traces, {"type": "category"}, titled(column), 480, showlegend=False)


def by_slice(rows: Sequence[Mapping[str, Any]], name: str) -> Figure:
    traces = []
    for sequence, colour in zip(
        dict.fromkeys(row["sequence"] for row in rows), (AGREED, ONE_REGION, MISSED, EXTRA), strict=False
    ):
        own = [row for row in rows if row["sequence"] == sequence]
        traces.append(
            line(ROLE_TITLES[sequence], [row["z_mm"] for row in own], [row[name] for row in own], colour)
        )
    return figure(traces, titled("Height of the slice (mm)"), titled(name), showlegend=True)
