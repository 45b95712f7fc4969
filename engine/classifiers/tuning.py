"""All that is chosen from a training set: features, settings, calibration, and the vote.

Nothing here is ever handed a test patient. What it returns is plain data, from which `Fitted` is built.
"""

from itertools import product

import numpy as np

from engine.classifiers.calibration import calibrated, fit_calibration
from engine.classifiers.estimators import GRIDS, fitted_scorer
from engine.classifiers.plans import (
    INNER_FOLDS,
    LESION_COUNT,
    VOTE,
    VOTE_WEIGHTS,
    Pipeline,
    Plan,
    Samples,
    Voter,
    pipeline_name,
)
from engine.classifiers.selection import Scaler, selections
from engine.evaluation.classification import auc, judged_classes
from engine.evaluation.splits import patient_folds

_LEAST_FOR_OWN_WEIGHT = 5


def tuned_pipelines(plan: Plan, training: Samples, seed: int) -> dict[str, Pipeline]:
    """By name, with the vote first."""
    folds = patient_folds(
        training.patients.tolist(), training.labels, min(INNER_FOLDS, training.fewest_patients), seed
    )
    scores = _inner_scores(plan, training, folds, seed)
    _, chosen = _prepared(plan, training, seed)
    members, chances = {}, {}
    for (selector, classifier), by_setting in scores.items():
        areas = np.array(
            [
                [auc(training.labels[folds == fold], one[folds == fold]) for fold in np.unique(folds)]
                for one in by_setting
            ]
        )
        index, name = simplest_within_one_deviation(areas), pipeline_name(selector, classifier)
        calibration = fit_calibration(by_setting[index], training.labels)
        columns = [training.columns[at] for at in chosen[selector]]
        setting, area = dict(GRIDS[classifier][index]), float(np.nanmean(areas[index]))
        members[name] = Voter(selector, classifier, setting, columns, calibration, area)
        chances[name] = calibrated(calibration, by_setting[index])
    pipelines = {name: Pipeline([member], [1, 1]) for name, member in members.items()}
    if len(plan.classifiers) == 1:
        return pipelines
    first, *others = sorted(members, key=lambda name: -members[name].inner_auc)
    second = next(name for name in others if members[name].classifier != members[first].classifier)
    weights = _vote_weights(chances[first], chances[second], training)
    return {VOTE: Pipeline([members[first], members[second]], weights)} | pipelines


def simplest_within_one_deviation(areas: np.ndarray) -> int:
    """Of (settings, folds), the first whose mean is within one standard deviation of the best mean.

    That is the deviation of the mean, as in Breiman's rule. The folds' own would always allow the first.
    """
    means = np.nanmean(areas, axis=1)
    deviation = np.nanstd(areas[means.argmax()]) / np.sqrt(areas.shape[1] - 1)
    return int(np.argmax(means >= means.max() - deviation - 1e-12))


def _prepared(plan: Plan, training: Samples, seed: int) -> tuple[Scaler, dict[str, np.ndarray]]:
    scaler = Scaler.of(training.values)
    # The paper adds the lesion count to whatever is selected.
    always = np.flatnonzero([name == LESION_COUNT for name in training.columns])
    chosen = selections(plan.selectors, scaler(training.values), training.labels, seed)
    return scaler, {name: np.union1d(columns, always) for name, columns in chosen.items()}


def _inner_scores(
    plan: Plan, training: Samples, folds: np.ndarray, seed: int
) -> dict[tuple[str, str], np.ndarray]:
    """(settings, rows, judged classes): each row's scores by estimators that have not seen it."""
    shape = len(folds), len(judged_classes(training.labels.max() + 1))
    scores = {
        key: np.empty((len(GRIDS[key[1]]), *shape)) for key in product(plan.selectors, plan.classifiers)
    }
    for fold in np.unique(folds):
        rest = training.rows(folds != fold)
        scaler, chosen = _prepared(plan, rest, seed)
        seen, unseen = scaler(rest.values), scaler(training.values[folds == fold])
        for (selector, classifier), by_setting in scores.items():
            for setting, found in zip(GRIDS[classifier], by_setting, strict=True):
                scorer = fitted_scorer(
                    selector, classifier, setting, seen[:, chosen[selector]], rest.labels, seed
                )
                found[folds == fold] = scorer(unseen[:, chosen[selector]])
    return scores


def _vote_weights(first: np.ndarray, second: np.ndarray, training: Samples) -> list[float]:
    """With the least Brier score on each branch, or on all rows where a branch has few."""
    truth, weights = (
        np.eye(first.shape[1])[training.labels],
        sorted(VOTE_WEIGHTS, key=lambda one: abs(one - 0.5)),
    )
    errors = np.array(
        [np.square(weight * first + (1 - weight) * second - truth).sum(1) for weight in weights]
    )
    sides = (training.branches == branch for branch in (0, 1))
    return [weights[errors[:, side | (side.sum() < _LEAST_FOR_OWN_WEIGHT)].sum(1).argmin()] for side in sides]
