from dataclasses import replace

import numpy as np
import pytest
import shap
import torch
from sklearn.decomposition import PCA
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from torch.nn import functional

from engine.classifiers import alexnet_gru
from engine.classifiers.calibration import calibrated, fit_calibration
from engine.classifiers.explaining import shap_values
from engine.classifiers.fitted import FittedEstimator, FittedPipeline
from engine.classifiers.fitting.combat import harmonised
from engine.classifiers.fitting.cross_validation import cross_validate
from engine.classifiers.fitting.estimators import KINDS, fit_estimator, new_estimator
from engine.classifiers.fitting.pipelines import distribution_of, fit_pipeline
from engine.classifiers.fitting.stand_ins import without_training_rows
from engine.classifiers.fitting.tuning import simplest_within_one_deviation, tuned_pipelines, vote_weights
from engine.classifiers.plans import LESION_COUNT, VOTE, Plan, Samples
from engine.evaluation.classification import auc
from engine.evaluation.splits import patient_folds

QUICK = Plan(("lasso",), ("logistic", "svm-rbf", "naive-bayes"))


def samples_of(count=60, features=40, classes=2, signal=2.0, seed=0):
    rng = np.random.default_rng(seed)
    labels, values = np.arange(count) % classes, rng.normal(size=(count, features))
    values[:, :classes] += signal * np.eye(classes)[labels]
    values[rng.random(values.shape) < 0.02] = np.nan
    return Samples(
        values, [f"f{at}" for at in range(features)], labels, np.arange(count).astype(str), 0 * labels
    )


def crossed(plan, samples, count=3, **options):
    return cross_validate(
        plan, samples, patient_folds(samples.patients.tolist(), samples.labels, count, 0), 0, **options
    )


@pytest.mark.slow
def test_with_shuffled_labels_every_pipeline_is_at_chance():
    """Among 500 features, selecting before the split would give an AUC near 1."""
    samples = samples_of(90, 500)
    samples = replace(samples, labels=np.random.default_rng(0).permutation(samples.labels))
    areas = [auc(samples.labels, one.probabilities) for one in crossed(Plan(), samples, count=2).values()]
    assert len(areas) == 25
    assert 0.35 < np.mean(areas) < 0.62
    assert max(areas) < 0.7


def test_a_folds_answers_do_not_depend_on_its_labels_or_on_its_other_patients():
    samples = samples_of()
    folds = patient_folds(samples.patients.tolist(), samples.labels, 3, 0)
    watched, *others = np.flatnonzero(folds == 0)
    changed = replace(
        samples, labels=np.where(folds == 0, 1 - samples.labels, samples.labels), values=samples.values.copy()
    )
    changed.values[others] *= 100
    before, after = (cross_validate(QUICK, one, folds, 0) for one in (samples, changed))
    for name, one in before.items():
        assert one.by_fold[0] == after[name].by_fold[0]
        assert one.probabilities[watched] == pytest.approx(after[name].probabilities[watched])


def test_repeats_of_a_patient_are_no_help():
    once = samples_of(40, signal=0).rows(np.tile(np.arange(40), 3))
    plan = Plan(("all",), ("knn",))
    [honest], [leaky] = (
        crossed(plan, one, 5).values() for one in (once, replace(once, patients=np.arange(120).astype(str)))
    )
    assert auc(once.labels, honest.probabilities) < 0.7 < 0.9 < auc(once.labels, leaky.probabilities)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3])
def test_every_pipeline_learns_and_its_shap_values_sum_to_its_output(classes):
    training = samples_of(classes=classes, features=12)
    test = samples_of(classes=classes, features=12, seed=1)
    for name, pipeline in tuned_pipelines(Plan(("lasso-mi",)), training, 0).items():
        model = fit_pipeline(pipeline, training, 0)
        values = test.only(model.columns).values
        probabilities = model.probabilities(values, 0)
        assert auc(test.labels, probabilities) > 0.85, name
        bases = probabilities[:12] - shap_values(model, values[:12], test.branches[:12]).sum(1)
        assert bases == pytest.approx(np.tile(bases[0], (12, 1)), abs=1e-5), name
        assert ((bases > 0) & (bases < 1)).all(), name


def test_batched_shap_values_are_those_of_one_row_at_a_time():
    training = samples_of(features=4)
    [pipeline] = tuned_pipelines(Plan(("all",), ("svm-rbf",)), training, 0).values()
    model = fit_pipeline(pipeline, training, 0)
    rows = training.values[:5]
    plain = shap.KernelExplainer(model.members[0].probabilities, model.background)
    expected = plain.shap_values(model.scaling(rows), l1_reg=False, silent=True)
    assert shap_values(model, rows, np.zeros(5, int)) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("classifier", KINDS)
def test_plain_data_answers_as_the_library_does(classifier, classes):
    training = samples_of(features=5, classes=classes)
    values = np.nan_to_num(training.values)[:55]
    labels = training.labels[:55]
    new = np.nan_to_num(samples_of(features=5, classes=classes, seed=1).values)
    for selector, setting in (("all", KINDS[classifier].grid[0]), ("pca", KINDS[classifier].grid[-1])):
        estimator = new_estimator(classifier, 0).set_params(**setting)
        if classifier == "logistic" and classes > 2:
            estimator = OneVsRestClassifier(estimator)
        library = make_pipeline(PCA(0.99) if selector == "pca" else None, estimator).fit(values, labels)
        if hasattr(library, "decision_function"):
            own, expected = (library.decision_function(rows).reshape(len(rows), -1) for rows in (values, new))
            expected = (expected - own.mean(0)) / own.std(0)
        elif classifier == "naive-bayes" and classes == 2:
            expected = np.arcsinh(np.diff(library.predict_log_proba(new)))
        else:
            expected = library.predict_proba(new)[:, 1:] if classes == 2 else library.predict_proba(new)
        stored = fit_estimator(selector, classifier, setting, values, labels, 0).model_dump_json()
        assert FittedEstimator.model_validate_json(stored)(new) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("classifier", "tolerance"), [("svm-rbf", 0.01), ("knn", 0.08)])
def test_a_stand_in_holds_no_row_and_answers_much_the_same(classifier, tolerance):
    training = samples_of(features=8)
    [pipeline] = tuned_pipelines(Plan(("all",), (classifier,)), training, 0).values()
    exact = fit_pipeline(pipeline, training, 0)
    saved = FittedPipeline.model_validate_json(
        without_training_rows(exact, training.values).model_dump_json()
    )
    assert exact.holds_training_rows
    assert not saved.holds_training_rows
    stored_rows = np.vstack([saved.members[0].estimator.scorer.centres, saved.background])
    assert np.linalg.norm(stored_rows[:, None] - exact.scaling(training.values), axis=2).min() > 0.4
    new = samples_of(features=8, seed=1).values
    assert np.abs(saved.probabilities(new, 0) - exact.probabilities(new, 0)).mean() < tolerance


def test_ranks_and_ranges_come_from_quantiles():
    distribution = distribution_of(np.c_[np.arange(101.0), np.arange(101) > 50])
    assert distribution.ranks(np.array([37.0, 0])) == pytest.approx([0.37, 0.25])
    assert np.isnan(distribution.ranks(np.array([np.nan, 1]))[0])
    assert distribution.out_of_range(np.array([109, 1.2])).tolist() == [False, True]


@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_never_turns_a_score_upside_down(classes):
    labels = np.arange(30) % classes
    backwards = -np.eye(classes)[labels][:, 1:] if classes == 2 else -np.eye(classes)[labels]
    assert auc(labels, calibrated(fit_calibration(backwards, labels), backwards)) == 0


def test_combat_removes_a_sites_shift_and_scale_and_learns_nothing_from_test_rows():
    samples = samples_of(240, 30, signal=0)
    sites = np.arange(240) // 80
    samples = replace(
        samples, values=samples.values * (1 + sites[:, None]) + 5 * sites[:, None], batches=sites
    )
    tested = (sites == 2) | (np.arange(240) % 4 == 0)
    training, test = harmonised(samples.rows(~tested), samples.rows(tested))
    by_site = [
        training.values[training.batches == 0],
        training.values[training.batches == 1],
        test.values[test.batches == 2],
    ]
    assert np.ptp([values.mean() for values in by_site]) < 0.05
    assert np.ptp([values.std() for values in by_site]) < 0.1
    alone = harmonised(samples.rows(~tested), samples.rows(np.arange(240) == 0))
    assert alone[0].values == pytest.approx(training.values)
    assert alone[1].values[0] == pytest.approx(test.values[0])


def test_the_one_deviation_rule():
    assert simplest_within_one_deviation(np.array([[0.7, 0.7], [0.86, 0.86], [0.85, 0.95]])) == 1
    assert simplest_within_one_deviation(np.array([[0.7, 0.7], [0.86, 0.86], [0.9, 0.9]])) == 2


def test_the_vote_has_two_kinds_of_member_and_the_lesion_count():
    samples = samples_of()
    samples.columns[-1] = LESION_COUNT
    first, second = tuned_pipelines(replace(QUICK, selectors=("lasso", "lasso-mi")), samples, 0)[VOTE].members
    assert first.classifier != second.classifier
    assert first.inner_auc >= second.inner_auc
    assert LESION_COUNT in first.columns


def test_each_branch_has_its_own_weights():
    samples = replace(samples_of(), branches=1 * (np.arange(60) >= 30))
    right, unsure = np.eye(2)[samples.labels], np.full((60, 2), 0.5)
    on_first = samples.branches[:, None] == 0
    assert vote_weights(np.where(on_first, right, unsure), np.where(on_first, unsure, right), samples) == [
        0.9,
        0.1,
    ]


def test_features_that_never_vary_in_a_fold_do_not_stop_it():
    samples = replace(samples_of(20, 2), values=np.c_[np.arange(20) == 0, np.full(20, np.nan)])
    found = crossed(
        Plan(("lasso", "pca"), ("naive-bayes", "knn", "svm-rbf")), samples, trainable=np.ones(20, bool)
    )
    assert all(np.isfinite(one.probabilities).all() for one in found.values())


@pytest.mark.slow
def test_the_papers_network_takes_a_step_with_local_response_normalisation():
    settings, features = alexnet_gru.PRESETS["paper"], 30 * torch.randn(2, 9, 4, 4)
    assert torch.allclose(
        alexnet_gru._ResponseNorm()(features),
        functional.local_response_norm(features, 5, 5e-4, 0.75, 2),
        atol=1e-4,
    )
    network, scan = alexnet_gru.SliceNetwork(settings, 2), torch.rand(2, 3, settings.side, settings.side)
    assert network.alexnet(scan).shape == (2, 1000)
    alexnet_gru._Task(np.arange(2)).loss(
        network, [{"slices": scan, "label": torch.tensor(1)}], np.random.default_rng(0)
    ).backward()
    assert all(one.grad.isfinite().all() and one.grad.any() for one in network.parameters())
