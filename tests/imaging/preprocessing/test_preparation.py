from dataclasses import replace

import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.grid import Grid
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.volume import Volume
from tests.support import phantom


def changed(change, grid=None):
    case = phantom(spacing_mm=1.0)
    sequences = {name: Volume(change(scan.data), grid or case.grid) for name, scan in case.sequences.items()}
    return replace(case, sequences=sequences, reference=None)


def test_scaling_and_standardisation():
    case = prepare(phantom(spacing_mm=1.0))
    assert case.grid.orientation == "SAR"
    assert np.percentile(case.sequences["t2"][case.brain], 99) == pytest.approx(1, abs=0.01)
    channels = case.standardised(SEQUENCES, saturate=True)[:, case.brain]
    assert channels.mean(axis=1) == pytest.approx(0, abs=0.02)
    assert channels.std(axis=1) == pytest.approx(1, abs=0.02)
    assert case.standardised(["t1ce"]).max() > channels[1].max()


@pytest.mark.slow
def test_intensity_scale_and_offset_do_not_matter():
    plain, rescaled = prepare(changed(lambda data: data)), prepare(changed(lambda data: data * 0.01 - 3))
    assert np.allclose(plain.standardised(SEQUENCES), rescaled.standardised(SEQUENCES), atol=1e-3)


def test_other_voxel_sizes_come_to_one_millimetre():
    case = prepare(phantom())
    assert case.grid.spacing_mm == pytest.approx([1, 1, 1])
    assert case.reference.volumes_ml() == pytest.approx(phantom().reference.volumes_ml())


def test_a_scan_with_its_background_is_never_taken_for_a_brain():
    noise = np.random.default_rng(0).integers(1, 20, phantom(spacing_mm=1.0).grid.shape)
    with pytest.raises(InputError, match="skull"):
        prepare(changed(lambda data: data + noise))


def test_a_wrong_voxel_size_is_refused():
    grid = Grid(phantom(spacing_mm=1.0).grid.shape, np.diag([0.1, 0.1, 0.1, 1]))
    with pytest.raises(InputError, match="voxel size"):
        prepare(changed(lambda data: data, grid))


def test_a_shared_part_is_built_once_and_counted_once_in_each_time(monkeypatch):
    case, clock = prepare(phantom()), [0]
    monkeypatch.setattr("engine.imaging.preprocessing.preparation.time.perf_counter", lambda: clock[0])

    def build(key, seconds, *parts):
        def work():
            for part in parts:
                build(*part)
            clock[0] += seconds

        case.shared(key, work)

    first, second = ("first", 1, ("graph", 10)), ("second", 2, ("graph", 10))
    build(*first)
    build("both", 100, first, second)
    assert [case.seconds_to_build(key) for key in ("first", "second", "both")] == [11, 12, 113]
    assert clock == [113]
