"""Charts of what a pipeline's answers rest on. SHAP values are in probability."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

import numpy as np

from engine.classifiers.records import Explanation, Result, Study
from engine.reporting.features.figures import spread
from engine.reporting.features.words import plain_name
from engine.reporting.figures import ACCENT, Figure, figure, titled
from engine.reporting.palette import AGREED, ONE_REGION, model_colour
from engine.reporting.studies.figures import heat_map

_IN_WATERFALL, _HEIGHT = 10, 520
_LOW_TO_HIGH = [[0, AGREED], [0.5, "#D9DDE2"], [1, ONE_REGION]]


def _rows(names: list[str]) -> dict[str, object]:
    """By position, since two features may read alike in plain words."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [escape(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
    }


@dataclass(frozen=True)
class Explained:
    study: Study
    result: Result
    explanation: Explanation
    judged: int
    """The class whose probability is explained."""

    @property
    def values(self) -> np.ndarray:
        """(patients, features), and last the sum over the other features."""
        return np.array(self.explanation.values[self.judged - len(self.study.classes)])

    @property
    def effect(self) -> str:
        return f"Effect on the probability of {escape(self.study.classes[self.judged])}"

    def importance(self) -> Figure:
        names = self.explanation.features
        bars = {
            "type": "bar",
            "orientation": "h",
            "x": np.abs(self.values[:, :-1]).mean(0).tolist(),
            "y": list(range(len(names))),
        }
        bars |= {
            "marker": {"color": ACCENT},
            "hovertext": [escape(name) for name in names],
            "hoverinfo": "text+x",
        }
        return figure(
            [bars], titled("Mean absolute SHAP value"), _rows([plain_name(name) for name in names]), _HEIGHT
        )

    def beeswarm(self) -> Figure:
        names, values = self.explanation.features, self.values[:, :-1].T
        heights = [row + _swarm(one, np.ptp(values) / 80) for row, one in enumerate(values)]
        marker = {
            "color": np.nan_to_num([self.study.percentiles[name] for name in names], nan=50).ravel().tolist(),
            "size": 5,
        }
        marker |= {"colorscale": _LOW_TO_HIGH, "cmin": 0, "cmax": 100}
        marker["colorbar"] = {
            "title": {"text": "Feature's percentile", "side": "right"},
            "thickness": 10,
            "outlinewidth": 0,
        }
        dots = {
            "type": "scatter",
            "mode": "markers",
            "x": values.ravel().tolist(),
            "y": np.ravel(heights).round(3).tolist(),
            "marker": marker,
        }
        dots |= {
            "hovertext": [escape(name) for name in self.study.patients] * len(names),
            "hoverinfo": "text+x",
        }
        return figure(
            [dots], titled(self.effect, zeroline=True), _rows([plain_name(name) for name in names]), _HEIGHT
        )

    def dependence(self, feature: str) -> Figure:
        (across, title), labels = self._feature(feature), np.array(self.study.labels)
        effects, patients = (
            self.values[:, self.explanation.features.index(feature)],
            np.array(self.study.patients),
        )
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "name": escape(name),
                "x": across[labels == at].tolist(),
                "y": effects[labels == at].tolist(),
            }
            | {"marker": {"color": model_colour((2 + 9 * at) % 16), "size": 7, "opacity": 0.8}}
            | {"hovertext": [escape(one) for one in patients[labels == at]]}
            for at, name in enumerate(self.study.classes)
        ]
        return figure(traces, titled(title), titled(self.effect, zeroline=True), 480)

    def by_class(self, feature: str) -> Figure:
        values, title = self._feature(feature)
        cases = list(zip(self.study.labels, self.study.patients, values.tolist(), strict=True))
        return spread(
            title,
            {name: [one[1:] for one in cases if one[0] == at] for at, name in enumerate(self.study.classes)},
        )

    def waterfall(self, patient: int) -> Figure:
        *named, others = self.values[patient].tolist()
        base = self.result.chances[patient][self.judged] - sum(named) - others
        return waterfall(
            self.study.classes[self.judged],
            base,
            dict(zip(self.explanation.features, named, strict=True)),
            others,
        )

    def _feature(self, name: str) -> tuple[np.ndarray, str]:
        if name in self.study.values:
            return np.array(self.study.values[name]), escape(plain_name(name))
        return np.array(self.study.percentiles[name]), escape(f"{plain_name(name)} (percentile)")


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Offsets that fan out the dots which would cover each other."""
    bins, offsets = np.round(values / (width or 1)), np.zeros(len(values))
    for one in np.unique(bins):
        offsets[bins == one] = np.arange(count := np.count_nonzero(bins == one)) - (count - 1) / 2
    return np.asarray(offsets * min(0.4 / max(offsets.max(), 1), 0.08))


def waterfall(class_name: str, base: float, effects: Mapping[str, float], others: float = 0.0) -> Figure:
    order = sorted(effects, key=lambda name: -abs(effects[name]))
    steps = [effects[name] for name in order[:_IN_WATERFALL]]
    names = [plain_name(name) for name in order[:_IN_WATERFALL]]
    if others or len(order) > _IN_WATERFALL:
        steps.append(others + sum(effects[name] for name in order[_IN_WATERFALL:]))
        names.append("All other features")
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "measure": ["absolute", *["relative"] * len(steps), "total"],
        "x": [base, *steps, 0],
        "y": list(range(len(steps) + 2)),
        "text": [f"{base:.2f}", *(f"{step:+.3f}" for step in steps), f"{base + sum(steps):.2f}"],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "connector": {"line": {"width": 1, "color": "#B8C0C9"}},
        **{
            kind: {"marker": {"color": colour}}
            for kind, colour in (("increasing", ONE_REGION), ("decreasing", AGREED), ("totals", "#8A94A0"))
        },
    }
    x = titled(f"Probability of {escape(class_name)}", range=[-0.2, 1.15], tickvals=[0, 0.25, 0.5, 0.75, 1])
    return figure(
        [trace],
        x,
        _rows(["An average training patient", *names, "This patient"]),
        110 + 28 * (len(steps) + 2),
    )


def correlation(study: Study) -> Figure:
    """Among the leading pipeline's most important features."""
    names = study.results[0].explanation.features if study.results[0].explanation else []
    numbers = [str(number + 1) for number in range(len(names))]
    rows = [f"{plain_name(name)} ({number})" for name, number in zip(names, numbers, strict=True)]
    return heat_map(
        study.correlations,
        numbers,
        rows,
        ".1f",
        80 + 30 * len(names),
        colorscale=_LOW_TO_HIGH,
        zmin=-1,
        zmax=1,
    )
