"""How well classes are told apart. Labels count from 0, and probabilities are (patients, classes).

With two classes the second is the positive one. With more, a metric is the mean over the classes, each
against the rest.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtr

from engine.evaluation.statistics import LEVEL, resample_counts

METRIC_TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "brier": "Brier score",
}
CALIBRATION_TITLES = {
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
LOWER_IS_BETTER = ("brier",)

WithInterval = tuple[float, float, float]
"""A value, and the two ends of its 95% interval."""
Metrics = dict[str, WithInterval]

_Z = float(ndtri(1 - LEVEL / 2))
_UNDEFINED = (np.nan, np.nan, np.nan)
_NEWTON_STEPS = 50


def judged_classes(count: int) -> list[int]:
    return [1] if count == 2 else list(range(count))


def auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """NaN if no class can be judged. The last columns of `scores` are those of the judged classes."""
    judged = judged_classes(max(scores.shape[1], 2))
    areas = []
    for label, column in zip(judged, scores.T[-len(judged) :], strict=True):
        positive = labels == label
        if positive.any() and not positive.all():
            areas.append(_share_below(column[positive], column[~positive]).mean())
    return float(np.mean(areas)) if areas else np.nan


def delong(positive: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """DeLong, DeLong and Clarke-Pearson (1988): z and the two-sided p, for two AUCs on the same patients."""
    if min(positive.sum(), (~positive).sum()) < 2:
        return 0.0, 1.0
    pairs = zip(_placements(positive, first), _placements(positive, second), strict=True)
    gaps = [ours - theirs for ours, theirs in pairs]
    difference = gaps[0].mean()
    error = _standard_error(gaps)
    if abs(difference) < 1e-12:
        return 0.0, 1.0
    if error < 1e-12:
        return np.copysign(np.inf, difference), 0.0
    z = float(difference / error)
    return z, float(2 * ndtr(-abs(z)))


def paired_t(gaps: np.ndarray, overlap: float = 0.0) -> float:
    """The two-sided p. `overlap` is test over training size, for Nadeau and Bengio's correction."""
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    error = max(np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + overlap)), 1e-12)
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def classification_metrics(labels: np.ndarray, probabilities: np.ndarray, answers: np.ndarray) -> Metrics:
    """Each of `METRIC_TITLES` with its 95% interval, and for two classes the calibration line.

    Wilson's for proportions, DeLong's on the logit scale for one AUC, and bootstrap percentiles otherwise.
    """
    metrics = _bootstrapped(labels, probabilities, answers)
    has_two_classes = probabilities.shape[1] == 2
    trials = {"accuracy": len(labels)}
    if has_two_classes:
        trials["sensitivity"] = int(labels.sum())
        trials["specificity"] = len(labels) - trials["sensitivity"]
        trials["ppv"] = int(answers.sum())
        trials["npv"] = len(labels) - trials["ppv"]
    for name, count in trials.items():
        if count:
            metrics[name] = wilson(metrics[name][0], count)
    if has_two_classes:
        metrics["auc"] = _auc_interval(labels == 1, probabilities[:, 1], metrics["auc"][0])
        metrics["balanced_accuracy"] = _mean_of_two(metrics["sensitivity"], metrics["specificity"])
        metrics |= zip(CALIBRATION_TITLES, calibration_line(labels == 1, probabilities[:, 1]), strict=True)
    return metrics


def weighted_metrics(
    labels: np.ndarray, probabilities: np.ndarray, answers: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each metric for each row of `weights`, which says how often each patient counts."""
    classes = np.arange(probabilities.shape[1])
    truth = labels[:, None] == classes
    predicted = answers[:, None] == classes
    total = weights.sum(1, keepdims=True)
    true_positives = weights @ (truth & predicted)
    actual = weights @ truth
    claimed = weights @ predicted
    true_negatives = total - actual - claimed + true_positives
    with np.errstate(invalid="ignore", divide="ignore"):
        areas = [_weighted_auc(truth[:, label], probabilities[:, label], weights) for label in classes]
        by_class = {
            "auc": np.transpose(areas),
            "sensitivity": true_positives / actual,
            "specificity": true_negatives / (total - actual),
            "ppv": true_positives / claimed,
            "npv": true_negatives / (total - claimed),
            "f1": 2 * true_positives / (actual + claimed),
            "brier": weights @ np.square(probabilities - truth) / total,
        }
        accuracy = true_positives.sum(1) / total[:, 0]
    judged = judged_classes(len(classes))
    metrics = {name: values[:, judged].mean(1) for name, values in by_class.items()}
    metrics["accuracy"] = accuracy
    metrics["balanced_accuracy"] = by_class["sensitivity"].mean(1)
    return {name: metrics[name] for name in METRIC_TITLES}


def wilson(share: float, count: int) -> WithInterval:
    from scipy.stats import binomtest  # half a second, which most pages never need

    interval = binomtest(round(share * count), count).proportion_ci(1 - LEVEL, method="wilson")
    return share, float(interval.low), float(interval.high)


def calibration_line(positive: np.ndarray, probabilities: np.ndarray) -> tuple[WithInterval, WithInterval]:
    """The calibration slope (ideally 1), and the intercept with that slope held at 1 (ideally 0).

    Both come from a logistic regression of the outcome on the predicted log odds, with Wald intervals.
    """
    if positive.all() or not positive.any() or np.ptp(probabilities) == 0:
        return _UNDEFINED, _UNDEFINED
    log_odds = logit(probabilities.clip(1e-12, 1 - 1e-12))
    ones = np.ones((len(positive), 1))
    slope = _last_coefficient(np.column_stack([ones, log_odds]), positive, np.zeros(len(positive)))
    return slope, _last_coefficient(ones, positive, log_odds)


def _last_coefficient(design: np.ndarray, positive: np.ndarray, offset: np.ndarray) -> WithInterval:
    """Of an unpenalised logistic regression. It is undefined if the classes are separated."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        fitted = expit(design @ coefficients + offset)
        information = design.T @ (design * (fitted * (1 - fitted))[:, None])
        if np.linalg.eigvalsh(information)[0] < 1e-8:
            break
        covariance = np.linalg.inv(information)
        step = covariance @ design.T @ (positive - fitted)
        coefficients += step / max(np.abs(step).max(), 1)  # a full step overshoots from far away
        if np.abs(step).max() < 1e-11:
            value = float(coefficients[-1])
            reach = _Z * float(np.sqrt(covariance[-1, -1]))
            return value, value - reach, value + reach
    return _UNDEFINED


def _bootstrapped(labels: np.ndarray, probabilities: np.ndarray, answers: np.ndarray) -> Metrics:
    weights = np.vstack([np.ones(len(labels)), resample_counts(len(labels))])
    metrics = {}
    for name, values in weighted_metrics(labels, probabilities, answers, weights).items():
        resampled = values[1:][~np.isnan(values[1:])]
        low, high = np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2]) if resampled.size else (np.nan, np.nan)
        metrics[name] = float(values[0]), float(low), float(high)
    return metrics


def _auc_interval(positive: np.ndarray, scores: np.ndarray, area: float) -> WithInterval:
    fewest = int(min(positive.sum(), (~positive).sum()))
    if fewest < 2:
        return area, np.nan, np.nan
    if area in (0, 1):  # DeLong's has no width there
        return wilson(area, fewest)
    reach = _Z * _standard_error(_placements(positive, scores)) / (area * (1 - area))
    return area, float(expit(logit(area) - reach)), float(expit(logit(area) + reach))


def _mean_of_two(first: WithInterval, second: WithInterval) -> WithInterval:
    """From the intervals of the two halves, since a bootstrap has no width where one is perfect."""
    mean = (first[0] + second[0]) / 2
    below = float(np.hypot(first[0] - first[1], second[0] - second[1])) / 2
    above = float(np.hypot(first[2] - first[0], second[2] - second[0])) / 2
    return mean, mean - below, mean + above


def _share_below(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each of our scores, the share of theirs that is lower. A tie counts half."""
    ordered = np.sort(theirs)
    return np.asarray((ordered.searchsorted(ours) + ordered.searchsorted(ours, "right")) / (2 * len(theirs)))


def _placements(positive: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """The share of negatives that each positive is above, and of positives that each negative is below."""
    return [
        _share_below(scores[positive], scores[~positive]),
        1 - _share_below(scores[~positive], scores[positive]),
    ]


def _standard_error(placements: list[np.ndarray]) -> float:
    return float(np.sqrt(sum(side.var(ddof=1) / len(side) for side in placements)))


def _weighted_auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    tie_starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    positives = np.add.reduceat((weights * positive)[:, order], tie_starts, 1)
    negatives = np.add.reduceat((weights * ~positive)[:, order], tie_starts, 1)
    ordered_pairs = (positives * (negatives.cumsum(1) - negatives / 2)).sum(1)
    return np.asarray(ordered_pairs / (positives.sum(1) * negatives.sum(1)))
