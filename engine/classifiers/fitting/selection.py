"""Filling gaps, z-scoring, and choosing features: sections 2.5 and 2.6 of the radiomics-ensemble paper."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from engine.classifiers.fitted import Scaling
from engine.evaluation.classification import judged_classes

_SIGNIFICANT = 0.05
_LEAST_KEPT = 5


def fit_scaling(values: np.ndarray) -> Scaling:
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    filled = imputer.fit_transform(values)
    scaler = StandardScaler().fit(filled)
    varies = np.ptp(filled, axis=0) > 0
    return Scaling(
        medians=imputer.statistics_, means=scaler.mean_, deviations=np.where(varies, scaler.scale_, np.inf)
    )


def selections(
    selectors: Sequence[str], values: np.ndarray, labels: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each selector's columns of z-scored values. The LASSO that several share is fitted once."""
    chosen = {}
    by_lasso = None
    for selector in selectors:
        if selector in ("all", "pca"):
            chosen[selector] = np.arange(values.shape[1])
            continue
        if by_lasso is None:
            by_lasso = _lasso(values, labels, seed)
        chosen[selector] = by_lasso[_after_lasso(selector, values[:, by_lasso], labels, seed)]
    return chosen


def _after_lasso(selector: str, values: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """The better half of the columns, by mutual information or by recursive elimination."""
    count = max(values.shape[1] // 2, _LEAST_KEPT)
    if selector == "lasso" or values.shape[1] <= count:
        return np.arange(values.shape[1])
    if selector == "lasso-mi":
        information = mutual_info_classif(values, labels, random_state=seed)
        return np.sort(np.argsort(-information, kind="stable")[:count])
    forest = RandomForestClassifier(50, class_weight="balanced", random_state=seed)
    elimination = RFE(forest, n_features_to_select=count, step=0.25).fit(values, labels)
    return np.flatnonzero(elimination.support_)


def _lasso(values: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """The Mann-Whitney filter, then L1 logistic regression, with each class against the rest."""
    sides = [labels == label for label in judged_classes(labels.max() + 1)]
    by_side = [mannwhitneyu(values[side], values[~side], method="asymptotic").pvalue for side in sides]
    p_values = np.nan_to_num(by_side, nan=1).min(0)
    order = np.argsort(p_values, kind="stable")
    significant = np.count_nonzero(p_values < _SIGNIFICANT / len(sides))
    passed = np.sort(order[: max(significant, _LEAST_KEPT)])
    lasso = LogisticRegression(
        l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=seed, max_iter=1000
    )
    kept = np.any([lasso.fit(values[:, passed], side).coef_[0] for side in sides], axis=0)
    return np.asarray(passed[kept] if kept.any() else order[:1])
