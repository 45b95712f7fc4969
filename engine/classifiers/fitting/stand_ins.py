"""Takes the patients out of the classifiers that are made of them.

kNN is its training rows, and an RBF or cubic SVM keeps many of them as support vectors. A saved classifier
is passed on, so each gives way to a kernel expansion on synthetic points that is fitted to its outputs:
a reduced set, as in Burges (1996), "Simplified support vector decision rules".
"""

import numpy as np
from sklearn.linear_model import Ridge

from engine.classifiers.fitted import FittedPipeline
from engine.classifiers.scorers import KernelScorer, Scorer, holds_training_rows

_CENTRES = 800
_PROBES = 8000
_PENALTY = 1e-4
_NOISE = 0.3


def without_training_rows(model: FittedPipeline, values: np.ndarray) -> FittedPipeline:
    """`values` are the rows that the model learnt from."""
    model = model.model_copy(deep=True)
    z_scores = model.scaling(values)
    for member in model.members:
        estimator = member.estimator
        if holds_training_rows(estimator.scorer):
            estimator.scorer = _stand_in(estimator.scorer, estimator.projected(z_scores[:, member.places]))
    return model


def _stand_in(scorer: Scorer, rows: np.ndarray) -> KernelScorer:
    rng = np.random.default_rng(0)
    if isinstance(scorer, KernelScorer):
        gamma, degree = scorer.gamma, scorer.degree
    else:
        gamma, degree = 1 / float(rows.var(0).sum()), None
    centres = _like(rows, _CENTRES, rng).round(2)
    stand_in = KernelScorer(
        gamma=gamma,
        degree=degree,
        centres=centres,
        synthetic=True,
        weights=np.empty(0),
        intercepts=np.empty(0),
    )
    near_rows = rows[rng.integers(len(rows), size=_PROBES)]
    near_rows = near_rows + rng.normal(0, _NOISE * rows.std(), near_rows.shape)
    probes = np.vstack([near_rows, _like(rows, _PROBES, rng)])
    outputs = np.vstack([scorer(part) for part in np.array_split(probes, 8)])
    ridge = Ridge(_PENALTY).fit(stand_in.kernel(probes), outputs)
    stand_in.weights = ridge.coef_.reshape(-1, _CENTRES).T
    stand_in.intercepts = np.ravel(ridge.intercept_)
    return stand_in


def _like(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from a normal distribution that knows only the rows' mean and covariance, with noise added."""
    covariance = np.cov(rows.T) + np.square(_NOISE * rows.std()) * np.eye(rows.shape[1])
    return rng.multivariate_normal(rows.mean(0), covariance, count, method="cholesky")
