"""Filling gaps, z-scoring, and choosing features: sections 2.5 and 2.6 of the radiomics-ensemble paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, mutual_info_classif
from sklearn.linear_model import LogisticRegression

from engine.evaluation.classification import judged_classes

_SIGNIFICANT, _LEAST_KEPT, _MOST_DEVIATIONS = 0.05, 5, 10


@dataclass(frozen=True, eq=False)
class Scaler:
    medians: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scaler":
        gaps = np.isnan(values)
        ordered, known, every = (
            np.sort(values.T),
            (~gaps).sum(0),
            np.arange(values.shape[1]),
        )  # gaps sort last
        medians = np.nan_to_num((ordered[every, (known - 1) // 2] + ordered[every, known // 2]) / 2)
        filled = np.where(gaps, medians, values)
        return cls(medians, filled.mean(0), np.where(np.ptp(filled, axis=0) > 0, filled.std(0), np.inf))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scores = (np.where(np.isnan(values), self.medians, values) - self.means) / self.deviations
        return np.asarray(scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))


def selections(
    selectors: Sequence[str], values: np.ndarray, labels: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each selector's columns of z-scored values. What they share is done once."""
    chosen = {name: np.arange(values.shape[1]) for name in selectors if name in ("all", "pca")}
    if len(chosen) == len(selectors):
        return chosen
    chosen["lasso"] = columns = _lasso(values, labels, seed)
    count = max(len(columns) // 2, _LEAST_KEPT)
    if len(columns) <= count:
        return dict.fromkeys(selectors, columns) | chosen
    if "lasso-mi" in selectors:
        shared = mutual_info_classif(values[:, columns], labels, random_state=seed)
        chosen["lasso-mi"] = columns[np.sort(np.argsort(-shared, kind="stable")[:count])]
    if "lasso-rfe" in selectors:
        forest = RandomForestClassifier(50, class_weight="balanced", random_state=seed)
        chosen["lasso-rfe"] = columns[
            RFE(forest, n_features_to_select=count, step=0.25).fit(values[:, columns], labels).support_
        ]
    return chosen


def _lasso(values: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """The Mann-Whitney filter, then L1 logistic regression, with each class against the rest."""
    sides = [labels == one for one in judged_classes(labels.max() + 1)]
    p_values = np.nan_to_num(
        [mannwhitneyu(values[side], values[~side], method="asymptotic").pvalue for side in sides], nan=1
    ).min(0)
    order = np.argsort(p_values, kind="stable")
    passed = np.sort(order[: max(np.count_nonzero(p_values < _SIGNIFICANT / len(sides)), _LEAST_KEPT)])
    lasso = LogisticRegression(
        l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=seed, max_iter=1000
    )
    kept = np.any([lasso.fit(values[:, passed], side).coef_[0] for side in sides], axis=0)
    return np.asarray(passed[kept] if kept.any() else order[:1])
