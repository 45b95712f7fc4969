import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.evaluation import statistics
from engine.imaging.tumour_types import tumour_type_of


@given(
    st.integers(0, 10**6),
    st.sampled_from([(20, 9, "exact"), (50, 9, "exact"), (9, 0, "auto"), (300, 1, "asymptotic")]),
)
def test_wilcoxon_is_scipys_with_ties_and_zeros_too(seed, kind):
    count, digits, method = kind
    differences = np.random.default_rng(seed).normal(0.3, 2, count).round(digits)
    p_value, leaning = statistics.wilcoxon(differences)
    assert p_value == pytest.approx(stats.wilcoxon(differences, method=method).pvalue)
    assert statistics.wilcoxon(-differences) == (pytest.approx(p_value), -leaning)


def test_holm_by_hand():
    assert statistics.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx(
        [0.04, 0.09, 0.09, 0.025, 0.9]
    )


def test_pairs_are_tested_both_ways_round_and_equal_models_do_not_differ():
    base = np.random.default_rng(0).random(10)
    p_values, leanings = statistics.pairwise_tests(np.column_stack([base, base, base + 0.1]))
    assert p_values[2].tolist() == p_values[:, 2].tolist() == pytest.approx([3 * 2 / 2**10] * 2 + [1])
    assert (p_values[0, 1], leanings[2].tolist(), leanings[0].tolist()) == (1, [1, 1, 0], [0, 0, -1])


def test_with_many_patients_the_interval_is_scipys():
    values = np.random.default_rng(0).lognormal(0, 1.2, 400)
    low, high = stats.bootstrap([values], np.mean, method="BCa", rng=1).confidence_interval
    assert statistics.mean_intervals(values[:, None])[0] == pytest.approx(
        [low, high], abs=0.05 * (high - low)
    )


@pytest.mark.parametrize(("count", "least"), [(8, 0.91), (20, 0.93), (100, 0.935)])
def test_intervals_cover_the_mean_of_skewed_scores(count, least):
    low, high = statistics.mean_intervals(np.random.default_rng(0).beta(8, 1.5, (count, 2000))).T
    assert least < np.mean((low <= 8 / 9.5) & (high >= 8 / 9.5)) < 0.965


def test_a_few_patients_have_no_interval_and_a_constant_has_no_width():
    assert np.isnan(statistics.mean_intervals(np.ones((4, 2)))).all()
    assert statistics.mean_intervals(np.full((5, 1), 374.0)).tolist() == [[374, 374]]


def test_ranks_of_a_clear_winner_and_two_close_rivals():
    rival = np.random.default_rng(0).random(40)
    shares = statistics.rank_shares(
        statistics.bootstrap_means(np.column_stack([rival, rival + 2, rival[::-1]]))
    )
    assert shares == pytest.approx(np.array([[0, 0.5, 0.5], [1, 0, 0], [0, 0.5, 0.5]]), abs=0.04)


def test_limits_of_agreement():
    assert statistics.limits_of_agreement(np.array([1.0, 3, 5])) == pytest.approx((3 - 3.92, 3, 3 + 3.92))


@pytest.mark.parametrize(
    ("text", "kind", "rules"),
    [
        ("GBM", "glioma", "glioma"),
        ("Brain Metastases", "metastasis", "metastasis"),
        (" Meningioma", "meningioma", "glioma"),
        (None, "not stated", "glioma"),
    ],
)
def test_tumour_types(text, kind, rules):
    assert (tumour_type_of(text), tumour_type_of(text).rules.name) == (kind, rules)
