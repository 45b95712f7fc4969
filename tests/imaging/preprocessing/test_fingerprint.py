from dataclasses import replace

import numpy as np
import pytest

from engine.imaging.grid import Grid
from engine.imaging.preprocessing.fingerprint import fingerprint_of, first_matches
from engine.imaging.volume import Volume
from tests.support import phantom, read_folder, shared


def changed(case, change):
    data = change(case.sequences["flair"].data)
    return replace(case, name="other", sequences={"flair": Volume(data, Grid(data.shape, case.grid.affine))})


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[::-1].transpose(2, 0, 1),  # with no change of the header
        lambda data: data * 0.01 + 7,
        lambda data: np.sqrt(data),
        lambda data: np.pad(data, ((5, 0), (0, 9), (1, 1))),
        lambda data: (data / data.max() * 255).astype(np.uint8),
    ],
)
def test_it_survives_turning_scaling_and_padding(change):
    known = [fingerprint_of(phantom(seed)) for seed in (1, 0, 2)]
    assert first_matches([fingerprint_of(changed(phantom(), change)), {}], known).tolist() == [1, -1]


@pytest.mark.slow
def test_real_patients_match_themselves_alone():
    prints = [
        fingerprint_of(read_folder(folder))
        for folder in sorted(shared("sample").iterdir())
        if folder.is_dir()
    ]
    assert first_matches(prints, prints).tolist() == list(range(7))
    assert {len(bits) for one in prints for bits in one.values()} == {128}


def test_a_scan_with_no_detail_has_none():
    assert fingerprint_of(changed(phantom(), lambda data: np.uint8(data > 0))) == {}
