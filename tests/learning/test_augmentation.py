import numpy as np
import pytest
import torch

from engine.learning.augmentation import degrade_scans, random_contrast


@pytest.mark.parametrize("seed", range(5))
def test_a_change_of_contrast_keeps_quantiles_in_order(seed):
    torch.manual_seed(seed)
    quantiles = torch.randn(50, 4, 5).sort().values
    change = random_contrast(4, 4, np.random.default_rng(seed), torch.device("cpu"))
    changed = change(quantiles, 100 * torch.rand(50, 3), torch.rand(50, 4).softmax(1))
    assert (changed.diff() > 0).all()
    assert (changed - quantiles).abs().mean() > 0.05


def test_degrading_is_seeded_and_leaves_its_input_alone():
    scans = np.random.default_rng(0).standard_normal((40, 6, 6, 6), np.float32)
    before = scans.copy()
    one, other = (degrade_scans(scans, np.random.default_rng(1)) for _ in range(2))
    assert np.array_equal(one, other)
    assert np.array_equal(scans, before)
    assert not np.array_equal(one, scans)
