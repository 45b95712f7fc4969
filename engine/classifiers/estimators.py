"""The classifiers, each with its settings from the simplest to the most flexible."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from xgboost import XGBClassifier, build_info

Setting = Mapping[str, Any]
Scorer = Callable[[np.ndarray], np.ndarray]
"""From values to (rows, judged classes): higher for the class, and not yet calibrated."""


def _each(name: str, *values: Any) -> list[Setting]:
    return [{name: value} for value in values]


_LEAST_ROWS_FOR_GPU = 2000  # a hundred small trees are done on a CPU in the time it takes to reach one
_SVM = partial(SVC, class_weight="balanced")
_KINDS: dict[str, tuple[Callable[..., Any], list[Setting]]] = {
    "naive-bayes": (GaussianNB, _each("var_smoothing", 0.3, 0.1, 0.01, 1e-9)),
    "xgboost": (
        partial(
            XGBClassifier,
            n_estimators=100,
            learning_rate=0.1,
            subsample=0.8,
            colsample_bylevel=0.5,
            tree_method="exact",
            n_jobs=1,
        ),
        _each("max_depth", 1, 2, 3, 5),
    ),
    "logistic": (
        partial(LogisticRegression, l1_ratio=1, solver="liblinear", class_weight="balanced", max_iter=1000),
        _each("C", 0.2, 0.5, 1, 3),
    ),
    "forest": (
        partial(RandomForestClassifier, 100, class_weight="balanced"),
        _each("max_depth", 3, 5, 8, None),
    ),
    "svm-poly": (
        partial(_SVM, kernel="poly", coef0=1),
        [{"degree": degree, "C": cost} for degree in (2, 3) for cost in (0.1, 1)],
    ),
    "svm-rbf": (_SVM, _each("C", 0.3, 1, 3, 10)),
    "svm-linear": (partial(_SVM, kernel="linear"), _each("C", 0.003, 0.03, 0.3, 3)),
    "knn": (partial(KNeighborsClassifier, weights="distance"), _each("n_neighbors", 15, 9, 5, 3)),
}
GRIDS = {name: grid for name, (_, grid) in _KINDS.items()}


def new_estimator(classifier: str, seed: int) -> Any:
    estimator = _KINDS[classifier][0]()
    return estimator.set_params(random_state=seed) if "random_state" in estimator.get_params() else estimator


def fitted_scorer(
    selector: str, classifier: str, setting: Setting, values: np.ndarray, labels: np.ndarray, seed: int
) -> Scorer:
    if "n_neighbors" in setting:
        setting = {"n_neighbors": min(setting["n_neighbors"], len(labels))}
    estimator = new_estimator(classifier, seed).set_params(**setting)
    if classifier == "xgboost" and len(labels) >= _LEAST_ROWS_FOR_GPU and _xgboost_has_gpu():
        estimator.set_params(device="cuda", tree_method="hist")
    if classifier == "logistic" and labels.max() > 1:  # its solver takes two classes
        estimator = OneVsRestClassifier(estimator)
    if not values.any():  # nothing varies, and some classifiers would divide by that
        estimator = LogisticRegression()
    elif selector == "pca":
        estimator = make_pipeline(PCA(0.99), estimator)
    estimator.fit(values, labels)
    if not hasattr(estimator, "decision_function"):
        return partial(_chance_scores, estimator)
    # A strongly regularised margin has an offset and a scale that change from one training set to the next,
    # and one calibration must serve them all.
    own = estimator.decision_function(values).reshape(len(values), -1)
    middle, spread = own.mean(0), own.std(0).clip(1e-12)
    return lambda rows: np.asarray(
        (estimator.decision_function(rows).reshape(len(rows), -1) - middle) / spread
    )


def _xgboost_has_gpu() -> bool:
    if not build_info()["USE_CUDA"]:
        return False
    from engine.learning.devices import best_device

    return best_device().type == "cuda"


def _chance_scores(estimator: Any, values: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_joint_log_proba") and len(estimator.classes_) == 2:
        # Naive Bayes is so sure of itself that its probabilities tie at 0 and 1.
        logs = estimator.predict_log_proba(values)
        return np.asarray(np.arcsinh(logs[:, 1:] - logs[:, :1]))
    chances: np.ndarray = estimator.predict_proba(values).astype(float)
    return chances[:, 1:] if chances.shape[1] == 2 else chances
