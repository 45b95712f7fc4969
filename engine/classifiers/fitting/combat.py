"""ComBat: Johnson, Li and Rabinovic (2007), with parametric empirical Bayes.

It removes each batch's shift and scale from every feature. It never sees the classes.
"""

from dataclasses import replace

import numpy as np

from engine.classifiers.fitting.selection import fit_scaling
from engine.classifiers.plans import Samples

_ITERATIONS = 30


def harmonised(training: Samples, test: Samples) -> tuple[Samples, Samples]:
    """Both, adjusted by what the training rows show. A batch that they lack is adjusted by its own rows."""
    if training.batches is None or test.batches is None:
        return training, test
    medians = fit_scaling(training.values).medians
    filled = np.where(np.isnan(training.values), medians, training.values)
    residuals = filled.copy()
    for batch in np.unique(training.batches):
        residuals[training.batches == batch] -= filled[training.batches == batch].mean(0)
    pooled = residuals.std(0)
    adjusted = (pooled > 1e-12 * np.abs(filled).max(0)) & ~np.isin(training.columns, training.covariates)
    mean = filled.mean(0)[adjusted]
    pooled = pooled[adjusted]

    def standardised(values: np.ndarray) -> np.ndarray:
        return np.asarray((np.where(np.isnan(values), medians, values)[:, adjusted] - mean) / pooled)

    outputs = [training.values.copy(), test.values.copy()]
    for batch in np.union1d(training.batches, test.batches):
        in_training = training.batches == batch
        in_test = test.batches == batch
        evidence = training.values[in_training] if in_training.any() else test.values[in_test]
        shift, variance = _batch_effect(standardised(evidence))
        for values, rows in zip(outputs, (in_training, in_test), strict=True):
            corrected = (standardised(values[rows]) - shift) / np.sqrt(variance)
            values[np.ix_(rows, adjusted)] = corrected * pooled + mean
    return replace(training, values=outputs[0]), replace(test, values=outputs[1])


def _batch_effect(z_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's shift and variance in one batch, shrunk towards those of the other features."""
    count, features = z_scores.shape
    if count < 2 or features == 0:
        return np.zeros(features), np.ones(features)
    own_shift = z_scores.mean(0)
    own_variance = z_scores.var(0, ddof=1).clip(1e-12)
    if features < 2 or np.ptp(own_variance) < 1e-12:  # there is nothing to learn a prior from
        return own_shift, own_variance
    shift_prior_variance = own_shift.var(ddof=1)
    # The inverse gamma prior of the variances, by the method of moments.
    shape = 2 + own_variance.mean() ** 2 / own_variance.var(ddof=1)
    scale = own_variance.mean() * (shape - 1)
    variance = own_variance
    for _ in range(_ITERATIONS):
        trust = count * shift_prior_variance / (count * shift_prior_variance + variance)
        shift = trust * own_shift + (1 - trust) * own_shift.mean()
        variance = (scale + np.square(z_scores - shift).sum(0) / 2) / (count / 2 + shape - 1)
    return shift, variance
