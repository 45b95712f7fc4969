"""From a classifier's scores to probabilities, by Platt's method. It is kept as plain numbers."""

import numpy as np
from scipy.special import log_softmax, softmax

from engine.classifiers.plans import Calibration

_PENALTY = 1 / 3
_LEAST_SLOPE = 0.4
"""In log odds for each standard deviation of the score."""


def fit_calibration(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """`scores` are (rows, judged classes), of patients that the classifier has not seen.

    A class's probability always rises with its score. With few patients the inner folds often rank them
    worse than chance, and a free slope would turn the score upside down and find signal in noise.
    """
    from scipy.optimize import minimize

    judged = scores.shape[1]
    classes = max(judged, 2)
    middle = scores.mean(0)
    spread = np.where(np.ptp(scores, axis=0) > 1e-12, scores.std(0), np.inf)
    standard = (scores - middle) / spread
    truth = np.eye(classes)[labels]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, intercepts = np.split(parameters, 2)
        logits = np.zeros(truth.shape)
        logits[:, -judged:] = standard * slopes + intercepts
        logs = log_softmax(logits, axis=1)
        errors = (np.exp(logs) - truth)[:, -judged:]
        loss = -(truth * logs).sum() + _PENALTY * np.square(slopes).sum() / 2
        return loss, np.append((errors * standard).sum(0) + _PENALTY * slopes, errors.sum(0))

    start = np.append(np.ones(judged), np.zeros(judged))
    bounds = [(_LEAST_SLOPE, None)] * judged + [(None, None)] * judged
    slopes, intercepts = np.split(minimize(loss_and_gradient, start, jac=True, bounds=bounds).x, 2)
    weights = slopes / spread
    rows = np.zeros((classes, judged + 1))
    rows[-judged:] = np.column_stack([np.diag(weights), intercepts - weights * middle])
    return list(rows.tolist())


def calibrated(calibration: Calibration, scores: np.ndarray) -> np.ndarray:
    rows = np.array(calibration)
    return np.asarray(softmax(scores @ rows[:, :-1].T + rows[:, -1], axis=1))


def at_prevalence(calibration: Calibration, trained: np.ndarray, wanted: np.ndarray) -> Calibration:
    """The same calibration, for patients among whom the classes have another prevalence."""
    rows = np.array(calibration)
    rows[:, -1] += np.log(wanted / trained)
    return list(rows.tolist())
