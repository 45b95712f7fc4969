from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.scribbles import trial
from engine.imaging.grid import Grid
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.strokes import Stroke
from engine.segmenters.scribble import REACH_MM, Scribbler
from tests.support import phantom


@cache
def prepared():
    return prepare(phantom())


@pytest.mark.slow
def test_strokes_mend_far_more_than_they_cover_and_nothing_far_away():
    reference = prepared().reference
    spoilt = reference.data.copy()
    spoilt[:, int(np.argwhere(spoilt)[:, 1].mean()) + 8 :] = 0
    spoilt[70:85, 40:55, 90:105] = 2
    first, painted, spread, furthest_mm, _ = trial(
        Scribbler(prepared()), replace(reference, data=spoilt), reference, 5
    )
    assert spread - first > max(5 * (painted - first), 0.05)
    assert furthest_mm <= REACH_MM


@pytest.mark.slow
def test_a_mask_from_nothing():
    reference = prepared().reference
    assert trial(Scribbler(prepared()), replace(reference, data=0 * reference.data), reference, 6)[2] > 0.7


@pytest.mark.parametrize("thickness", [1, 5])
def test_a_stroke_paints_its_own_slice(thickness):
    grid = Grid((40, 40, 9), np.diag([1.0, 1, thickness, 1]))
    stroke = Stroke(2, [[10, 20, 4 * thickness], [30, 20, 4 * thickness]], [0, 0, thickness], radius_mm=2)
    x, y, z = stroke.voxels(grid)
    assert (x.min(), x.max(), y.min(), y.max(), set(z)) == (8, 32, 18, 22, {4})


@pytest.mark.slow
def test_a_stroke_outside_the_scan_changes_nothing():
    mask = Scribbler(prepared()).apply(prepared().reference, [Stroke(2, [[900, 0, 0]], [0, 0, 1])])
    assert np.array_equal(mask.data, prepared().reference.data)
