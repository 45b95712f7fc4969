"""Charts of features' values."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from engine.imaging.naming import ROLE_TITLES
from engine.reporting.figures import ACCENT, GRID, Figure, figure, line, titled
from engine.reporting.palette import AGREED, EXTRA, MISSED, ONE_REGION


def spread(column: str, groups: Mapping[str, Sequence[tuple[str, float]]]) -> Figure:
    """A box for each group, with a dot for each of its cases."""
    traces = [
        {
            "type": "box",
            "name": f"{escape(group)} (n = {len(cases)})",
            "y": [value for _, value in cases],
            "text": [escape(name) for name, _ in cases],
            "boxpoints": "all",
            "pointpos": 0,
            "jitter": 0.6,
            "hoveron": "points",
            "hovertemplate": "%{text}: %{y:.5g}<extra></extra>",
            "marker": {"color": ACCENT, "size": 6, "opacity": 0.7},
            "line": {"width": 1},
            "fillcolor": GRID,
        }
        for group, cases in groups.items()
    ]
    return figure(traces, {"type": "category"}, titled(column), 480, showlegend=False)


def by_slice(rows: Sequence[Mapping[str, Any]], name: str) -> Figure:
    sequences = dict.fromkeys(row["sequence"] for row in rows)
    traces = []
    for sequence, colour in zip(sequences, (AGREED, ONE_REGION, MISSED, EXTRA), strict=False):
        slices = [row for row in rows if row["sequence"] == sequence]
        heights = [row["z_mm"] for row in slices]
        traces.append(line(ROLE_TITLES[sequence], heights, [row[name] for row in slices], colour))
    return figure(traces, titled("Height of the slice (mm)"), titled(name), showlegend=True)
