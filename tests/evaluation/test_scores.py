import csv
from dataclasses import astuple

import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine.evaluation.distances import nearest_mm
from engine.evaluation.lesions import dilated, match_lesions
from engine.evaluation.scores import score_mask
from engine.evaluation.splits import split_patients
from engine.evaluation.surface import score_surfaces
from engine.imaging.grid import Grid
from engine.imaging.tumour_types import RULES
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.benchmark.compute import ScoreOptions, score_files
from tests.support import shared


def scored(reference, prediction, *more, **options):
    return {
        name: one.values
        for name, one in score_mask(reference, prediction, RULES["glioma"], *more, **options).items()
    }


def mask(box=None, label=3, regions=("WT", "TC", "ET")):
    data = np.zeros((10, 10, 10), np.uint8)
    if box:
        data[box] = label
    return LabelMap(data, Grid(data.shape, np.diag([1, 1, 2, 1])), regions)


@pytest.mark.slow
def test_every_value_of_the_brats_evaluator():
    folder = shared("reference/metrics")
    done = {}
    for expected in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        case, reference, prediction, rules, region = (expected.pop(key) for key in list(expected)[:5])
        pair = tuple(folder / case / f"{name}.nii.gz" for name in (reference, prediction))
        if pair not in done:
            table = score_files(*pair, ScoreOptions(rules=RULES[rules]))
            assert not table.problems
            done[pair] = {row["region"]: row for row in table.rows}
        ours = {column: done[pair][region][column] for column in expected}
        assert ours == pytest.approx(
            {column: float(value) for column, value in expected.items()}, rel=1e-4
        ), pair
    assert len(done) == 13


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@given(st.integers(0, 10**6))
def test_surface_scores_are_the_surface_distance_packages(seed):
    rng = np.random.default_rng(seed)
    one, other = (ndimage.gaussian_filter(rng.normal(size=(12, 14, 9)), 1) > 0.1 for _ in range(2))
    spacing = rng.uniform(0.4, 5, 3)
    distances = surface_distance.compute_surface_distances(one, other, spacing)
    assert astuple(score_surfaces(one, other, spacing)) == pytest.approx(
        (
            *(surface_distance.compute_robust_hausdorff(distances, percent) for percent in (95, 100)),
            np.mean(surface_distance.compute_average_surface_distance(distances)),
            surface_distance.compute_surface_dice_at_tolerance(distances, 1),
        )
    )


@pytest.mark.parametrize("axis", range(3))
def test_a_shift_of_one_thick_slice(axis):
    cube = np.pad(np.ones((6, 6, 6), bool), 2)
    assert score_surfaces(cube, np.roll(cube, 1, axis), np.roll([5.0, 1, 1], axis)).hd95_mm == 5


def test_counts_with_known_answers():
    scores = scored(mask(np.s_[:4, :5, :5]), mask(np.s_[1:7, :5, :5]))["ET"]
    expected = {
        "iou": 3 / 7,
        "f_measure": 2 * 0.5 * 0.75 / (0.5 + 0.75),
        "volume_error_ml": 0.1,
        "dice": 0.6,
        "precision": 0.5,
        "sensitivity": 0.75,
        "specificity": 825 / 900,
        "accuracy": 0.9,
        "reference_ml": 0.2,
        "predicted_ml": 0.3,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_tissues_are_scored_where_both_masks_tell_them_apart():
    scores = scored(mask(np.s_[:4], 1), mask(np.s_[:4], 2), with_tissues=True)
    assert {name: one["dice"] for name, one in scores.items()} == {
        "WT": 1,
        "TC": 0,
        "ET": 1,
        "NCR": 0,
        "ED": 0,
    }
    assert list(scored(mask(np.s_[:4]), mask(np.s_[:4], 1, ("WT", "TC")), with_tissues=True)) == [
        "WT",
        "TC",
        "ED",
    ]


@pytest.mark.parametrize(("said", "error", "brier"), [(0.2, 0, 0.16), (0.9, 0.7, 0.65)])
def test_calibration_counts_suspected_voxels_far_from_both_masks(said, error, brier):
    truth = mask(np.s_[:2])  # a fifth of the grid
    scores = scored(truth, truth, {"WT": Volume(np.full((10, 10, 10), said, np.float32), truth.grid)})
    assert (scores["WT"]["calibration_error"], scores["WT"]["brier_score"]) == pytest.approx(
        (error, brier), abs=1e-6
    )
    assert "brier_score" not in scores["ET"]


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_dilation_is_scipys(seed, times):
    specks = np.random.default_rng(seed).random((9, 10, 11)) < 0.004
    assert np.array_equal(
        dilated(specks, times),
        ndimage.binary_dilation(specks, ndimage.generate_binary_structure(3, 2), times),
    )


@given(st.integers(0, 10**6), st.sampled_from([0.001, 0.02, 0.5]))
def test_distances_are_scipys(seed, share):
    rng = np.random.default_rng(seed)
    targets, spacing = rng.random(rng.integers(1, 16, 3)) < share, rng.uniform(0.4, 5, 3)
    targets.flat[rng.integers(targets.size)] = True
    expected = ndimage.distance_transform_edt(~targets, spacing).ravel()
    assert np.allclose(nearest_mm(np.arange(targets.size), targets, spacing), expected)


def test_empty_masks():
    scores = scored(mask(np.s_[:4], label=2), mask())
    assert (scores["WT"]["dice"], scores["WT"]["hd95_mm"]) == (0, 374)
    assert (scores["ET"]["dice"], scores["ET"]["hd95_mm"]) == (1, 0)


def test_a_binary_reference_scores_one_region():
    assert list(scored(mask(np.s_[:4], 1, ("WT",)), mask(np.s_[:4]))) == ["WT"]


def test_lesions_found_missed_false_and_ignored():
    reference, prediction = np.zeros((2, 70, 5, 5), bool)
    reference[0:4] = prediction[0:4] = reference[20:24] = prediction[60, 0, 0] = True
    reference[40] = prediction[41] = True  # 25 mm3: ignored, with what touches it
    lesions = match_lesions(reference, prediction, np.ones(3), RULES["glioma"], np.nan)
    assert list(map(astuple, lesions)) == [
        ("found", 0.1, 1, 0),
        ("missed", 0.1, 0, 374),
        ("false", 0.001, 0, 374),
    ]
    grid = Grid(reference.shape, np.eye(4))
    scores = scored(*(LabelMap(data.astype(np.uint8), grid, ("WT",)) for data in (reference, prediction)))
    lesion_wise = [value for name, value in scores["WT"].items() if name.startswith("lesion")]
    assert lesion_wise == pytest.approx([1 / 3, 2 * 374 / 3, 1, 1, 1])


def test_splits_are_by_patient_and_seeded():
    patients = [str(number) for number in range(100)]
    splits = split_patients(patients, seed=1)
    assert [list(splits.values()).count(name) for name in ("train", "val", "test")] == [70, 15, 15]
    assert splits == split_patients(patients[::-1] * 2, seed=1) != split_patients(patients, seed=2)
