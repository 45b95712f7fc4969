import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

from engine.graphs.algorithms.connectivity import make_connected
from engine.graphs.algorithms.vccs import vccs
from engine.graphs.methods import seed_spacing_mm
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import prepare
from tests.support import phantom


@given(st.integers(0, 10**6), st.floats(2.5, 30), st.floats(0.05, 1), st.integers(1, 4), st.floats(0.1, 1))
def test_every_voxel_of_the_mask_is_in_one_connected_supervoxel(seed, spacing, alpha, channel_count, filled):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 18, 3)
    mask = rng.random(shape) < filled
    channels = rng.standard_normal((channel_count, *shape), np.float32)
    labels = vccs(channels, mask, spacing, alpha=alpha, offset=tuple(rng.uniform(0, 40, 3)))
    assert np.array_equal(labels >= 0, mask)
    assert label(labels + 1, connectivity=1).max() == len(np.unique(labels[mask])) == labels.max() + 1


def test_it_is_k_means_by_the_papers_distance():
    """With two cells an axis, every seed is a candidate for every voxel."""
    positions = np.indices((12, 12, 12)).reshape(3, -1).T
    values = np.column_stack([np.sin(positions @ [0.2, 0.11, 0.05]), np.cos(positions @ [0.03, 0.17, 0.1])])
    points, alpha = np.hstack([positions / 6, values]), 0.8
    expected = (positions // 6) @ [4, 2, 1]
    for _ in range(3):
        seeds = np.array([points[expected == seed].mean(axis=0) for seed in range(8)])
        expected = ((points[:, None] - seeds) ** 2 @ ([alpha] * 3 + [1 - alpha] * 2)).argmin(axis=1)
    channels = values.T.reshape(2, 12, 12, 12).astype(np.float32)
    labels = vccs(channels, np.ones((12, 12, 12), bool), 6, alpha=alpha, iterations=3)
    assert len(set(zip(labels.ravel(), expected, strict=True))) == 8


def test_a_brain_gets_its_share_of_k_whatever_the_threads():
    case = prepare(phantom())
    channels = case.standardised(SEQUENCES)
    labels = vccs(channels, case.brain, seed_spacing_mm(30_000))
    assert labels.max() + 1 == pytest.approx(30_000 * case.brain.sum() / (240 * 240 * 155), rel=0.1)
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    alone = vccs(channels, case.brain, seed_spacing_mm(30_000))
    numba.set_num_threads(threads)
    assert np.array_equal(labels, alone)


def test_a_stray_joins_the_neighbour_most_like_it():
    labels = np.int32([0, 0, 0, 1, 1, 0, 2, 2, -1, 0]).reshape(1, 1, -1)
    values = np.float32([0, 0, 0, 5, 5, 8, 9, 9, 0, 0]).reshape(1, 1, 1, -1)
    assert make_connected(labels, values).ravel().tolist() == [0, 0, 0, 1, 1, 2, 2, 2, -1, 3]
