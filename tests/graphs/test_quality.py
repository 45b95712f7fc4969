from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.evaluation.overlap import Overlap
from engine.graphs.algorithms.seeds import lattice_cells
from engine.graphs.quality import paper_measures, reference_measures, without_outliers
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap

CUBES = lattice_cells((8, 8, 8), 4)


def reference(data):
    return LabelMap(data.astype(np.uint8), Grid(data.shape, np.eye(4)))


def test_equal_cubes():
    stripes = np.indices((8, 8, 8))[2] % 2 * 2.0  # a variance of one
    assert paper_measures(CUBES, np.stack([stripes, 0 * stripes])) == pytest.approx(
        {"homogeneity": 0.5, "moment_of_inertia": 64 * 3 * (4**2 - 1) / 12}
        | dict.fromkeys(("shape_uniformity_xy", "shape_uniformity_yz", "size_uniformity"), 0)
    )


def test_two_boxes_that_differ_along_x_alone():
    labels = np.broadcast_to(np.array([0, 0, 1, 1, 1, 1, 1, 1, -1]), (2, 2, 9))
    measures = paper_measures(labels, np.zeros((1, 2, 2, 9)))
    assert [measures[name] for name in ("shape_uniformity_xy", "shape_uniformity_yz", "size_uniformity")] == [
        0.5,
        0,
        0.5,
    ]


def test_one_noisy_supervoxel_is_an_outlier():
    assert without_outliers(np.array([1, 2, 3, 4, 7])).tolist() == [1, 2, 3, 4, 7]
    assert without_outliers(np.array([1, 2, 3, 4, 7.1])).tolist() == [1, 2, 3, 4]
    noise = np.random.default_rng(0).normal(size=(1, 8, 8, 8))
    assert paper_measures(CUBES, noise * (CUBES == 0))["homogeneity"] == 0


@given(st.integers(0, 10**6))
def test_achievable_dice_is_the_best_of_all_choices(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(CUBES.shape) < rng.random(8)[CUBES] ** 2
    best = max(Overlap.of(truth, np.array(chosen)[CUBES]).dice for chosen in product((False, True), repeat=8))
    assert reference_measures(CUBES, reference(2 * truth))["achievable_dice_wt"] == pytest.approx(best)


def test_boundary_recall_and_absent_regions():
    z = np.indices((8, 8, 8))[0]
    assert reference_measures(z // 4, reference(2 * (z < 4))) == {
        "achievable_dice_wt": 1,
        "boundary_recall": 1,
    }
    assert [reference_measures(z // 4, reference(2 * (z < top)))["boundary_recall"] for top in (3, 2)] == [
        0.5,
        0,
    ]
