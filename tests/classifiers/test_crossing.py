from dataclasses import replace

import numpy as np
import pytest
import shap
import torch
from torch.nn import functional

from engine.classifiers import alexnet_gru
from engine.classifiers.crossing import cross_validate
from engine.classifiers.fitted import Fitted, shapley
from engine.classifiers.plans import LESION_COUNT, VOTE, Plan, Samples
from engine.classifiers.tuning import _vote_weights, simplest_within_one_deviation, tuned_pipelines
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


def test_with_shuffled_labels_every_pipeline_is_at_chance():
    """Among 500 features, selecting before the split would give an AUC near 1."""
    samples = samples_of(90, 500)
    samples = replace(samples, labels=np.random.default_rng(0).permutation(samples.labels))
    areas = [auc(samples.labels, one.chances) for one in crossed(Plan(), samples).values()]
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
        assert one.chances[watched] == pytest.approx(after[name].chances[watched])


def test_repeats_of_a_patient_are_no_help():
    once = samples_of(40, signal=0).rows(np.tile(np.arange(40), 3))
    plan = Plan(("all",), ("knn",))
    [honest], [leaky] = (
        crossed(plan, one, 5).values() for one in (once, replace(once, patients=np.arange(120).astype(str)))
    )
    assert auc(once.labels, honest.chances) < 0.7 < 0.9 < auc(once.labels, leaky.chances)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_pipeline_learns_and_its_shap_values_sum_to_its_output(classes):
    training, test = (
        samples_of(classes=classes, features=12),
        samples_of(classes=classes, features=12, seed=1),
    )
    for name, pipeline in tuned_pipelines(Plan(("lasso-mi",)), training, 0).items():
        model = Fitted(pipeline, training, 0)
        values = test.only(model.columns).values
        chances, base = model.chances(values, 0), model.chances(model._background, 0).mean(0)
        assert auc(test.labels, chances) > 0.85, name
        assert base + model.shap_values(values, test.branches).sum(1) == pytest.approx(chances), name


def test_shap_values_are_those_of_the_shap_package():
    rows, background = np.random.default_rng(0).normal(size=(2, 6, 4))

    def model(x):
        return (x[:, 0] * x[:, 1] + np.sin(x[:, 2]) * x[:, 3] + 2 * x[:, 0])[:, None]

    # With products of two at most, an order and its reverse are exact.
    assert shapley(model, rows, background, 0)[..., 0] == pytest.approx(
        shap.ExactExplainer(model, background)(rows).values.reshape(6, 4)
    )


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
    assert _vote_weights(np.where(on_first, right, unsure), np.where(on_first, unsure, right), samples) == [
        0.9,
        0.1,
    ]


def test_features_that_never_vary_in_a_fold_do_not_stop_it():
    samples = replace(samples_of(20, 2), values=np.c_[np.arange(20) == 0, np.full(20, np.nan)])
    found = crossed(
        Plan(("lasso", "pca"), ("naive-bayes", "knn", "svm-rbf")), samples, trainable=np.ones(20, bool)
    )
    assert all(np.isfinite(one.chances).all() for one in found.values())


def test_the_papers_network_takes_a_step_with_local_response_normalisation():
    settings, features = alexnet_gru.PRESETS["paper"], 30 * torch.randn(2, 9, 4, 4)
    assert torch.allclose(
        alexnet_gru._ResponseNorm()(features),
        functional.local_response_norm(features, 5, 5e-4, 0.75, 2),
        atol=1e-4,
    )
    network, scan = alexnet_gru.Network(settings, 2), torch.rand(2, 3, settings.side, settings.side)
    assert network.alexnet(scan).shape == (2, 1000)
    alexnet_gru._Task(np.arange(2)).loss(
        network, [{"slices": scan, "label": torch.tensor(1)}], np.random.default_rng(0)
    ).backward()
    assert all(one.grad.isfinite().all() and one.grad.any() for one in network.parameters())
