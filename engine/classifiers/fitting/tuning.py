"""All that is chosen from a training set: features, settings, calibration, and the vote.

Nothing here is ever handed a test patient.
"""

from itertools import product

import numpy as np

from engine.classifiers.calibration import calibrated, fit_calibration
from engine.classifiers.fitted import Scaling
from engine.classifiers.fitting.estimators import KINDS, fit_grid
from engine.classifiers.fitting.selection import fit_scaling, selections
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
from engine.evaluation.classification import auc, judged_classes
from engine.evaluation.splits import patient_folds

_LEAST_FOR_OWN_WEIGHT = 5


def tuned_pipelines(plan: Plan, training: Samples, seed: int) -> dict[str, Pipeline]:
    """The plan's pipelines by name, with the vote first."""
    labels = training.labels
    folds = patient_folds(
        training.patients.tolist(), labels, min(INNER_FOLDS, training.fewest_patients), seed
    )
    tested = [folds == fold for fold in np.unique(folds)]
    _, selected = _scale_and_select(plan, training, seed)
    members = {}
    probabilities = {}
    for (selector, classifier), by_setting in _inner_scores(plan, training, tested, seed).items():
        areas = np.array([[auc(labels[rows], scores[rows]) for rows in tested] for scores in by_setting])
        best = simplest_within_one_deviation(areas)
        name = pipeline_name(selector, classifier)
        members[name] = Voter(
            selector=selector,
            classifier=classifier,
            setting=dict(KINDS[classifier].grid[best]),
            columns=[training.columns[place] for place in selected[selector]],
            calibration=fit_calibration(by_setting[best], labels),
            inner_auc=float(np.nanmean(areas[best])),
        )
        probabilities[name] = calibrated(members[name].calibration, by_setting[best])
    pipelines = {name: Pipeline([member], [1, 1]) for name, member in members.items()}
    if len(plan.classifiers) == 1:
        return pipelines
    first, *others = sorted(members, key=lambda name: -members[name].inner_auc)
    second = next(name for name in others if members[name].classifier != members[first].classifier)
    weights = vote_weights(probabilities[first], probabilities[second], training)
    return {VOTE: Pipeline([members[first], members[second]], weights)} | pipelines


def simplest_within_one_deviation(areas: np.ndarray) -> int:
    """Of (settings, folds), the first whose mean is within one standard deviation of the best mean.

    That is the deviation of the mean, as in Breiman's rule. The folds' own would always allow the first.
    """
    means = np.nanmean(areas, axis=1)
    deviation = np.nanstd(areas[means.argmax()]) / np.sqrt(areas.shape[1] - 1)
    return int(np.argmax(means >= means.max() - deviation - 1e-12))


def vote_weights(first: np.ndarray, second: np.ndarray, training: Samples) -> list[float]:
    """The weight with the least Brier score on each branch, or on all rows where a branch has few."""
    truth = np.eye(first.shape[1])[training.labels]
    candidates = sorted(VOTE_WEIGHTS, key=lambda weight: abs(weight - 0.5))
    errors = np.array(
        [np.square(weight * first + (1 - weight) * second - truth).sum(1) for weight in candidates]
    )
    weights = []
    for branch in (0, 1):
        on_branch = training.branches == branch
        own_errors = errors[:, on_branch] if on_branch.sum() >= _LEAST_FOR_OWN_WEIGHT else errors
        weights.append(candidates[own_errors.sum(1).argmin()])
    return weights


def _scale_and_select(plan: Plan, training: Samples, seed: int) -> tuple[Scaling, dict[str, np.ndarray]]:
    scaling = fit_scaling(training.values)
    # The paper adds the lesion count to whatever is selected.
    always = np.flatnonzero(np.isin(training.columns, [LESION_COUNT, *training.covariates]))
    selected = selections(plan.selectors, scaling(training.values), training.labels, seed)
    return scaling, {selector: np.union1d(places, always) for selector, places in selected.items()}


def _inner_scores(
    plan: Plan, training: Samples, tested: list[np.ndarray], seed: int
) -> dict[tuple[str, str], np.ndarray]:
    """(settings, rows, judged classes): each row's scores by estimators that have not seen it."""
    shape = len(training.labels), len(judged_classes(training.labels.max() + 1))
    scores = {
        (selector, classifier): np.empty((len(KINDS[classifier].grid), *shape))
        for selector, classifier in product(plan.selectors, plan.classifiers)
    }
    for rows in tested:
        rest = training.rows(~rows)
        scaling, selected = _scale_and_select(plan, rest, seed)
        seen = scaling(rest.values)
        unseen = scaling(training.values[rows])
        for (selector, classifier), by_setting in scores.items():
            places = selected[selector]
            estimators = fit_grid(selector, classifier, seen[:, places], rest.labels, seed)
            by_setting[:, rows] = [estimator(unseen[:, places]) for estimator in estimators]
    return scores
