import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage import exposure, morphology
from torch.nn import functional

from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import prepare
from engine.learning.losses import boundary_loss, known_voxels, morphological_gradient, region_loss
from engine.learning.muon import orthogonalised
from engine.learning.patches import Augmentation, Scene
from engine.learning.pyramid import pooled, pyramid_example, scans_of
from tests.support import phantom


@pytest.fixture(scope="module")
def case():
    return prepare(phantom())


@pytest.fixture(scope="module")
def example(case):
    return pyramid_example(case, SEQUENCES, "standardised", (1, 2))


def test_pooling_is_pytorchs():
    volumes = torch.randn(2, 7, 8, 9)
    assert torch.allclose(
        pooled(volumes, 2), functional.avg_pool3d(volumes, 2, ceil_mode=True, divisor_override=8), atol=1e-6
    )


def test_equalisation_is_scikit_images(case):
    scan = case.sequences["flair"]
    ours = scans_of(case, ["flair"], "equalised")[0].numpy()[scan != 0] / 12**0.5 + 0.5
    assert np.abs(ours - exposure.equalize_hist(scan, mask=scan != 0)[scan != 0]).mean() < 0.02


@given(st.integers(0, 1000))
@pytest.mark.slow
def test_both_levels_show_the_same_place_and_labels_follow_the_scans(example, seed):
    plain = Augmentation(on_tumour=1, strength=0, grafted=0.3)
    scene = Scene(example, example, (4, 4, 4), plain, np.random.default_rng(seed))
    centre = 2 * np.round(scene.focus_mm / 2)
    (scans, truth), (_, fine_truth) = scene.patch(2, (16,) * 3, centre), scene.patch(1, (32,) * 3, centre)
    assert (pooled(fine_truth, 2) - truth).abs().mean() < 0.03
    if (truth[2] > 0.7).any():
        assert scans[1][truth[2] > 0.7].mean() > 1


def test_the_other_side_of_a_one_sided_tumour_is_healthy(example):
    scene = Scene(example, example, (0, 0, 0), Augmentation(1, 0, 0), np.random.default_rng(0))
    (scans, truth), other = scene.patch(2, (16,) * 3), scene.other_side(2, (16,) * 3)
    assert scans[3][truth[0] > 0.9].mean() > other[3][truth[0] > 0.9].mean() + 1.5


def test_the_morphological_gradient_is_scikit_images():
    image, square = np.random.default_rng(0).random((9, 11), np.float32), np.ones((3, 3))
    expected = morphology.dilation(image, square) - morphology.erosion(image, square)
    assert np.allclose(morphological_gradient(torch.from_numpy(image)[None, None])[0, 0], expected)


def test_losses_are_zero_when_right_and_ignore_what_is_unknown():
    truth = torch.zeros(1, 2, 40, 40)
    truth[..., 10:30, 10:30] = 1
    logits = (truth - 0.5) * 100
    assert (region_loss(logits, truth, 8), boundary_loss(logits, truth)) == pytest.approx((0, 0), abs=1e-5)
    assert boundary_loss(logits.roll(5, -1), truth) > 0.4
    logits[:, 1] *= -1
    assert region_loss(logits, truth, 8, torch.tensor([1.0, 0]).view(1, 2, 1, 1)) == pytest.approx(
        0, abs=1e-5
    )


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ([True, True, True], [[1, 1, 1], [1, 1, 1], [1, 1, 1]]),
        ([True, False, False], [[1, 1, 1], [1, 0, 0], [1, 0, 0]]),
        ([False, True, False], [[0, 0, 0], [1, 1, 1], [1, 1, 0]]),
    ],
)
def test_an_unmarked_region_is_known_only_outside_a_marked_one_around_it(marked, expected):
    truth = torch.tensor([[0.0, 1, 1], [0, 0, 1], [0, 0, 0]]).view(1, 3, 1, 1, 3)
    assert known_voxels(truth, torch.tensor([marked])).view(3, 3).tolist() == expected


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_keeps_singular_vectors_and_evens_the_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-4)
    assert 0.6 < values.diag().min() <= values.diag().max() < 1.25
