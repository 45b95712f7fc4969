import numpy as np
import pytest

from engine.imaging.loading.background import with_plain_background
from engine.imaging.skull import is_whole_head
from engine.imaging.volume import Volume
from tests.support import clinic_scans, phantom, read_folder, save

CASE = phantom(spacing_mm=4.0)
BRAIN = CASE.sequences["t1"].data > 0
NOISE = np.random.default_rng(0).normal(size=BRAIN.shape)


def z_scored(data):
    return np.where(BRAIN, (data - data[BRAIN].mean()) / data[BRAIN].std(), 0)


@pytest.mark.parametrize(
    "change",
    [
        z_scored,
        lambda data: data + 5 * NOISE,
        lambda data: data + np.abs(1e-3 * NOISE),
        lambda data: z_scored(data) + 1e-3 * NOISE,
    ],
)
def test_stripped_scans_are_ready_though_z_scored_or_noisy(tmp_path, change):
    for role, scan in CASE.sequences.items():
        save(tmp_path / f"{role}.nii", change(scan.data).astype(np.float32), CASE.grid.affine)
    case = read_folder(tmp_path)
    assert case.origin.steps == ()
    for role, scan in case.sequences.items():
        assert np.mean((scan.data > 0) == BRAIN) > 0.995
        assert np.corrcoef(scan.data[BRAIN], CASE.sequences[role].data[BRAIN])[0, 1] > 0.98


@pytest.mark.slow
def test_plain_brains_and_heads_stay_as_they_are():
    head = clinic_scans()["t2"][0]
    standardised = Volume((head.data - head.data.mean()) / head.data.std(), head.grid)
    for scan in (CASE.sequences["t1"], head, standardised):
        assert with_plain_background(scan) is scan


@pytest.mark.slow
def test_a_head_is_whole_though_its_air_is_bright():
    head = clinic_scans()["flair"][0]
    bright = np.percentile(head.data, 99)
    rng = np.random.default_rng(0)
    ramp = np.linspace(-1, 1, head.grid.shape[0])[:, None, None] * rng.choice([-1, 1], head.grid.shape[2])
    assert is_whole_head(Volume(np.maximum(head.data, 0.2 * bright * ramp), head.grid))
    signed = np.where(head.data > 0.1 * bright, head.data - 0.6 * bright, 0)
    assert is_whole_head(Volume(signed, head.grid))
