"""Fitted classifiers as plain numbers, which answer with NumPy alone.

No upgrade of a learning library can change these answers, and opening a saved one runs no code.
Each takes (rows, features) and gives (rows, outputs).
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.asarray(values)),
    PlainSerializer(lambda array: array.tolist()),
]


class Record(BaseModel):
    """Anything of a study or a classifier that is stored as JSON."""

    model_config = ConfigDict(ser_json_inf_nan="constants", ser_json_bytes="base64", val_json_bytes="base64")


class LinearScorer(Record):
    kind: Literal["linear"] = "linear"
    weights: Array
    """(features, outputs)"""
    intercepts: Array

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values @ self.weights + self.intercepts)


class QuadraticScorer(Record):
    """A polynomial SVM of degree 2, multiplied out so that no support vector is left."""

    kind: Literal["quadratic"] = "quadratic"
    matrices: Array
    """(outputs, features + 1, features + 1), of the features and a last one that is always 1."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        extended = np.column_stack([values, np.ones(len(values))])
        return np.asarray(((extended @ self.matrices) * extended).sum(2).T)


class KernelScorer(Record):
    kind: Literal["kernel"] = "kernel"
    gamma: float
    degree: int | None = None
    """Of a polynomial kernel; None for the radial basis function."""
    centres: Array
    """An SVM's support vectors, which are training rows, or else synthetic points."""
    synthetic: bool = False
    weights: Array
    """(centres, outputs)"""
    intercepts: Array

    def kernel(self, values: np.ndarray) -> np.ndarray:
        if self.degree is None:
            return np.asarray(np.exp(-self.gamma * squared_distances(values, self.centres)))
        products = self.gamma * values @ self.centres.T + 1
        power = products
        for _ in range(self.degree - 1):  # many times as fast as NumPy's power
            power = power * products
        return np.asarray(power)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.kernel(values) @ self.weights + self.intercepts)


class GaussianScorer(Record):
    """Naive Bayes: the joint log likelihood of each class."""

    kind: Literal["gaussian"] = "gaussian"
    means: Array
    """(classes, features)"""
    variances: Array
    priors: Array

    def __call__(self, values: np.ndarray) -> np.ndarray:
        constants = np.log(self.priors) - np.log(2 * np.pi * self.variances).sum(1) / 2
        distances = (np.square(values[:, None] - self.means) / self.variances).sum(2)
        return np.asarray(constants - distances / 2)


class NeighbourScorer(Record):
    """The votes of the nearest training rows, weighted by their inverse distance."""

    kind: Literal["neighbours"] = "neighbours"
    count: int
    rows: Array
    votes: Array
    """(rows, outputs): 1 for the row's class."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        distances = squared_distances(values, self.rows).round(10)
        nearest = np.argsort(distances, axis=1, kind="stable")[:, : self.count]
        weights = 1 / np.sqrt(np.take_along_axis(distances, nearest, 1)).clip(1e-15)
        weights /= weights.sum(1, keepdims=True)
        return np.asarray((weights[..., None] * self.votes[nearest]).sum(1))


class TreeScorer(Record):
    """The sum of many trees. Their nodes are numbered through, and a leaf is its own child."""

    kind: Literal["trees"] = "trees"
    roots: Array
    features: Array
    thresholds: Array
    """A value up to the threshold goes left."""
    left: Array
    right: Array
    values: Array
    """(nodes, outputs)"""
    intercepts: Array
    depth: int

    def __call__(self, values: np.ndarray) -> np.ndarray:
        single = values.astype(np.float32)  # as both libraries compare them
        nodes = np.tile(self.roots, (len(values), 1))
        for _ in range(self.depth):
            goes_left = np.take_along_axis(single, self.features[nodes], 1) <= self.thresholds[nodes]
            nodes = np.where(goes_left, self.left[nodes], self.right[nodes])
        return np.asarray(self.values[nodes].sum(1) + self.intercepts)


Scorer = Annotated[
    LinearScorer | QuadraticScorer | KernelScorer | GaussianScorer | NeighbourScorer | TreeScorer,
    Field(discriminator="kind"),
]


def holds_training_rows(scorer: Scorer) -> bool:
    return isinstance(scorer, NeighbourScorer) or (isinstance(scorer, KernelScorer) and not scorer.synthetic)


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    lengths = np.square(these).sum(1)[:, None] + np.square(those).sum(1)
    return np.asarray((lengths - 2 * these @ those.T).clip(0))
