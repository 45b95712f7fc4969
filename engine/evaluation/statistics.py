"""Intervals, tests and ranks. A table of values is (patients, models), with none missing."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

RESAMPLES, SEED = 2000, 0
LEVEL = 0.05
MOST_FOR_EXACT_TEST = 50
LEAST_FOR_INTERVAL = 5
"""A bootstrap interval lies within the values, which for fewer covers the mean too seldom."""
_DRAWS_AT_ONCE = 2_000_000


@lru_cache(maxsize=4)
def resample_counts(count: int) -> np.ndarray:
    """(resamples, patients): how often each is drawn. The same draws serve every model and measure."""
    rng = np.random.default_rng(SEED)
    return np.array(
        [np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)], np.uint8
    )


def bootstrap_means(values: np.ndarray) -> np.ndarray:
    """(resamples, models). All models are resampled on the same patients."""
    counts = resample_counts(len(values))
    parts = np.array_split(counts, 1 + counts.size // _DRAWS_AT_ONCE)
    return np.asarray(np.concatenate([part.astype(float) @ values for part in parts]) / len(values))


def mean_intervals(values: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """(models, 2): bias-corrected and accelerated 95% intervals of the means; NaN for few patients.

    Student's quantile, times the root of n / (n - 1), stands in for the normal one (Hesterberg 2015),
    because the plain bootstrap is too narrow for a few patients. `means` are `bootstrap_means(values)`.
    """
    count = len(values)
    if count < LEAST_FOR_INTERVAL:
        return np.full((values.shape[1], 2), np.nan)
    means = bootstrap_means(values) if means is None else means
    centre = values.mean(axis=0)
    deviations = values - centre
    sides = np.where(np.isclose(means, centre, rtol=1e-12, atol=1e-12), 0, np.sign(centre - means))
    share_below = ((sides.mean(axis=0) + 1) / 2).clip(1 / RESAMPLES, 1 - 1 / RESAMPLES)
    bias = ndtri(share_below)[:, None]
    spread = np.maximum(6 * np.square(deviations).sum(axis=0) ** 1.5, 1e-300)
    acceleration = ((deviations**3).sum(axis=0) / spread)[:, None]
    quantile = stdtrit(count - 1, 1 - LEVEL / 2) * np.sqrt(count / (count - 1))
    reach = bias + np.array([-quantile, quantile])
    levels = ndtr(bias + reach / np.maximum(1 - acceleration * reach, 1e-9))
    return np.array([np.quantile(column, pair) for column, pair in zip(means.T, levels, strict=True)])


def wilcoxon(differences: np.ndarray) -> tuple[float, int]:
    """The two-sided p of the signed-rank test, and the sign that the ranks lean to.

    Zeros are dropped and ties share their mean rank. It is exact, ties included, up to 50 differences.
    """
    differences = differences[differences != 0]
    if not differences.size:
        return 1.0, 0
    _, groups, sizes = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    doubled = (2 * sizes.cumsum() - sizes + 1)[groups]  # so that mean ranks are whole
    total = int(doubled.sum())
    positive = int(doubled[differences > 0].sum())
    lesser = min(positive, total - positive)
    if len(differences) <= MOST_FOR_EXACT_TEST:
        ways = np.zeros(total + 1)  # of reaching each sum of ranks
        ways[0] = 1
        for rank in doubled:
            ways[rank:] += ways[:-rank].copy()
        tail = ways[: lesser + 1].sum() / 2.0 ** len(differences)
    else:
        tail = ndtr((lesser - total / 2) / np.sqrt(np.square(doubled, dtype=float).sum() / 4))
    return min(float(2 * tail), 1.0), int(np.sign(2 * positive - total))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.asarray(np.minimum(adjusted, 1))


def pairwise_tests(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(models, models): Holm-adjusted p over all pairs, and 1 where the row's values tend to be higher."""
    count = values.shape[1]
    p_values = np.ones((count, count))
    leanings = np.zeros((count, count), int)
    pairs = np.triu_indices(count, 1)
    for row, column in zip(*pairs, strict=True):
        # Rounded, so that equal differences tie whatever the last bits of the subtraction.
        differences = (values[:, row] - values[:, column]).round(12)
        p_values[row, column], leanings[row, column] = wilcoxon(differences)
    p_values[pairs] = holm(p_values[pairs])
    return np.minimum(p_values, p_values.T), leanings - leanings.T


def rank_shares(means: np.ndarray) -> np.ndarray:
    """(models, ranks): the share of resamples in which a model has each rank, the highest mean first."""
    means = means.round(12)
    ranks = (means[:, None, :] > means[:, :, None]).sum(axis=2)
    return np.array([np.bincount(column, minlength=means.shape[1]) for column in ranks.T]) / len(means)


def limits_of_agreement(differences: np.ndarray) -> tuple[float, float, float]:
    """Bland and Altman's: the lower limit, the mean difference, and the upper limit."""
    bias = differences.mean()
    spread = 1.96 * differences.std(ddof=1) if len(differences) > 1 else np.nan
    return float(bias - spread), float(bias), float(bias + spread)
