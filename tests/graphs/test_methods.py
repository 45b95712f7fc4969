"""What every supervoxel algorithm must do, and each against what defines it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import label
from skimage.segmentation import felzenszwalb

from engine.graphs.algorithms.felzenszwalb import components
from engine.graphs.algorithms.mean_shift import modes
from engine.graphs.algorithms.merging import merge_small, relabelled
from engine.graphs.algorithms.seeds import smoothed
from engine.graphs.methods import METHODS, Target, supervoxels
from engine.graphs.quality import reference_measures
from tests.support import phantom

each_method = pytest.mark.parametrize("method", METHODS)


def same_partition(one, other):
    return (
        len(set(zip(one.ravel(), other.ravel(), strict=True))) == len(np.unique(one)) == len(np.unique(other))
    )


@each_method
@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 4), st.floats(0.1, 1))
def test_every_voxel_of_the_mask_is_in_one_connected_supervoxel(method, seed, count, channel_count, filled):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape := rng.integers(2, 16, 3)) < filled
    mask[0, 0, 0] = True
    labels = supervoxels(
        method, rng.standard_normal((channel_count, *shape), np.float32), mask, Target(count)
    )
    assert np.array_equal(labels >= 0, mask)
    assert label(labels + 1, connectivity=1).max() == len(np.unique(labels[mask])) == labels.max() + 1


@each_method
@pytest.mark.parametrize("count", [400, 6000])
def test_the_count_is_on_target_and_the_tumour_can_be_drawn(method, count):
    case = phantom()
    scans = np.stack([scan.data for scan in case.sequences.values()]).astype(np.float32)
    brain = scans[0] > 0
    labels = supervoxels(
        method, scans / scans[:, brain].std(axis=1)[:, None, None, None], brain, Target(count)
    )
    assert labels.max() + 1 == pytest.approx(count, rel=0.2)
    assert reference_measures(labels, case.reference)["achievable_dice_wt"] > (0.9 if count > 1000 else 0.6)


@each_method
def test_a_step_across_slices_in_the_last_channel_is_followed_in_a_flat_picture(method):
    channels = np.zeros((4, 30, 30, 30), np.float32)
    channels[3, 14:] = 5
    labels = supervoxels(method, channels, np.ones((30, 30, 30), bool), Target(125))
    assert labels.max() + 1 == pytest.approx(125, rel=0.2)
    # The gradient's ridge, and the smoothing, are a voxel wide on each side.
    assert not set(labels[:13].ravel()) & set(labels[15:].ravel())


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(("scale", "least_size"), [(0.3, 1), (0.3, 12)])
def test_felzenszwalb_on_one_slice_is_scikit_images(axis, scale, least_size):
    image = smoothed(np.random.default_rng(0).standard_normal((3, 1, 30, 26), np.float32), 1)[:, 0]
    expected = felzenszwalb(image.astype(float), 255 * scale, sigma=0, min_size=least_size, channel_axis=0)
    channels = np.expand_dims(image, axis + 1)
    pieces, sizes, one, other = components(channels, np.ones(channels.shape[1:], bool), scale)
    assert expected.max() > 10
    assert same_partition(relabelled(pieces, merge_small(one, other, sizes, least_size, 0)[0]), expected)


def test_mean_shift_pulls_noise_to_its_own_side_of_an_edge():
    clean = np.zeros((1, 16, 16, 16), np.float32)
    clean[..., 8:] = 3
    noisy = clean + 0.2 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    assert (modes(noisy, np.ones((16, 16, 16), bool), 2)[:, 3] - clean.ravel()).std() < 0.06
