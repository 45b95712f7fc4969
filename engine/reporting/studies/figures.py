"""Charts of how well a study's pipelines did. A curve is of one class against the rest."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from engine.classifiers.plans import CLASSIFIERS, SELECTORS
from engine.classifiers.records import Result, Study
from engine.evaluation.classification import INDICES
from engine.reporting.figures import ACCENT, GRID, QUIET, Figure, figure, line, titled
from engine.reporting.palette import model_colour
from engine.reporting.studies.tables import by_fold

Curve = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
_BLUES, _THRESHOLDS = [[0, "#F7F9FB"], [1, "#6FA8CF"]], np.linspace(0.01, 0.95, 95)
_UNIT = {"range": [-0.02, 1.02]}


def result_colours(study: Study, results: Sequence[Result]) -> dict[str, str]:
    """Far apart for the few that are drawn together, the leading one always the same."""
    others = [one.title for one in results if one is not study.results[0]]
    return {study.results[0].title: model_colour(0)} | {
        title: model_colour((2, 7, 8, 9, 10, 1, 4, 12)[index % 8]) for index, title in enumerate(others)
    }


def _above(
    positive: np.ndarray, chances: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The positives and the negatives that reach each threshold."""
    hits, false = (
        side.size - np.sort(side).searchsorted(thresholds) for side in (chances[positive], chances[~positive])
    )
    return hits, false


def roc(positive: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits, false = _above(positive, chances, np.append(np.inf, np.unique(chances)[::-1]))
    return false / false[-1], hits / hits[-1]


def precision_recall(positive: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits, false = _above(positive, chances, np.unique(chances)[::-1])
    return hits / hits[-1], hits / (hits + false)


def calibration(positive: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In bins of about equal size, with equal chances kept together."""
    walls = np.quantile(chances, np.linspace(0, 1, int(np.clip(len(chances) // 20, 3, 10)) + 1)[1:-1])
    bins = np.unique(walls.searchsorted(chances), return_inverse=True)[1]
    return np.bincount(bins, chances) / np.bincount(bins), np.bincount(bins, positive) / np.bincount(bins)


def net_benefit(positive: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vickers and Elkin's."""
    hits, false = _above(positive, chances, _THRESHOLDS)
    return _THRESHOLDS, (hits - false * _THRESHOLDS / (1 - _THRESHOLDS)) / len(chances)


def curves(study: Study, results: Sequence[Result], judged: int) -> dict[str, Figure]:
    """By their titles."""
    positive, colours = np.array(study.labels) == judged, result_colours(study, results)
    share, diagonal = float(positive.mean()), (np.arange(2), np.arange(2))

    def drawn(
        curve: Curve,
        x: str,
        y: dict[str, Any],
        guides: Mapping[str, tuple[np.ndarray, np.ndarray]],
        **style: Any,
    ) -> Figure:
        dotted = {"mode": "lines", "line": {"color": QUIET, "width": 1, "dash": "dot"}, "showlegend": False}
        traces = [
            line(name, one.tolist(), other.tolist(), QUIET, **dotted) for name, (one, other) in guides.items()
        ]
        for one in results:
            across, up = curve(positive, np.array(one.chances)[:, judged])
            traces.append(
                line(
                    one.title, across.tolist(), up.tolist(), colours[one.title], **({"mode": "lines"} | style)
                )
            )
        return figure(traces, titled(x, **_UNIT), y, 400)

    return {
        "ROC": drawn(roc, "1 - specificity", titled("Sensitivity", **_UNIT), {"Chance": diagonal}),
        "Precision and recall": drawn(
            precision_recall,
            "Recall",
            titled("Precision", **_UNIT),
            {"Chance": (np.arange(2), np.full(2, share))},
        ),
        "Calibration": drawn(
            calibration,
            "Mean probability",
            titled("Share that are so", **_UNIT),
            {"Perfect": diagonal},
            mode="lines+markers",
        ),
        "Decision curve": drawn(
            net_benefit,
            "Probability at which one would act (dotted: on all, on none)",
            titled("Net benefit", range=[-0.05, share + 0.05]),
            {
                "Act on all": net_benefit(positive, np.ones(len(positive))),
                "Act on none": (np.arange(2), np.zeros(2)),
            },
        ),
    }


def heat_map(
    cells: Sequence[Sequence[float]],
    x: Sequence[str],
    y: Sequence[str],
    digits: str,
    height: int,
    **trace: Any,
) -> Figure:
    style = {
        "type": "heatmap",
        "colorscale": _BLUES,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": f"%{{z:{digits}}}",
    }
    across, down = (
        {"tickvals": list(range(len(names))), "ticktext": [escape(one) for one in names], "showgrid": False}
        for names in (x, y)
    )
    return figure(
        [style | {"z": cells, "hoverinfo": "z", "textfont": {"size": 12}} | trace],
        across,
        down | {"autorange": "reversed"},
        height,
    )


def grid_map(study: Study, index: str) -> Figure | None:
    """None unless there are several selectors."""
    cells = {
        (one.selector, one.classifier): one.indices[index][0]
        for one in study.results
        if one.selector and not one.variant
    }
    selectors, classifiers = (list(dict.fromkeys(str(key[side]) for key in cells)) for side in (0, 1))
    if len(selectors) < 2:
        return None
    values = [[cells[selector, classifier] for classifier in classifiers] for selector in selectors]
    names = [CLASSIFIERS[one] for one in classifiers], [SELECTORS[one] for one in selectors]
    return heat_map(values, *names, ".3f", 220, reversescale=index == "brier")


def confusion(study: Study, result: Result) -> Figure:
    counts = np.zeros((len(study.classes),) * 2, int)
    np.add.at(counts, (study.labels, result.answers), 1)
    names = [f"Said {one}" for one in study.classes], [f"Is {one}" for one in study.classes]
    return heat_map(counts.tolist(), *names, "d", 140 + 45 * len(counts), zmin=0)


def fold_boxes(study: Study, results: Sequence[Result], index: str) -> Figure:
    style = {
        "type": "box",
        "boxpoints": "all",
        "pointpos": 0,
        "jitter": 0.5,
        "fillcolor": GRID,
        "line": {"width": 1},
    }
    traces = [
        style
        | {
            "name": one.title,
            "x": by_fold(study, one, index).tolist(),
            "marker": {"color": ACCENT, "size": 4},
        }
        for one in results
    ]
    return figure(
        traces,
        titled(f"{INDICES[index]} in each fold"),
        {"autorange": "reversed"},
        120 + 29 * len(results),
        showlegend=False,
    )
