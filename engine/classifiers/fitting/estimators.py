"""The classifiers, each with its settings from the simplest to the most flexible."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from xgboost import XGBClassifier, build_info

from engine.classifiers.fitted import FittedEstimator
from engine.classifiers.fitting import freezing
from engine.classifiers.plans import BASELINE_CLASSIFIER
from engine.classifiers.scorers import LinearScorer, TreeScorer
from engine.evaluation.classification import judged_classes

Setting = Mapping[str, Any]

_LEAST_ROWS_FOR_GPU = 2000  # a hundred small trees are done on a CPU in the time it takes to reach one
_VARIANCE_KEPT = 0.99


@dataclass(frozen=True)
class EstimatorKind:
    new: Callable[[], Any]
    grid: list[Setting]
    freeze: Callable[[Any, np.ndarray, np.ndarray], FittedEstimator]
    """From the fitted estimator, and the values and labels that it learnt from, to plain data."""


def _each(name: str, *values: Any) -> list[Setting]:
    return [{name: value} for value in values]


_SVM = partial(SVC, class_weight="balanced")
_LOGISTIC = partial(LogisticRegression, class_weight="balanced", max_iter=1000)
_XGBOOST = partial(
    XGBClassifier,
    n_estimators=100,
    learning_rate=0.1,
    subsample=0.8,
    colsample_bylevel=0.5,
    tree_method="exact",
    n_jobs=1,
)
_POLYNOMIALS: list[Setting] = [{"degree": degree, "C": cost} for degree in (2, 3) for cost in (0.1, 1)]
KINDS = {
    "naive-bayes": EstimatorKind(
        GaussianNB, _each("var_smoothing", 0.3, 0.1, 0.01, 1e-9), freezing.naive_bayes
    ),
    "xgboost": EstimatorKind(_XGBOOST, _each("max_depth", 1, 2, 3, 5), freezing.boosted_trees),
    "logistic": EstimatorKind(
        partial(_LOGISTIC, l1_ratio=1, solver="liblinear"), _each("C", 0.2, 0.5, 1, 3), freezing.logistic
    ),
    "forest": EstimatorKind(
        partial(RandomForestClassifier, 100, class_weight="balanced"),
        _each("max_depth", 3, 5, 8, None),
        freezing.forest,
    ),
    "svm-poly": EstimatorKind(partial(_SVM, kernel="poly", coef0=1), _POLYNOMIALS, freezing.svm),
    "svm-rbf": EstimatorKind(_SVM, _each("C", 0.3, 1, 3, 10), freezing.svm),
    "svm-linear": EstimatorKind(
        partial(_SVM, kernel="linear"), _each("C", 0.003, 0.03, 0.3, 3), freezing.svm
    ),
    "knn": EstimatorKind(
        partial(KNeighborsClassifier, weights="distance"),
        _each("n_neighbors", 15, 9, 5, 3),
        freezing.neighbours,
    ),
    BASELINE_CLASSIFIER: EstimatorKind(_LOGISTIC, _each("C", 1), freezing.logistic),
}


def new_estimator(classifier: str, seed: int) -> Any:
    estimator = KINDS[classifier].new()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def fit_estimator(
    selector: str, classifier: str, setting: Setting, values: np.ndarray, labels: np.ndarray, seed: int
) -> FittedEstimator:
    """`values` are the z-scores of the selected features."""
    if not values.any():  # nothing varies, and some classifiers would divide by that
        outputs = len(judged_classes(labels.max() + 1))
        flat = LinearScorer(weights=np.zeros((values.shape[1], outputs)), intercepts=np.zeros(outputs))
        return FittedEstimator(scorer=flat)
    projection = None
    if selector == "pca":
        pca = PCA(_VARIANCE_KEPT).fit(values)
        projection = LinearScorer(weights=pca.components_.T, intercepts=-pca.components_ @ pca.mean_)
        values = pca.transform(values)
    estimator = new_estimator(classifier, seed).set_params(**setting)
    if classifier == "xgboost" and len(labels) >= _LEAST_ROWS_FOR_GPU and _xgboost_has_gpu():
        estimator.set_params(device="cuda", tree_method="hist")
    if classifier == "logistic" and labels.max() > 1:  # its solver takes two classes
        estimator = OneVsRestClassifier(estimator)
    fitted = KINDS[classifier].freeze(estimator.fit(values, labels), values, labels)
    fitted.projection = projection
    return fitted


def fit_grid(
    selector: str, classifier: str, values: np.ndarray, labels: np.ndarray, seed: int
) -> list[FittedEstimator]:
    """An estimator for each of the classifier's settings."""
    grid = KINDS[classifier].grid
    if classifier != "forest":
        return [fit_estimator(selector, classifier, setting, values, labels, seed) for setting in grid]
    # A shallow tree is the top of a deep one, so one forest serves every depth.
    deepest = fit_estimator(selector, classifier, grid[-1], values, labels, seed)
    return [_cut(deepest, setting["max_depth"]) for setting in grid]


def _cut(forest: FittedEstimator, depth: int | None) -> FittedEstimator:
    if depth is None or not isinstance(forest.scorer, TreeScorer):
        return forest
    return forest.model_copy(update={"scorer": forest.scorer.model_copy(update={"depth": depth})})


def _xgboost_has_gpu() -> bool:
    if not build_info()["USE_CUDA"]:
        return False
    from engine.learning.devices import best_device

    return best_device().type == "cuda"
