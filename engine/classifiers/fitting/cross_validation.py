"""Nested cross-validation: each patient is answered by pipelines that were chosen and fitted without them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context

from engine.classifiers.answers import RowAnswers
from engine.classifiers.calibration import at_prevalence
from engine.classifiers.fitted import FittedPipeline
from engine.classifiers.fitting.combat import harmonised
from engine.classifiers.fitting.pipelines import fit_pipeline
from engine.classifiers.fitting.tuning import tuned_pipelines
from engine.classifiers.plans import VOTE, VOTE_WEIGHTS, Pipeline, Plan, Samples
from engine.threads import thread_budget

_FITS_A_PIPELINE = 20
_LEAST_FITS_FOR_PROCESSES = 2000  # starting them takes seconds
_MOST_FEATURES_EXPLAINED = 200
"""Wider pipelines are explained only if they lead, since kernel SHAP's cost grows with the cube."""


def cross_validate(
    plan: Plan,
    samples: Samples,
    folds: np.ndarray,
    seed: int,
    *,
    trainable: np.ndarray | None = None,
    explained: np.ndarray | None = None,
    prevalence: np.ndarray | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, RowAnswers]:
    """Each pipeline's answers by name, the leading one first.

    `trainable` marks the rows from which final pipelines are chosen, and `explained` those that get SHAP
    values. With `prevalence`, every fold is calibrated for it. Otherwise a fold that is rich in a class
    trains on fewer of it, and that alone puts the pooled AUC of noise below 0.5.
    """
    tested = [folds == fold for fold in np.unique(folds)]
    wanted = np.zeros(len(folds), bool) if explained is None else explained
    final_rows = [trainable] if trainable is not None and trainable.any() else []

    def tasks() -> Iterator[Any]:  # one at a time, since each holds a copy of the table
        for rows in tested:
            yield delayed(_answer_fold)(
                plan,
                samples.rows(~rows),
                samples.rows(rows),
                seed,
                explained=wanted[rows],
                prevalence=prevalence,
            )
        for rows in final_rows:
            yield delayed(_choose_final)(plan, samples.rows(rows), seed)

    steps = len(tested) + len(final_rows)
    fits = _FITS_A_PIPELINE * steps * len(plan.selectors) * len(plan.classifiers) * max(len(folds) / 200, 1)
    processes = min(thread_budget(), steps) if fits >= _LEAST_FITS_FOR_PROCESSES else 1
    answers: dict[str, RowAnswers] = {}
    unexplained = set()
    for step, outcome in enumerate(Parallel(processes, return_as="generator")(tasks())):
        progress((step + 1) / steps)
        for name, part in outcome.items():
            if step == len(tested):
                answers[name].final = part
                continue
            whole = answers.setdefault(name, RowAnswers.blank(len(folds), part.probabilities.shape[1]))
            whole.fill(tested[step], part)
            if wanted[tested[step]].any() and not part.shap:
                unexplained.add(name)
    for name in unexplained:
        answers[name].shap.clear()
    return answers


def answer_rows(pipeline: Pipeline, training: Samples, test: Samples, seed: int) -> RowAnswers:
    """Fits a pipeline that is already chosen, and applies it."""
    training, test = harmonised(training, test)
    return _answers(fit_pipeline(pipeline, training, seed), test, training.prevalence)


def _choose_final(plan: Plan, training: Samples, seed: int) -> dict[str, Pipeline]:
    training, _ = harmonised(training, training)
    return _tune(plan, training, seed)


def _tune(plan: Plan, training: Samples, seed: int) -> dict[str, Pipeline]:
    with config_context(skip_parameter_validation=True):
        return tuned_pipelines(plan, training, seed)


def _answer_fold(
    plan: Plan,
    training: Samples,
    test: Samples,
    seed: int,
    *,
    explained: np.ndarray,
    prevalence: np.ndarray | None,
) -> dict[str, RowAnswers]:
    training, test = harmonised(training, test)
    if prevalence is None:
        prevalence = training.prevalence
    answers: dict[str, RowAnswers] = {}
    for name, pipeline in _tune(plan, training, seed).items():
        is_leading = not answers
        model = fit_pipeline(pipeline, training, seed)
        for member in model.members:
            member.calibration = at_prevalence(member.calibration, training.prevalence, prevalence)
        own = test.only(model.columns)
        part = answers[name] = _answers(model, own, prevalence)
        part.by_fold = [pipeline]
        if explained.any() and (is_leading or len(model.columns) <= _MOST_FEATURES_EXPLAINED):
            part.shap = _shap_by_feature(model, own, explained)
        if name == VOTE:
            first, second = model.members_probabilities(own.values)
            part.at_weights = {weight: weight * first + (1 - weight) * second for weight in VOTE_WEIGHTS}
        if is_leading:
            part.other_masks = _in_other_masks(model, test)
    return answers


def _answers(model: FittedPipeline, test: Samples, prevalence: np.ndarray) -> RowAnswers:
    probabilities = model.probabilities(test.only(model.columns).values, test.branches)
    return RowAnswers(probabilities, np.tile(prevalence, (len(probabilities), 1)))


def _shap_by_feature(model: FittedPipeline, test: Samples, explained: np.ndarray) -> dict[str, np.ndarray]:
    from engine.classifiers.explaining import shap_values

    computed = shap_values(model, test.values[explained], test.branches[explained])
    effects = np.zeros((len(explained), *computed.shape[1:]))
    effects[explained] = computed
    return dict(zip(model.columns, effects.swapaxes(0, 1), strict=True))


def _in_other_masks(model: FittedPipeline, test: Samples) -> dict[str, np.ndarray]:
    places = test.positions(model.columns)
    probabilities = {}
    for segmenter, values in test.other_masks.items():
        unknown = np.isnan(values).all(1, keepdims=True)
        probabilities[segmenter] = np.where(
            unknown, np.nan, model.probabilities(values[:, places], test.branches)
        )
    return probabilities
