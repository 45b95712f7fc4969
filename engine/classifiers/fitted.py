"""A pipeline that has learnt from its training rows, and its SHAP values."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.classifiers.calibration import calibrated
from engine.classifiers.estimators import fitted_scorer
from engine.classifiers.plans import Pipeline, Samples
from engine.classifiers.selection import Scaler

_BACKGROUND_ROWS, _CELLS_AT_ONCE = 24, 4_000_000


class Fitted:
    """It takes values as (rows, `columns`)."""

    def __init__(self, pipeline: Pipeline, training: Samples, seed: int) -> None:
        self.pipeline, self._seed = pipeline, seed
        self.columns = pipeline.columns
        own = training.only(self.columns)
        self.shares = np.bincount(own.labels) / len(own.labels)
        self._scaler = Scaler.of(own.values)
        values, self._places = (
            self._scaler(own.values),
            [own.positions(one.columns) for one in pipeline.members],
        )
        self._scorers = [
            fitted_scorer(one.selector, one.classifier, one.setting, values[:, places], own.labels, seed)
            for one, places in zip(pipeline.members, self._places, strict=True)
        ]
        # Spread evenly over the rows in the order of their classes, so that it has the classes' shares.
        order = np.lexsort((np.random.default_rng(seed).random(len(values)), own.labels))
        self._background = own.values[
            order[((np.arange(_BACKGROUND_ROWS) + 0.5) * len(order) / _BACKGROUND_ROWS).astype(int)]
        ]

    def members_chances(self, values: np.ndarray) -> list[np.ndarray]:
        scaled = self._scaler(values)
        return [
            calibrated(member.calibration, scorer(scaled[:, places]))
            for member, scorer, places in zip(self.pipeline.members, self._scorers, self._places, strict=True)
        ]

    def chances(self, values: np.ndarray, branches: np.ndarray | int) -> np.ndarray:
        found, weights = self.members_chances(values), np.take(self.pipeline.weights, branches)[..., None]
        return np.asarray(weights * found[0] + (1 - weights) * found[-1])

    def shap_values(self, values: np.ndarray, branches: np.ndarray) -> np.ndarray:
        """(rows, columns, classes). A row's sum is its chances less the mean chances of the background."""
        found = np.empty((*values.shape, len(self.shares)))
        for branch in np.unique(branches):
            model = partial(self.chances, branches=branch)
            found[branches == branch] = shapley(
                model, values[branches == branch], self._background, self._seed
            )
        return found


def shapley(
    model: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, background: np.ndarray, seed: int
) -> np.ndarray:
    """Permutation SHAP: a background row turns into the row feature by feature, forwards and backwards.

    The `shap` package estimates the same, but calls the model for each row and compiles on each start.
    """
    count = rows.shape[1]
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    turns, starts = np.vstack([turns, count - 1 - turns]), np.vstack([background, background])
    changed = turns[:, None, :] < np.arange(count + 1)[:, None]  # (walks, steps, features)
    found = []
    for part in np.array_split(rows, min(len(rows), 1 + len(rows) * changed.size // _CELLS_AT_ONCE)):
        mixed = np.where(changed, part[:, None, None], starts[:, None])
        gains = np.diff(model(mixed.reshape(-1, count)).reshape(*mixed.shape[:3], -1), axis=2)
        found.append(np.take_along_axis(gains, turns[None, :, :, None], 2).mean(1))
    return np.concatenate(found)
