import csv

import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine.evaluation.lesions import RULES, score_lesions
from engine.evaluation.scores import score_mask
from engine.evaluation.splits import split_patients
from engine.evaluation.surface import hd95_mm
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap
from engine.workflows.scoring import MaskPair, score_pair
from tests.support import shared


def mask(box=None, label=3, regions=("WT", "TC", "ET")):
    data = np.zeros((10, 10, 10), np.uint8)
    if box:
        data[box] = label
    return LabelMap(data, Grid(data.shape, np.diag([1, 1, 2, 1])), regions)


def test_every_value_of_the_brats_evaluator():
    folder = shared("reference/metrics")
    scored = {}
    for expected in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        case, reference, prediction, rules, region = (expected.pop(key) for key in list(expected)[:5])
        pair = MaskPair(case, *(folder / case / f"{name}.nii.gz" for name in (reference, prediction)))
        if pair not in scored:
            scored[pair] = {row["region"]: row for row in score_pair(pair, rules, None, None)[0]}
        ours = {column: scored[pair][region][column] for column in expected}
        assert ours == pytest.approx(
            {column: float(value) for column, value in expected.items()}, rel=1e-4
        ), pair
    assert len(scored) == 13


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(st.integers(0, 10**6))
def test_hd95_is_the_surface_distance_packages(seed):
    rng = np.random.default_rng(seed)
    one, other = (ndimage.gaussian_filter(rng.normal(size=(12, 14, 9)), 1) > 0.1 for _ in range(2))
    spacing = rng.uniform(0.4, 5, 3)
    distances = surface_distance.compute_surface_distances(one, other, spacing)
    assert hd95_mm(one, other, spacing) == pytest.approx(
        surface_distance.compute_robust_hausdorff(distances, 95)
    )


@pytest.mark.parametrize("axis", range(3))
def test_a_shift_of_one_thick_slice(axis):
    cube = np.pad(np.ones((6, 6, 6), bool), 2)
    assert hd95_mm(cube, np.roll(cube, 1, axis), np.roll([5.0, 1, 1], axis)) == 5


def test_counts_with_known_answers():
    scores = score_mask(mask(np.s_[:4, :5, :5]), mask(np.s_[1:7, :5, :5]))["ET"]
    del scores["hd95_mm"]
    assert scores == pytest.approx(
        {
            "dice": 0.6,
            "precision": 0.5,
            "sensitivity": 0.75,
            "specificity": 825 / 900,
            "accuracy": 0.9,
            "reference_ml": 0.2,
            "predicted_ml": 0.3,
        }
    )


def test_empty_masks():
    scores = score_mask(mask(np.s_[:4], label=2), mask())
    assert (scores["WT"]["dice"], scores["WT"]["hd95_mm"]) == (0, 374)
    assert (scores["ET"]["dice"], scores["ET"]["hd95_mm"]) == (1, 0)


def test_a_binary_reference_scores_one_region():
    assert list(score_mask(mask(np.s_[:4], 1, ("WT",)), mask(np.s_[:4]))) == ["WT"]


def test_lesions_found_missed_false_and_ignored():
    reference, prediction = np.zeros((2, 70, 5, 5), bool)
    reference[0:4] = prediction[0:4] = reference[20:24] = prediction[60, 0, 0] = True
    reference[40] = prediction[41] = True  # 25 mm3: ignored, with what touches it
    scores = score_lesions(reference, prediction, np.ones(3), RULES["glioma"])
    assert (scores.lesions_found, scores.lesions_missed, scores.lesions_false) == (1, 1, 1)
    assert (scores.lesion_dice, scores.lesion_hd95_mm) == pytest.approx((1 / 3, 2 * 374 / 3))


def test_splits_are_by_patient_and_seeded():
    patients = [str(number) for number in range(100)]
    splits = split_patients(patients, seed=1)
    assert [list(splits.values()).count(name) for name in ("train", "val", "test")] == [70, 15, 15]
    assert splits == split_patients(patients[::-1] * 2, seed=1) != split_patients(patients, seed=2)
