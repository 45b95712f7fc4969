"""Nested cross-validation: each patient is answered by pipelines that were chosen and fitted without them."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn import config_context

from engine.classifiers.fitted import Fitted
from engine.classifiers.plans import VOTE, VOTE_WEIGHTS, Pipeline, Plan, Samples
from engine.classifiers.tuning import tuned_pipelines

MOST_ROWS_EXPLAINED = 2000  # SHAP of an SVM grows with the square of the rows, to hours at 5,000
_LEAST_FITS_FOR_PROCESSES = 2000  # starting them takes seconds


@dataclass
class CrossValidation:
    """One pipeline's answers for every row."""

    chances: np.ndarray
    shares: np.ndarray
    """(rows, classes): of the training fold, from which the threshold follows."""
    by_fold: list[Pipeline] = field(default_factory=list)
    final: Pipeline | None = None
    """Chosen in the same way from all the rows that may be trained on."""
    shap: dict[str, np.ndarray] = field(default_factory=dict)
    """(rows, classes) by feature; zero in the folds that did not select it."""
    at_weights: dict[float, np.ndarray] = field(default_factory=dict)
    """The vote's chances, had its first member had each weight."""
    other_masks: dict[str, np.ndarray] = field(default_factory=dict)
    """Chances from each segmenter's masks; NaN where it cannot be judged."""


def cross_validate(
    plan: Plan,
    samples: Samples,
    folds: np.ndarray,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
    trainable: np.ndarray | None = None,
) -> dict[str, CrossValidation]:
    """With `trainable`, the rows for a final model, the answers are also explained, if not too many."""
    tested = [folds == fold for fold in np.unique(folds)]
    explain = trainable is not None and len(folds) <= MOST_ROWS_EXPLAINED
    # Lazily, since each task holds a copy of the table.
    folded = (delayed(_fold)(plan, samples.rows(~rows), samples.rows(rows), seed, explain) for rows in tested)
    final = [trainable] if trainable is not None and trainable.any() else []
    tasks = chain(folded, (delayed(_fold)(plan, samples.rows(rows), None, seed, False) for rows in final))
    count = len(tested) + len(final)
    fits = 20 * count * len(plan.selectors) * len(plan.classifiers) * max(len(folds) / 200, 1)
    processes = (
        int(os.environ.get("OMP_NUM_THREADS") or cpu_count()) if fits >= _LEAST_FITS_FOR_PROCESSES else 1
    )
    results: Iterator[dict[str, CrossValidation]] = Parallel(min(processes, count), return_as="generator")(
        tasks
    )
    crossed: dict[str, CrossValidation] = {}
    for index, parts in enumerate(results):
        progress((index + 1) / count)
        for name, part in parts.items():
            if index == len(tested):
                crossed[name].final = part.by_fold[0]
            else:
                blank = np.zeros((len(folds), part.chances.shape[1]))
                _merge(crossed.setdefault(name, CrossValidation(blank, blank.copy())), part, tested[index])
    return crossed


def _merge(whole: CrossValidation, part: CrossValidation, rows: np.ndarray) -> None:
    whole.chances[rows], whole.shares[rows] = part.chances, part.shares
    whole.by_fold += part.by_fold
    for name in ("shap", "at_weights", "other_masks"):
        for key, values in getattr(part, name).items():
            getattr(whole, name).setdefault(key, np.zeros_like(whole.chances))[rows] = values


def _fold(
    plan: Plan, training: Samples, test: Samples | None, seed: int, explain: bool
) -> Mapping[str, CrossValidation]:
    found: dict[str, CrossValidation] = {}
    with config_context(skip_parameter_validation=True):
        for name, pipeline in tuned_pipelines(plan, training, seed).items():
            if test is None:
                found[name] = CrossValidation(np.empty(0), np.empty(0), [pipeline])
                continue
            model = Fitted(pipeline, training, seed)
            places = test.positions(model.columns)
            values, is_first = test.values[:, places], not found
            found[name] = part = CrossValidation(
                model.chances(values, test.branches), model.shares, [pipeline]
            )
            if explain:
                part.shap = dict(
                    zip(model.columns, model.shap_values(values, test.branches).swapaxes(0, 1), strict=True)
                )
            if name == VOTE:
                first, second = model.members_chances(values)
                part.at_weights = {weight: weight * first + (1 - weight) * second for weight in VOTE_WEIGHTS}
            for segmenter, others in test.other_masks.items() if is_first else ():
                unknown = np.isnan(others).all(1, keepdims=True)
                part.other_masks[segmenter] = np.where(
                    unknown, np.nan, model.chances(others[:, places], test.branches)
                )
    return found
