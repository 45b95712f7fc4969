from dataclasses import replace

import numpy as np
import pytest

from engine.imaging.grid import Grid, regrid
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import LabelMap, Volume
from engine.segmenters.consensus import Vote, fuse, weights_of
from engine.segmenters.protocol import Prediction
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment
from tests.support import phantom

GRID = Grid((30, 30, 30), np.eye(4))
CASE = PreparedCase("cube", {}, np.ones(GRID.shape, bool), GRID)


def vote(start, family, dice=0.9, regions=("WT",)):
    box = (slice(start, start + 10), slice(5, 15), slice(5, 15))
    labels = np.zeros(GRID.shape, np.uint8)
    labels[box] = 2
    chances = dict.fromkeys(regions, Volume(np.ones((10, 10, 10), np.float32), GRID.cropped(box)))
    return Vote(
        Prediction(LabelMap(labels, GRID, regions), ("flair",), chances), family, dict.fromkeys(regions, dice)
    )


def test_a_family_shares_one_vote_and_half_the_error_counts_four_times():
    assert weights_of([vote(0, "a"), vote(0, "a"), vote(0, "b")], "WT") == pytest.approx([0.25, 0.25, 0.5])
    assert weights_of([vote(0, "a", 0.9), vote(0, "b", 0.8)], "WT") == pytest.approx([0.8, 0.2])


def test_uncertainty_is_one_bit_where_two_equals_disagree_and_none_elsewhere():
    doubt = fuse(CASE, [vote(5, "a"), vote(8, "b")]).overlays["uncertainty"]
    along = regrid(doubt.data, doubt.grid, GRID)[:, 10, 10]
    assert along == pytest.approx([0] * 5 + [1] * 3 + [0] * 7 + [1] * 3 + [0] * 12)


def test_a_model_has_no_say_in_a_region_that_it_does_not_give():
    fused = fuse(CASE, [vote(5, "a", 0.98), vote(5, "b", 0.5, ("WT", "TC"))])
    assert (fused.mask.regions, fused.mask.volumes_ml()) == (("WT", "TC"), pytest.approx({"WT": 1, "TC": 1}))


@pytest.mark.slow
def test_it_fuses_the_models_that_can_run():
    case = replace(phantom(), sequences={name: phantom().sequences[name] for name in ("t2", "flair")})
    *members, fused = segment(case, [find_model(name) for name in ("cascade-unet", "unet-2d", "consensus")])
    assert (fused.sequences, fused.mask.regions) == (("t2", "flair"), ("WT",))
    assert fused.seconds > max(member.seconds for member in members)
