"""How well classes are told apart. Labels count from 0, and chances are (patients, classes).

With two classes the second is the positive one. With more, an index is the mean over the classes, each
against the rest.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from engine.evaluation.statistics import LEVEL, resample_counts

INDICES = {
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
_Z = float(ndtri(1 - LEVEL / 2))


def judged_classes(count: int) -> list[int]:
    return [1] if count == 2 else list(range(count))


def placements(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of negatives that each positive is above, and of positives that each negative is below."""

    def above(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        ordered = np.sort(theirs)
        return np.asarray(
            (ordered.searchsorted(ours) + ordered.searchsorted(ours, "right")) / (2 * len(theirs))
        )

    return above(scores[positive], scores[~positive]), 1 - above(scores[~positive], scores[positive])


def auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """NaN if no class can be judged. The last columns of `scores` are those of the judged classes."""
    judged = judged_classes(max(scores.shape[1], 2))
    areas = [
        placements(positive, column)[0].mean()
        for one, column in zip(judged, scores.T[-len(judged) :], strict=True)
        if 0 < (positive := labels == one).sum() < len(labels)
    ]
    return float(np.mean(areas)) if areas else np.nan


def delong(positive: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """DeLong, DeLong and Clarke-Pearson (1988): z and the two-sided p, for two AUCs on the same patients."""
    gaps = [
        one - other
        for one, other in zip(placements(positive, first), placements(positive, second), strict=True)
    ]
    difference, error = gaps[0].mean(), _standard_error(gaps)
    if error < 1e-12:
        return (0.0, 1.0) if abs(difference) < 1e-12 else (np.copysign(np.inf, difference), 0.0)
    return float(difference / error), float(2 * ndtr(-abs(difference / error)))


def indices(
    labels: np.ndarray, chances: np.ndarray, answers: np.ndarray
) -> dict[str, tuple[float, float, float]]:
    """Each of `INDICES` with its 95% interval.

    Wilson's for proportions, DeLong's on the logit scale for one AUC, and bootstrap percentiles otherwise.
    """
    weights = np.vstack([np.ones(len(labels)), resample_counts(len(labels))])
    drawn, judged = weighted_indices(labels, chances, answers, weights), judged_classes(chances.shape[1])
    found = {}
    for name, values in drawn.items():
        defined = values[1:][~np.isnan(values[1:])]
        low, high = np.quantile(defined, [LEVEL / 2, 1 - LEVEL / 2]) if defined.size else (np.nan, np.nan)
        found[name] = float(values[0]), float(low), float(high)
    trials = {"accuracy": len(labels)}
    if len(judged) == 1:
        trials |= {"sensitivity": labels.sum(), "specificity": (1 - labels).sum()}
        trials |= {"ppv": answers.sum(), "npv": (1 - answers).sum()}
        area, fewest = found["auc"][0], min(trials["sensitivity"], trials["specificity"])
        if area in (0, 1):  # DeLong's has no width there
            trials["auc"] = fewest
        elif fewest > 1:
            reach = _Z * _standard_error(list(placements(labels == 1, chances[:, 1]))) / (area * (1 - area))
            found["auc"] = area, float(expit(logit(area) - reach)), float(expit(logit(area) + reach))
    found |= {name: _wilson(found[name][0], count) for name, count in trials.items() if count}
    if len(judged) == 1:  # from those of its two halves, since a bootstrap has no width where one is perfect
        halves, mean = np.array([found["sensitivity"], found["specificity"]]), found["balanced_accuracy"][0]
        below, above = np.hypot(*(halves[:, 1:] - halves[:, :1])).tolist()
        found["balanced_accuracy"] = mean, mean - below / 2, mean + above / 2
    return found


def weighted_indices(
    labels: np.ndarray, chances: np.ndarray, answers: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """For each row of `weights`, which says how often each patient counts."""
    classes, total = np.arange(chances.shape[1]), weights.sum(1)
    truth, said = labels[:, None] == classes, answers[:, None] == classes
    hits, actual, claimed = weights @ (truth & said), weights @ truth, weights @ said
    rejected, judged = total[:, None] - actual - claimed + hits, judged_classes(len(classes))
    with np.errstate(invalid="ignore", divide="ignore"):
        by_class = {
            "auc": np.transpose([_weighted_auc(truth[:, one], chances[:, one], weights) for one in classes]),
            "sensitivity": hits / actual,
            "specificity": rejected / (total[:, None] - actual),
            "ppv": hits / claimed,
            "npv": rejected / (total[:, None] - claimed),
            "f1": 2 * hits / (actual + claimed),
            "brier": weights @ np.square(chances - truth) / total[:, None],
        }
    found = {name: values[:, judged].mean(1) for name, values in by_class.items()}
    found |= {"accuracy": hits.sum(1) / total, "balanced_accuracy": by_class["sensitivity"].mean(1)}
    return {name: found[name] for name in INDICES}


def _weighted_auc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    ours, theirs = (np.add.reduceat((weights * side)[:, order], starts, 1) for side in (positive, ~positive))
    return np.asarray((ours * (theirs.cumsum(1) - theirs / 2)).sum(1) / (ours.sum(1) * theirs.sum(1)))


def _standard_error(sides: list[np.ndarray]) -> float:
    return float(np.sqrt(sum(side.var(ddof=1) / len(side) for side in sides)))


def _wilson(share: float, count: int) -> tuple[float, float, float]:
    middle, reach = (
        share + _Z**2 / (2 * count),
        _Z * np.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2),
    )
    scale = 1 + _Z**2 / count
    return share, max(float((middle - reach) / scale), 0), min(float((middle + reach) / scale), 1)
