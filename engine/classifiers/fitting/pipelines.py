"""Fits a chosen pipeline to its training rows."""

import numpy as np

from engine.classifiers.fitted import Distribution, FittedPipeline, FittedVoter
from engine.classifiers.fitting.estimators import fit_estimator
from engine.classifiers.fitting.selection import fit_scaling
from engine.classifiers.plans import Pipeline, Samples

_MOST_BACKGROUND_GROUPS = 4
_LEAST_PATIENTS_A_GROUP = 5
_QUANTILES = np.linspace(0, 1, 21)


def fit_pipeline(pipeline: Pipeline, training: Samples, seed: int) -> FittedPipeline:
    own = training.only(pipeline.columns)
    scaling = fit_scaling(own.values)
    z_scores = scaling(own.values)
    members = []
    for voter in pipeline.members:
        places = own.positions(voter.columns)
        estimator = fit_estimator(
            voter.selector, voter.classifier, voter.setting, z_scores[:, places], own.labels, seed
        )
        members.append(FittedVoter(places=places, estimator=estimator, calibration=voter.calibration))
    return FittedPipeline(
        columns=pipeline.columns,
        scaling=scaling,
        members=members,
        weights=pipeline.weights,
        background=_group_means(z_scores, own),
    )


def distribution_of(values: np.ndarray) -> Distribution:
    """Quantiles are rounded to about a thousandth of the range, so that none is a patient's own value."""
    columns = []
    for column in values.T:
        known = column[~np.isnan(column)]
        quantiles = np.quantile(known, _QUANTILES) if known.size else np.full(len(_QUANTILES), np.nan)
        if np.ptp(quantiles) > 0:
            quantiles = quantiles.round(3 - int(np.ceil(np.log10(np.ptp(quantiles)))))
        columns.append(quantiles)
    return Distribution(quantiles=np.array(columns))


def _group_means(z_scores: np.ndarray, training: Samples) -> np.ndarray:
    """Of equal groups of patients in the order of their classes, so that they keep the prevalence."""
    by_class = training.patients[np.argsort(training.labels, kind="stable")]
    patients = np.array(list(dict.fromkeys(by_class)))
    count = np.clip(len(patients) // _LEAST_PATIENTS_A_GROUP, 1, _MOST_BACKGROUND_GROUPS)
    groups = np.array_split(patients, count)
    return np.array([z_scores[np.isin(training.patients, group)].mean(0) for group in groups])
