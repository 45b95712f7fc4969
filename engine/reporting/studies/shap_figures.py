"""Charts of what a pipeline's answers rest on. SHAP values are in probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from engine.classifiers.records import Result, Study, StudyShap
from engine.reporting.features.figures import spread
from engine.reporting.features.words import plain_name
from engine.reporting.figures import ACCENT, Figure, figure, titled
from engine.reporting.palette import AGREED, ONE_REGION, model_colour
from engine.reporting.studies.figures import heat_map

_IN_WATERFALL = 10
_HEIGHT = 520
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
    explanation: StudyShap
    judged: int
    """The class whose probability is explained."""

    @property
    def values(self) -> np.ndarray:
        """(explained patients, features), and last the sum over the other features."""
        return np.array(self.explanation.values[self.judged - len(self.study.classes)])

    @property
    def effect(self) -> str:
        return f"Effect on the probability of {escape(self.study.classes[self.judged])}"

    @property
    def patients(self) -> list[str]:
        return list(self._of_explained(self.study.patients).tolist())

    @property
    def labels(self) -> np.ndarray:
        return self._of_explained(self.study.labels)

    def importance(self) -> Figure:
        names = self.explanation.features
        bars = {
            "type": "bar",
            "orientation": "h",
            "x": np.abs(self.values[:, :-1]).mean(0).tolist(),
            "y": list(range(len(names))),
            "marker": {"color": ACCENT},
            "hovertext": [escape(name) for name in names],
            "hoverinfo": "text+x",
        }
        return figure(
            [bars], titled("Mean absolute SHAP value"), _rows([plain_name(name) for name in names]), _HEIGHT
        )

    def beeswarm(self) -> Figure:
        names = self.explanation.features
        by_feature = self.values[:, :-1].T
        dot_width = np.ptp(by_feature) / 80
        heights = [row + _swarm(effects, dot_width) for row, effects in enumerate(by_feature)]
        percentiles = [self._of_explained(self.study.percentiles[name]) for name in names]
        dots = {
            "type": "scatter",
            "mode": "markers",
            "x": by_feature.ravel().tolist(),
            "y": np.ravel(heights).round(3).tolist(),
            "marker": {
                "color": np.nan_to_num(percentiles, nan=50).ravel().tolist(),
                "size": 5,
                "colorscale": _LOW_TO_HIGH,
                "cmin": 0,
                "cmax": 100,
                "colorbar": _colour_bar("Feature's percentile"),
            },
            "hovertext": [escape(name) for name in self.patients] * len(names),
            "hoverinfo": "text+x",
        }
        return figure(
            [dots], titled(self.effect, zeroline=True), _rows([plain_name(name) for name in names]), _HEIGHT
        )

    def dependence(self, feature: str) -> Figure:
        values, title = self._feature(feature)
        effects = self.values[:, self.explanation.features.index(feature)]
        traces = []
        for label, name in enumerate(self.study.classes):
            members = self.labels == label
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": escape(name),
                    "x": values[members].tolist(),
                    "y": effects[members].tolist(),
                    "marker": {"color": model_colour(2 + 9 * label), "size": 7, "opacity": 0.8},
                    "hovertext": [escape(patient) for patient in np.array(self.patients)[members]],
                }
            )
        return figure(traces, titled(title), titled(self.effect, zeroline=True), 480)

    def by_class(self, feature: str) -> Figure:
        values, title = self._feature(feature)
        groups: dict[str, list[tuple[str, float]]] = {name: [] for name in self.study.classes}
        for label, patient, value in zip(self.labels, self.patients, values.tolist(), strict=True):
            groups[self.study.classes[label]].append((patient, value))
        return spread(title, groups)

    def waterfall(self, place: int) -> Figure:
        """For the patient at this place among the explained ones."""
        *named, others = self.values[place].tolist()
        probability = self._of_explained(self.result.probabilities)[place, self.judged]
        effects = dict(zip(self.explanation.features, named, strict=True))
        return waterfall(
            self.study.classes[self.judged], float(probability) - sum(named) - others, effects, others
        )

    def _of_explained(self, by_patient: Sequence[object]) -> np.ndarray:
        return np.asarray(np.array(by_patient)[self.study.explained_patients])

    def _feature(self, name: str) -> tuple[np.ndarray, str]:
        """Its values, and a title for their axis."""
        if name in self.study.values:
            return self._of_explained(self.study.values[name]), escape(plain_name(name))
        return self._of_explained(self.study.percentiles[name]), escape(f"{plain_name(name)} (percentile)")


def _colour_bar(title: str) -> dict[str, object]:
    return {"title": {"text": title, "side": "right"}, "thickness": 10, "outlinewidth": 0}


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Offsets that fan out the dots which would cover each other."""
    bins = np.round(values / (width or 1))
    offsets = np.zeros(len(values))
    for number in np.unique(bins):
        count = np.count_nonzero(bins == number)
        offsets[bins == number] = np.arange(count) - (count - 1) / 2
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
        "increasing": {"marker": {"color": ONE_REGION}},
        "decreasing": {"marker": {"color": AGREED}},
        "totals": {"marker": {"color": "#8A94A0"}},
    }
    x = titled(f"Probability of {escape(class_name)}", range=[-0.2, 1.15], tickvals=[0, 0.25, 0.5, 0.75, 1])
    return figure(
        [trace],
        x,
        _rows(["An average training patient", *names, "This patient"]),
        110 + 28 * (len(steps) + 2),
    )


def correlation(study: Study) -> Figure:
    """Among the leading pipeline's most important features. Each pair is shown once, below the diagonal."""
    names = study.lead.explanation.features if study.lead.explanation else []
    numbers = [str(number) for number in range(1, len(names) + 1)]
    cells = [
        [value if column <= row else None for column, value in enumerate(values)]
        for row, values in enumerate(study.correlations)
    ]
    return heat_map(
        cells,
        x=numbers,
        y=[f"{plain_name(name)} ({number})" for name, number in zip(names, numbers, strict=True)],
        digits=".2f",
        height=80 + 32 * len(names),
        colorscale=_LOW_TO_HIGH,
        zmin=-1,
        zmax=1,
        showscale=True,
        hoverongaps=False,
        colorbar=_colour_bar("Pearson's r"),
    )
