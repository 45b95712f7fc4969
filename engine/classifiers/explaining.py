"""SHAP values in probability, by the `shap` package.

Its linear, tree and kernel explainers compile nothing. Its permutation and exact ones would, at every start.
"""

from itertools import pairwise

import numpy as np
import shap

from engine.classifiers.calibration import calibrated
from engine.classifiers.fitted import FittedPipeline, FittedVoter
from engine.classifiers.scorers import LinearScorer, TreeScorer

_COALITIONS_A_FEATURE = 4
_LEAST_COALITIONS = 62  # all there are, up to six features
_ROWS_AT_ONCE = 4000


def shap_values(model: FittedPipeline, values: np.ndarray, branches: np.ndarray) -> np.ndarray:
    """(rows, columns, classes). A row's sum is its probabilities less those of an average patient."""
    z_scores = model.scaling(values)
    by_member = []
    for member in model.members:
        own = _of_member(member, z_scores[:, member.places], model.background[:, member.places])
        effects = np.zeros((*values.shape, own.shape[2]))
        effects[:, member.places] = own
        by_member.append(effects)
    weights = np.take(model.weights, branches)[:, None, None]
    return np.asarray(weights * by_member[0] + (1 - weights) * by_member[-1])


def _of_member(member: FittedVoter, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    if len(member.calibration) > 2:
        return _by_kernel(member, rows, background, slice(None))
    scorer = member.estimator.scorer
    if isinstance(scorer, LinearScorer | TreeScorer) and not member.estimator.projection:
        positive = _in_probability(member, rows, _of_output(scorer, rows, background))
    else:
        positive = _by_kernel(member, rows, background, slice(1, 2))[..., 0]
    return np.dstack([-positive, positive])


def _of_output(scorer: LinearScorer | TreeScorer, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, features): the exact SHAP values of the scorer's one output."""
    if isinstance(scorer, LinearScorer):
        explainer = shap.LinearExplainer((scorer.weights[:, 0], scorer.intercepts[0]), background)
        return np.asarray(explainer.shap_values(rows))
    trees = [_tree(scorer, start, end) for start, end in pairwise([*scorer.roots, len(scorer.left)])]
    model = {"trees": trees, "input_dtype": np.float32, "internal_dtype": np.float64}
    explainer = shap.TreeExplainer(
        model, background.astype(np.float32), feature_perturbation="interventional"
    )
    return np.asarray(explainer.shap_values(rows, check_additivity=False))


def _tree(scorer: TreeScorer, start: int, end: int) -> dict[str, np.ndarray]:
    is_leaf = scorer.left[start:end] == np.arange(start, end)
    left = np.where(is_leaf, -1, scorer.left[start:end] - start)
    return {
        "children_left": left,
        "children_right": np.where(is_leaf, -1, scorer.right[start:end] - start),
        "children_default": left,
        "features": np.where(is_leaf, -1, scorer.features[start:end]),
        "thresholds": scorer.thresholds[start:end].astype(float),
        "values": scorer.values[start:end].astype(float),
        "node_sample_weight": np.ones(end - start),
    }


def _in_probability(member: FittedVoter, rows: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Shares out the change of probability in proportion to the change of output: DeepSHAP's rescale rule."""
    change = effects.sum(1, keepdims=True)
    step = np.where(np.abs(change) > 1e-9, change, 1e-9)  # effects may cancel, and the slope still exists
    base_outputs = member.estimator.scorer(rows) - step
    base = calibrated(member.calibration, member.estimator.scores_of_outputs(base_outputs))
    slope = (member.probabilities(rows) - base)[:, 1:] / step
    return np.asarray(effects * slope)


def _by_kernel(member: FittedVoter, rows: np.ndarray, background: np.ndarray, classes: slice) -> np.ndarray:
    """Kernel SHAP for all rows in one call.

    The explainer's input says which features are the row's own, and its outputs are every row's
    probabilities. So coalitions are drawn once, and the model is called in large batches.
    """
    count = rows.shape[1]

    def mean_probabilities(coalitions: np.ndarray) -> np.ndarray:
        coalitions_at_once = max(_ROWS_AT_ONCE // (len(rows) * len(background)), 1)
        parts = []
        for start in range(0, len(coalitions), coalitions_at_once):
            is_own = coalitions[start : start + coalitions_at_once, None, None] == 1
            mixed = np.where(is_own, rows[:, None], background)  # (coalitions, rows, background, features)
            probabilities = member.probabilities(mixed.reshape(-1, count))[:, classes]
            parts.append(probabilities.reshape(*mixed.shape[:3], -1).mean(2).reshape(len(mixed), -1))
        return np.concatenate(parts)

    explainer = shap.KernelExplainer(mean_probabilities, np.zeros((1, count)))
    callers_state = np.random.get_state()
    np.random.seed(0)  # the explainer draws from NumPy's global generator
    try:
        coalitions = _LEAST_COALITIONS + _COALITIONS_A_FEATURE * count
        effects = explainer.shap_values(np.ones(count), nsamples=coalitions, l1_reg=False)
    finally:
        np.random.set_state(callers_state)
    return np.asarray(effects.reshape(count, len(rows), -1).swapaxes(0, 1))
