"""A pipeline that has learnt from its training rows, as plain data. It answers with NumPy alone."""

from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from engine.classifiers.calibration import calibrated
from engine.classifiers.plans import Calibration
from engine.classifiers.scorers import Array, LinearScorer, Record, Scorer, holds_training_rows

Link = Literal["identity", "logistic", "softmax", "log-odds", "one-against-one"]

_MOST_DEVIATIONS = 10
_RANGE_MARGIN = 0.1  # with many features, some always lie just outside the training range


class Scaling(Record):
    """Fills gaps with the median, and gives z-scores."""

    medians: Array
    means: Array
    deviations: Array
    """Infinite for a feature that never varied."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.medians, values)
        return np.asarray(((filled - self.means) / self.deviations).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


class FittedEstimator(Record):
    """From z-scores to (rows, judged classes) scores: higher for the class, and not yet calibrated."""

    projection: LinearScorer | None = None
    """Onto the principal components."""
    scorer: Scorer
    link: Link = "identity"
    middle: Array = np.zeros(1)
    spread: Array = np.ones(1)

    def projected(self, values: np.ndarray) -> np.ndarray:
        return self.projection(values) if self.projection else values

    def scores_of_outputs(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray((_linked(self.link, outputs) - self.middle) / self.spread)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self.scores_of_outputs(self.scorer(self.projected(values)))


class FittedVoter(Record):
    places: list[int]
    """Of its features, among the pipeline's columns."""
    estimator: FittedEstimator
    calibration: Calibration

    def probabilities(self, own_z_scores: np.ndarray) -> np.ndarray:
        return calibrated(self.calibration, self.estimator(own_z_scores))


class FittedPipeline(Record):
    """It takes values as (rows, `columns`)."""

    columns: list[str]
    scaling: Scaling
    members: list[FittedVoter]
    weights: list[float]
    """Of the first member, on each of EDPK's two branches."""
    background: Array
    """For SHAP: the mean z-scores of a few groups of training patients."""

    @property
    def holds_training_rows(self) -> bool:
        return any(holds_training_rows(member.estimator.scorer) for member in self.members)

    def members_probabilities(self, values: np.ndarray) -> list[np.ndarray]:
        z_scores = self.scaling(values)
        return [member.probabilities(z_scores[:, member.places]) for member in self.members]

    def probabilities(self, values: np.ndarray, branches: np.ndarray | int) -> np.ndarray:
        by_member = self.members_probabilities(values)
        weights = np.take(self.weights, branches)[..., None]
        return np.asarray(weights * by_member[0] + (1 - weights) * by_member[-1])


class Distribution(Record):
    """Where the training rows lay on each feature, without the rows."""

    quantiles: Array
    """(columns, evenly spaced levels from the least to the greatest)"""

    def ranks(self, row: np.ndarray) -> np.ndarray:
        """The share of training rows below each value; NaN for a gap."""
        levels = np.linspace(0, 1, self.quantiles.shape[1])
        ranks = []
        for value, quantiles in zip(row, self.quantiles, strict=True):
            tied = quantiles == value
            ranks.append(levels[tied].mean() if tied.any() else np.interp(value, quantiles, levels))
        return np.array(ranks)

    def out_of_range(self, row: np.ndarray) -> np.ndarray:
        least = self.quantiles[:, 0]
        greatest = self.quantiles[:, -1]
        margin = _RANGE_MARGIN * (greatest - least)
        return np.asarray((row < least - margin) | (row > greatest + margin))


def _linked(link: Link, outputs: np.ndarray) -> np.ndarray:
    match link:
        case "identity":
            return outputs
        case "logistic":
            return np.asarray(expit(outputs))
        case "softmax":
            return np.asarray(softmax(outputs, axis=1))
        case "log-odds":
            # Naive Bayes is so sure of itself that its probabilities would tie at 0 and 1.
            return np.asarray(np.arcsinh(outputs[:, 1:] - outputs[:, :1]))
        case "one-against-one":
            return _votes(outputs)


def _votes(margins: np.ndarray) -> np.ndarray:
    """From an SVM's margin for each pair of classes, to each class's wins, with ties broken by margin."""
    classes = int(np.ceil(np.sqrt(2 * margins.shape[1])))
    wins = np.zeros((len(margins), classes))
    confidence = np.zeros((len(margins), classes))
    for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
        wins[margin >= 0, first] += 1
        wins[margin < 0, second] += 1
        confidence[:, first] += margin
        confidence[:, second] -= margin
    return np.asarray(wins + confidence / (3 * (np.abs(confidence) + 1)))
