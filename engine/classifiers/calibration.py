"""From a classifier's scores to probabilities, by Platt's method. It is kept as plain numbers."""

import numpy as np
from scipy.special import softmax

from engine.classifiers.plans import Calibration


def fit_calibration(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """`scores` must be of patients that the classifier has not seen."""
    from sklearn.linear_model import LogisticRegression

    spread = np.where(np.ptp(scores, axis=0) > 1e-12, scores.std(0), np.inf)
    model = LogisticRegression(C=3, max_iter=1000).fit((scores - scores.mean(0)) / spread, labels)
    weights = model.coef_ / spread
    rows = np.column_stack([weights, model.intercept_ - weights @ scores.mean(0)]).tolist()
    return [[0.0, 0.0], *rows] if len(rows) == 1 else list(rows)


def calibrated(calibration: Calibration, scores: np.ndarray) -> np.ndarray:
    rows = np.array(calibration)
    return np.asarray(softmax(scores @ rows[:, :-1].T + rows[:, -1], axis=1))
