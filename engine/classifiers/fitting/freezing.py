"""Reads the parameters out of fitted estimators. Each function takes one, and its values and labels."""

import json
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import logit

from engine.classifiers.fitted import FittedEstimator, Link
from engine.classifiers.scorers import (
    GaussianScorer,
    KernelScorer,
    LinearScorer,
    NeighbourScorer,
    QuadraticScorer,
    Scorer,
    TreeScorer,
)
from engine.evaluation.classification import judged_classes


def naive_bayes(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    scorer = GaussianScorer(means=estimator.theta_, variances=estimator.var_, priors=estimator.class_prior_)
    return FittedEstimator(scorer=scorer, link="log-odds" if labels.max() == 1 else "softmax")


def logistic(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    parts = getattr(estimator, "estimators_", [estimator])  # one for each class against the rest
    scorer = LinearScorer(
        weights=np.vstack([part.coef_ for part in parts]).T,
        intercepts=np.concatenate([part.intercept_ for part in parts]),
    )
    return _standardised(scorer, "identity", values)


def svm(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    vectors = estimator.support_vectors_
    weights = _pair_weights(estimator)
    gamma = 1 / (values.shape[1] * values.var())  # what scikit-learn calls "scale"
    degree = estimator.degree if estimator.kernel == "poly" else None
    scorer: Scorer
    if estimator.kernel == "linear":
        scorer = LinearScorer(weights=vectors.T @ weights, intercepts=estimator.intercept_)
    elif degree == 2:
        extended = np.column_stack([gamma * vectors, np.ones(len(vectors))])
        matrices = (extended.T * weights.T[:, None]) @ extended
        matrices[:, -1, -1] += estimator.intercept_
        scorer = QuadraticScorer(matrices=matrices)
    else:
        order = np.argsort(vectors[:, 0], kind="stable")  # so that the table's order is not kept
        scorer = KernelScorer(
            gamma=gamma,
            degree=degree,
            centres=vectors[order],
            weights=weights[order],
            intercepts=estimator.intercept_,
        )
    return _standardised(scorer, "identity" if labels.max() == 1 else "one-against-one", values)


def neighbours(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    classes = labels.max() + 1
    votes = np.eye(classes)[labels][:, judged_classes(classes)]
    order = np.argsort(values[:, 0], kind="stable")  # so that the table's order is not kept
    scorer = NeighbourScorer(count=estimator.n_neighbors, rows=values[order], votes=votes[order])
    return FittedEstimator(scorer=scorer)


@dataclass(frozen=True, eq=False)
class _Tree:
    """As both libraries have it: numbered from 0, with -1 for the children of a leaf."""

    features: np.ndarray
    thresholds: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray


def forest(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    judged = judged_classes(labels.max() + 1)
    grown = [member.tree_ for member in estimator.estimators_]
    trees = [
        _Tree(
            tree.feature,
            tree.threshold,
            tree.children_left,
            tree.children_right,
            tree.value[:, 0, judged] / len(grown),
        )
        for tree in grown
    ]
    depth = max(tree.max_depth for tree in grown)
    return FittedEstimator(scorer=_joined(trees, np.zeros(len(judged)), depth))


def boosted_trees(estimator: Any, values: np.ndarray, labels: np.ndarray) -> FittedEstimator:
    learner = json.loads(estimator.get_booster().save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    outputs = len(judged_classes(labels.max() + 1))
    trees = []
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        conditions = np.array(tree["split_conditions"], np.float32)  # at a leaf, its value
        leaf_values = np.zeros((len(conditions), outputs))
        leaf_values[:, output] = conditions
        trees.append(
            _Tree(
                features=np.array(tree["split_indices"]),
                thresholds=np.nextafter(conditions, np.float32(-np.inf)),  # XGBoost goes left only below it
                left=np.array(tree["left_children"]),
                right=np.array(tree["right_children"]),
                values=leaf_values,
            )
        )
    base = np.ravel(json.loads(learner["learner_model_param"]["base_score"]))
    if outputs == 1:
        return FittedEstimator(scorer=_joined(trees, logit(base), estimator.max_depth), link="logistic")
    return FittedEstimator(scorer=_joined(trees, base, estimator.max_depth), link="softmax")


def _joined(trees: list[_Tree], intercepts: np.ndarray, depth: int) -> TreeScorer:
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    offsets = np.repeat(roots, sizes)
    left = np.concatenate([tree.left for tree in trees])
    right = np.concatenate([tree.right for tree in trees])
    is_leaf = left < 0
    nodes = np.arange(len(left))
    return TreeScorer(
        roots=roots,
        features=np.where(is_leaf, 0, np.concatenate([tree.features for tree in trees])),
        thresholds=np.where(is_leaf, 0, np.concatenate([tree.thresholds for tree in trees])).astype(float),
        left=np.where(is_leaf, nodes, left + offsets),
        right=np.where(is_leaf, nodes, right + offsets),
        values=np.concatenate([tree.values for tree in trees]),
        intercepts=intercepts,
        depth=depth,
    )


def _pair_weights(estimator: Any) -> np.ndarray:
    """(support vectors, pairs of classes), from LIBSVM's packed coefficients."""
    classes = np.repeat(np.arange(len(estimator.n_support_)), estimator.n_support_)
    columns = []
    for first, second in combinations(range(len(estimator.n_support_)), 2):
        weights = np.zeros(len(classes))
        weights[classes == first] = estimator.dual_coef_[second - 1, classes == first]
        weights[classes == second] = estimator.dual_coef_[first, classes == second]
        columns.append(weights)
    return np.column_stack(columns)


def _standardised(scorer: Scorer, link: Link, values: np.ndarray) -> FittedEstimator:
    """A margin's offset and scale change with the training set, and one calibration must serve all."""
    margins = FittedEstimator(scorer=scorer, link=link)(values)
    spread = np.where(margins.std(0) > 1e-12, margins.std(0), np.inf)
    return FittedEstimator(scorer=scorer, link=link, middle=margins.mean(0), spread=spread)
