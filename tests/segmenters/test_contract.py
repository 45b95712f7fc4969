"""What every model in the registry must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load

from engine.evaluation.overlap import Overlap
from engine.imaging.preparation import prepare
from engine.learning.loop import Trainer
from engine.segmenters.loading import build_segmenter, encode_weights, load_segmenter, preset_settings
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models import find_model
from tests.support import TINY, phantom

pytestmark = pytest.mark.parametrize("name", ARCHITECTURES)


@pytest.fixture(scope="module")
def case():
    return prepare(phantom())


def trained(name, preset, changes, case):
    torch.manual_seed(0)
    segmenter = build_segmenter(name, preset_settings(name, preset, changes))
    before = encode_weights(segmenter.network)
    example = segmenter.example(case, None)
    trainer = Trainer(segmenter.network, segmenter, segmenter.recipe, 0)
    while not trainer.finished:
        trainer.run_epoch([[example]] * (1 if preset == "paper" else 20), [example])
    assert encode_weights(segmenter.network) != before
    segmenter.network.eval()
    return segmenter, trainer


def test_the_shipped_model_outlines_a_phantom_the_same_way_twice(name, case):
    segmenter = load_segmenter(find_model(name).folder)
    mask = segmenter.predict(case).mask
    assert (mask.grid, mask.data.shape, mask.data.dtype) == (case.grid, case.grid.shape, np.uint8)
    assert set(np.unique(mask.data)) == {0, 1, 2, 3}
    assert Overlap.of(case.reference.region("WT"), mask.region("WT")).dice > 0.8
    assert np.array_equal(segmenter.predict(prepare(phantom())).mask.data, mask.data)


def test_the_card_matches_the_preset_and_the_other_cards(name):
    card, other = find_model(name).card, find_model("spatial-gnn").card
    assert card.settings == preset_settings(name, "compact")
    assert (card.steps, card.training_cases) == (other.steps, other.training_cases)
    assert not set(card.training_cases) & set(card.validation_cases)


def test_it_learns_a_phantom_and_survives_saving(name, case):
    changes = {**TINY, "recipe.epochs": 4, "recipe.learning_rate": 0.02, "edges": "gaussian"}
    segmenter, _ = trained(name, "compact", changes, case)
    mask = segmenter.predict(case).mask
    assert Overlap.of(case.reference.region("WT"), mask.region("WT")).dice > 0.75
    again = build_segmenter(name, preset_settings(name, "compact", changes))
    again.network.load_state_dict(load(encode_weights(segmenter.network)))
    assert np.mean(again.predict(case).mask.data == mask.data) > 0.9995


def test_the_paper_preset_takes_a_step(name, case):
    slab = case.brain.copy()
    slab[: 2 * len(slab) // 3] = False  # the LSTM over a whole brain takes long on two cores
    _, trainer = trained(name, "paper", {"recipe.epochs": 1}, replace(case, brain=slab))
    assert np.isfinite(trainer.curve[0]["loss"])


def test_no_suspects_give_an_empty_mask(name, case):
    segmenter = load_segmenter(find_model(name).folder)
    segmenter.network.first.classify.bias.data[0] = 1e3
    assert not segmenter.predict(case).mask.data.any()
