import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from engine.evaluation.classification import auc, calibration_line, classification_metrics, delong, paired_t
from engine.evaluation.splits import patient_folds
from engine.reporting.studies import figures as study_figures

# The example of the R package pROC: 100 times S100B, by WFNS grade, for good and then for poor outcomes.
HAEMORRHAGES = (
    (
        "4 4 4 4 5 5 6 6 7 7 7 7 8 8 8 8 9 9 9 9 10 10 10 10 11 11 13 13 14 14 14 15 16 18 19 48 50",
        "4 7 8 8 9 9 10 10 10 11 11 13 14 15 15 15 16 17 19 43",
        "5 7 33",
        "16 17 28 32 34 38 45 47",
        "24 46 47 50",
    ),
    (
        "7 8",
        "7 7 9 9 10 10 11 14 25 30 41 58",
        "13",
        "13 16 23 26 27 48 71 96",
        "3 12 22 32 33 35 44 44 49 52 56 70 71 74 77 82 86 207",
    ),
)


def drawn(seed, classes, count=60):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(count) % classes)
    probabilities = (rng.random((count, classes)) + 0.4 * np.eye(classes)[labels]).round(1) + 0.1
    return labels, probabilities / probabilities.sum(1, keepdims=True)


def test_delong_gives_the_published_result():
    rows = [
        (poor, grade, int(level))
        for poor, grades in enumerate(HAEMORRHAGES)
        for grade, levels in enumerate(grades)
        for level in levels.split()
    ]
    poor, wfns, s100b = np.transpose(rows)
    assert [auc(poor, one[:, None]) for one in (s100b, wfns)] == pytest.approx([0.7314, 0.8237], abs=5e-5)
    assert delong(poor == 1, s100b, wfns) == pytest.approx((-2.209, 0.02718), rel=2e-4)
    assert delong(poor == 1, wfns, wfns) == (0, 1)


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_metrics_are_scikit_learns(seed, classes):
    labels, probabilities = drawn(seed, classes)
    answers, average = probabilities.argmax(1), "binary" if classes == 2 else "macro"
    expected = {
        "auc": metrics.roc_auc_score(
            labels, probabilities[:, 1] if classes == 2 else probabilities, multi_class="ovr"
        ),
        "accuracy": metrics.accuracy_score(labels, answers),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, answers),
        "sensitivity": metrics.recall_score(labels, answers, average=average),
        "ppv": metrics.precision_score(labels, answers, average=average),
        "f1": metrics.f1_score(labels, answers, average=average),
        "brier": metrics.brier_score_loss(labels, probabilities, scale_by_half=False) / classes,
    }
    if classes == 2:
        expected["specificity"] = metrics.recall_score(labels, answers, pos_label=0)
        expected["npv"] = metrics.precision_score(labels, answers, pos_label=0)
    found = classification_metrics(labels, probabilities, answers)
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)
    assert all(low <= value <= high for value, low, high in (found[name] for name in expected))
    wilson = stats.binomtest(int((labels == answers).sum()), 60).proportion_ci(method="wilson")
    assert found["accuracy"][1:] == pytest.approx(wilson)


@pytest.mark.slow
def test_the_aucs_interval_covers_and_a_perfect_one_has_width():
    rng, labels = np.random.default_rng(0), np.arange(50) < 15
    covered = []
    for _ in range(200):
        probabilities = stats.norm.cdf(rng.normal(size=50) + 1.2 * labels)
        _, low, high = classification_metrics(
            1 * labels, np.c_[1 - probabilities, probabilities], 1 * (probabilities > 0.5)
        )["auc"]
        covered.append(low < stats.norm.cdf(1.2 / 2**0.5) < high)
    assert 0.92 < np.mean(covered) < 0.99
    assert classification_metrics(1 * labels, np.c_[~labels, labels] * 1.0, 1 * labels)["auc"][1] < 0.9


def test_curves_and_the_t_test():
    labels, probabilities = drawn(0, 2)
    positive, scores = labels == 1, probabilities[:, 1]
    assert np.allclose(
        study_figures.roc(positive, scores), metrics.roc_curve(labels, scores, drop_intermediate=False)[:2]
    )
    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    assert np.allclose(study_figures.precision_recall(positive, scores), (recall[-2::-1], precision[-2::-1]))
    thresholds, benefit = study_figures.net_benefit(
        np.array([True, True, False, False]), np.array([0.9, 0.1, 0.3, 0.1])
    )
    assert benefit[np.isclose(thresholds, 0.2)] == pytest.approx((1 - 0.25) / 4)
    assert paired_t(scores[:10] - 0.4) == pytest.approx(stats.ttest_1samp(scores[:10], 0.4).pvalue)


@given(st.integers(0, 1000), st.integers(2, 10))
def test_folds_keep_patients_whole_and_classes_even_in_any_order(seed, count):
    rng = np.random.default_rng(seed)
    owners = rng.integers(40, size=90)
    patients, labels, order = owners.astype(str), (owners % 4 == 0) * 1, rng.permutation(90)
    folds = patient_folds(patients.tolist(), labels, count, seed)
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients))
    for one in (0, 1):
        assert np.ptp([len(set(patients[(labels == one) & (folds == fold)])) for fold in range(count)]) <= 1
    assert (patient_folds(patients[order].tolist(), labels[order], count, seed) == folds[order]).all()


def test_the_calibration_line_is_a_logistic_regression():
    labels, probabilities = drawn(0, 2)
    log_odds = logit(probabilities[:, 1])
    (slope, low, high), (intercept, _, _) = calibration_line(labels == 1, probabilities[:, 1])
    reference = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13).fit(
        log_odds[:, None], labels
    )
    assert slope == pytest.approx(reference.coef_[0, 0], abs=1e-9)
    assert low < slope < high
    assert expit(log_odds + intercept).mean() == pytest.approx(labels.mean(), abs=1e-12)
    assert np.isnan(calibration_line(labels == 1, 0.2 + 0.6 * labels)[0][0])
