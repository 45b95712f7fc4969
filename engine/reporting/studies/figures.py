"""Charts of how well a study's pipelines did. A curve is of one class against the rest."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from engine.classifiers.plans import CLASSIFIERS, SELECTORS
from engine.classifiers.records import Result, Study
from engine.evaluation.classification import LOWER_IS_BETTER, METRIC_TITLES, classification_metrics, wilson
from engine.reporting.figures import ACCENT, GRID, QUIET, Figure, figure, line, titled, whiskers
from engine.reporting.palette import model_colour
from engine.reporting.studies.comparisons import by_fold
from engine.reporting.studies.tables import metric_text

Points = tuple[np.ndarray, np.ndarray]

_BLUES = [[0, "#F7F9FB"], [1, "#6FA8CF"]]
_THRESHOLDS = np.linspace(0.01, 0.95, 95)
_UNIT = {"range": [-0.02, 1.02]}
_DIAGONAL = (np.arange(2), np.arange(2))
_FAR_APART = (2, 7, 8, 9, 10, 1, 4, 12)
_PATIENTS_A_BIN = 20
_CURVE_HEIGHT = 430
_LEGEND_ROW = 21


def roc(positive: np.ndarray, probabilities: np.ndarray) -> Points:
    hits, false_alarms = _reaching(positive, probabilities, np.append(np.inf, np.unique(probabilities)[::-1]))
    return false_alarms / false_alarms[-1], hits / hits[-1]


def precision_recall(positive: np.ndarray, probabilities: np.ndarray) -> Points:
    hits, false_alarms = _reaching(positive, probabilities, np.unique(probabilities)[::-1])
    return hits / hits[-1], hits / (hits + false_alarms)


def net_benefit(positive: np.ndarray, probabilities: np.ndarray) -> Points:
    """Vickers and Elkin's."""
    hits, false_alarms = _reaching(positive, probabilities, _THRESHOLDS)
    return _THRESHOLDS, (hits - false_alarms * _THRESHOLDS / (1 - _THRESHOLDS)) / len(probabilities)


def calibration_bins(positive: np.ndarray, probabilities: np.ndarray) -> Points:
    """Each bin's mean probability, and its observed frequency with Wilson's interval, as (bins, 3)."""
    count = int(np.clip(len(probabilities) // _PATIENTS_A_BIN, 3, 10))
    walls = np.quantile(probabilities, np.linspace(0, 1, count + 1)[1:-1])
    bins = walls.searchsorted(probabilities)
    members = [bins == number for number in np.unique(bins)]
    predicted = np.array([probabilities[rows].mean() for rows in members])
    return predicted, np.array([wilson(positive[rows].mean(), int(rows.sum())) for rows in members])


def _reaching(positive: np.ndarray, probabilities: np.ndarray, thresholds: np.ndarray) -> Points:
    """How many positives, and how many negatives, reach each threshold."""
    positives = np.sort(probabilities[positive])
    negatives = np.sort(probabilities[~positive])
    return positives.size - positives.searchsorted(thresholds), negatives.size - negatives.searchsorted(
        thresholds
    )


class Curves:
    """The curves of some results, for one class."""

    def __init__(self, study: Study, results: Sequence[Result], judged: int) -> None:
        self._study = study
        self._results = results
        self._judged = judged
        self._positive = np.array(study.labels) == judged
        self._colours = {study.lead.title: model_colour(0)}
        others = [result for result in results if result is not study.lead]
        for place, result in enumerate(others):
            self._colours[result.title] = model_colour(_FAR_APART[place % len(_FAR_APART)])

    def roc(self) -> Figure:
        traces = [_guide("Chance", _DIAGONAL)]
        for result in self._results:
            name = f"{result.title}: AUC {metric_text(self._auc(result))}"
            traces.append(self._line(result, roc(self._positive, self._probabilities(result)), name))
        return self._square(traces, "1 - specificity", "Sensitivity")

    def precision_recall(self) -> Figure:
        traces = [_guide("Chance", (np.arange(2), np.full(2, self._positive.mean())))]
        for result in self._results:
            traces.append(self._line(result, precision_recall(self._positive, self._probabilities(result))))
        return self._square(traces, "Recall", "Precision")

    def calibration(self) -> Figure:
        traces = [_guide("Perfect", _DIAGONAL)]
        for result in self._results:
            predicted, observed = calibration_bins(self._positive, self._probabilities(result))
            bars = whiskers(observed[:, 0], observed[:, 1:], self._colours[result.title]) | {"thickness": 1}
            traces.append(
                self._line(result, (predicted, observed[:, 0])) | {"mode": "lines+markers", "error_y": bars}
            )
        return self._square(traces, "Predicted probability", "Observed frequency")

    def decision_curve(self) -> Figure:
        everyone = np.ones(len(self._positive))
        traces = [
            _guide("Treat all", net_benefit(self._positive, everyone)),
            _guide("Treat none", (np.arange(2), np.zeros(2))),
        ]
        for result in self._results:
            traces.append(self._line(result, net_benefit(self._positive, self._probabilities(result))))
        return self._framed(
            traces,
            titled("Threshold probability (dotted: treat all, treat none)", **_UNIT),
            titled("Net benefit", range=[-0.05, float(self._positive.mean()) + 0.05]),
        )

    def _probabilities(self, result: Result) -> np.ndarray:
        return np.array(result.probabilities)[:, self._judged]

    def _auc(self, result: Result) -> Sequence[float]:
        """Of the curve as it is drawn: one class, one repetition, and the patients that are left."""
        own = self._probabilities(result)
        labels = self._positive.astype(int)
        if len(self._study.classes) == 2 and self._study.repeats == 1 and not self._study.deleted_patients:
            return result.metrics["auc"]
        return classification_metrics(labels, np.column_stack([1 - own, own]), labels)["auc"]

    def _line(self, result: Result, points: Points, name: str | None = None) -> dict[str, Any]:
        x, y = points
        return line(
            escape(name or result.title), x.tolist(), y.tolist(), self._colours[result.title], mode="lines"
        )

    def _square(self, traces: list[dict[str, Any]], x_title: str, y_title: str) -> Figure:
        x = titled(x_title, constrain="domain", dtick=0.2, **_UNIT)
        y = titled(y_title, constrain="domain", dtick=0.2, scaleanchor="x", **_UNIT)
        return self._framed(traces, x, y)

    def _framed(self, traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any]) -> Figure:
        legend_height = _LEGEND_ROW * len(self._results) + 12
        return figure(
            traces,
            x,
            y,
            _CURVE_HEIGHT + legend_height,
            showlegend=True,
            legend={"x": 0.5, "xanchor": "center", "y": 1, "yanchor": "bottom"},
            margin={"l": 10, "r": 10, "t": legend_height, "b": 10},
        )


def _guide(name: str, points: Points) -> dict[str, Any]:
    x, y = points
    dotted = {"color": QUIET, "width": 1, "dash": "dot"}
    return line(name, x.tolist(), y.tolist(), QUIET, mode="lines", line=dotted, showlegend=False)


def heat_map(
    cells: Sequence[Sequence[float | None]],
    x: Sequence[str],
    y: Sequence[str],
    digits: str,
    height: int,
    **trace: Any,
) -> Figure:
    style = {
        "type": "heatmap",
        "z": cells,
        "colorscale": _BLUES,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": f"%{{z:{digits}}}",
        "textfont": {"size": 12},
        "hoverinfo": "z",
    }
    return figure([style | trace], _named_ticks(x), _named_ticks(y) | {"autorange": "reversed"}, height)


def _named_ticks(names: Sequence[str]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [escape(name) for name in names],
        "showgrid": False,
    }


def grid_map(study: Study, metric: str) -> Figure | None:
    """Selectors by classifiers; None unless there are several selectors."""
    cells = {
        (result.selector, result.classifier): result.metrics[metric][0]
        for result in study.results
        if result.selector and result.classifier and not result.variant
    }
    selectors = list(dict.fromkeys(selector for selector, _ in cells))
    classifiers = list(dict.fromkeys(classifier for _, classifier in cells))
    if len(selectors) < 2:
        return None
    return heat_map(
        [[cells[selector, classifier] for classifier in classifiers] for selector in selectors],
        x=[CLASSIFIERS[classifier] for classifier in classifiers],
        y=[SELECTORS[selector] for selector in selectors],
        digits=".3f",
        height=220,
        reversescale=metric in LOWER_IS_BETTER,
    )


def confusion_counts(study: Study, result: Result) -> list[list[int]]:
    """A row for each true class, and a column for each predicted one."""
    counts = np.zeros((len(study.classes), len(study.classes)), int)
    np.add.at(counts, (study.labels, result.answers), 1)
    return list(counts.tolist())


def confusion(study: Study, result: Result) -> Figure:
    return heat_map(
        confusion_counts(study, result),
        x=[f"Predicted {name}" for name in study.classes],
        y=[f"Actual {name}" for name in study.classes],
        digits="d",
        height=140 + 45 * len(study.classes),
        zmin=0,
    )


def fold_boxes(study: Study, results: Sequence[Result], metric: str) -> Figure:
    traces = [
        {
            "type": "box",
            "name": escape(result.title),
            "x": by_fold(study, result, metric).tolist(),
            "boxpoints": "all",
            "pointpos": 0,
            "jitter": 0.5,
            "fillcolor": GRID,
            "line": {"width": 1},
            "marker": {"color": ACCENT, "size": 4},
        }
        for result in results
    ]
    x = titled(f"{METRIC_TITLES[metric]} in each fold")
    return figure(traces, x, {"autorange": "reversed"}, 120 + 29 * len(results), showlegend=False)
