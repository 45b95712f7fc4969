"""What every model must do: those in the registry, and their consensus."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load

from engine.imaging.grid import bounding_box, regrid
from engine.imaging.preprocessing.preparation import PreparedCase, prepare
from engine.learning.cards import WEIGHTS_FILE, flattened
from engine.learning.loop import Trainer
from engine.segmenters.loading import (
    build_segmenter,
    changed_settings,
    encode_weights,
    family_of,
    preset_settings,
)
from engine.segmenters.registry import ARCHITECTURES, CONSENSUS, DEFAULT_MODEL
from engine.workflows.models.runnable import PRETRAINED, find_model
from engine.workflows.segmentation.compute import segment
from tests.support import THREE_LESIONS, dice, phantom, tiny_settings

SHIPPED = [name for name in ARCHITECTURES if (PRETRAINED / name).exists()]
WITH_PAPER = [name for name in ARCHITECTURES if "paper" in family_of(name).presets(name)]


@pytest.mark.parametrize("name", [*SHIPPED, CONSENSUS])
@pytest.mark.slow
def test_a_shipped_model_outlines_a_phantom_the_same_way_twice(name):
    model, case = find_model(name), phantom()
    case = replace(case, sequences={sequence: case.sequences[sequence] for sequence in model.sequences})
    [result], [again] = segment(case, [model]), segment(case, [model])
    mask, regions = result.mask, ARCHITECTURES.get(name, ARCHITECTURES[DEFAULT_MODEL]).regions
    assert (mask.grid, mask.data.shape, mask.data.dtype) == (case.grid, case.grid.shape, np.uint8)
    assert (mask.regions, result.sequences) == (regions, model.sequences)
    assert set(np.unique(mask.data)) == ({0, 1, 2, 3} if "ET" in regions else {0, 2})
    assert dice(case.reference, mask) > 0.8
    assert np.array_equal(again.mask.data, mask.data)

    assert all(0 <= one.data.min() <= one.data.max() <= 1 for one in result.maps.values())
    for region in regions:
        likely = regrid(result.maps[region].data, result.maps[region].grid, case.grid, smooth=True) > 0.45
        assert (likely & mask.region(region)).sum() / (likely | mask.region(region)).sum() > 0.8


@pytest.mark.parametrize("name", SHIPPED)
def test_the_card_matches_the_preset_and_the_papers_models_had_one_budget(name):
    [card], [other] = find_model(name).cards, find_model("spatial-gnn").cards
    assert changed_settings(name, card.settings, {}) == preset_settings(name, "compact")
    [patients] = find_model(name).seen
    assert [patients] == find_model("spatial-gnn").seen
    assert card.steps == other.steps or name == DEFAULT_MODEL
    assert len(patients.seen_cases) == card.training_count + card.validation_count


def test_the_shipped_weights_are_small_and_in_half_precision():
    files = [(PRETRAINED / name / WEIGHTS_FILE).read_bytes() for name in SHIPPED]
    assert max(map(len, files)) <= 8e6
    assert sum(map(len, files)) <= 45e6
    assert {value.dtype for file in files for value in load(file).values() if value.is_floating_point()} == {
        torch.half
    }


@pytest.fixture(scope="module")
def phantoms():
    """Two to learn from, and one that is not seen."""
    cases = (phantom(), phantom(seed=1, lesions=THREE_LESIONS), phantom(seed=2))
    return [slices_near_tumour(prepare(case)) for case in cases]


def slices_near_tumour(case):
    box = (bounding_box(case.reference.data, 6)[0], *(slice(0, size) for size in case.brain.shape[1:]))
    grid = case.grid.cropped(box)
    scans = {name: scan[box] for name, scan in case.sequences.items()}
    return PreparedCase(case.name, scans, case.brain[box], grid, case.reference.on(grid))


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.slow
def test_it_learns_from_phantoms_and_survives_saving(name, phantoms):
    torch.manual_seed(0)
    settings = preset_settings(
        name, "compact", {**tiny_settings(name), "recipe.epochs": 1, "recipe.rounds": 40}
    )
    segmenter, again = build_segmenter(name, settings), build_segmenter(name, settings)
    *training, unseen = [segmenter.example(case, None) for case in phantoms]
    trainer = Trainer(segmenter.network, segmenter, segmenter.recipe, 0)
    point = trainer.run_epoch([[example] for example in training], [unseen])
    segmenter.network.load_state_dict(trainer.best.state_dict())
    segmenter.network.eval()
    mask = segmenter.predict(phantoms[-1]).mask
    assert dice(phantoms[-1].reference, mask) > 0.7
    assert point["WT"] == pytest.approx(dice(phantoms[-1].reference, mask), abs=0.05)
    assert mask.regions == ARCHITECTURES[name].regions
    again.network.load_state_dict(load(encode_weights(segmenter.network)))
    assert np.mean(again.predict(phantoms[-1]).mask.data == mask.data) > 0.9995


@pytest.mark.parametrize("name", WITH_PAPER)
@pytest.mark.slow
def test_the_paper_preset_takes_a_step(name, phantoms):
    slab = phantoms[0].brain.copy()
    slab[: 7 * len(slab) // 8] = False  # the LSTM over a whole brain takes long on two cores
    small = {"recipe.rounds": 1, "recipe.batch": 1, "finder.patch": 64, "refiner.patch": 64}
    paper = flattened(preset_settings(name, "paper"))
    changes = {key: value for key, value in small.items() if key in paper}
    if "patch" in paper:
        changes["patch"] = [min(side, 32) for side in paper["patch"]]
    torch.manual_seed(0)
    segmenter = build_segmenter(name, preset_settings(name, "paper", changes))
    before, example = (
        encode_weights(segmenter.network),
        segmenter.example(replace(phantoms[0], brain=slab), None),
    )
    unvalidated = SimpleNamespace(loss=segmenter.loss, validate=lambda *_: {"WT": 0})
    point = Trainer(segmenter.network, unvalidated, segmenter.recipe, 0).run_epoch([[example]], [example])
    assert np.isfinite(point["loss"])
    assert encode_weights(segmenter.network) != before
