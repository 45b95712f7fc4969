"""What is particular to each paper's network."""

import numpy as np
import pytest
import torch
from torch import nn

from engine.evaluation.scores import score_mask
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.tumour_types import RULES
from engine.learning.loop import Trainer
from engine.segmenters.loading import build_segmenter, load_segmenter, preset_settings
from engine.segmenters.vsa_gcnn import attend_within_patches
from engine.workflows.models.runnable import find_model
from tests.support import THREE_LESIONS, phantom, tiny_settings


def built(name, preset="compact", **changes):
    torch.manual_seed(0)
    return build_segmenter(name, preset_settings(name, preset, changes))


@pytest.mark.parametrize("preset", ["paper", "compact"])
def test_the_u_net_has_23_convolutions(preset):
    layers = built("unet-2d", preset).network.modules()
    assert sum(isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear) for layer in layers) == 23


def test_each_baseline_is_the_next_without_one_part():
    names = [set(built(name).network.state_dict()) for name in ("resnet", "gcnn", "vsa-gcnn")]
    assert names[0] < names[1] < names[2]
    assert all(name.startswith("graph.") for name in names[1] - names[0])
    assert all(".attention." in name for name in names[2] - names[1])


def test_attention_is_equations_5_and_6_within_each_patch():
    queries, keys, values = torch.randn(3, 2, 4, 4, 6, generator=torch.Generator().manual_seed(0))
    query, key, value = (part[1, :, 2:4, 4:6].flatten(1).T for part in (queries, keys, values))
    relevance = (query @ key.T / 2).exp()
    expected = relevance / relevance.sum(1, keepdim=True) @ value + value
    found = attend_within_patches(queries, keys, values, 2)[1, :, 2:4, 4:6].flatten(1).T
    assert torch.allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("graph", ["spectral", "spatial"])
def test_both_graph_convolutions_learn_and_no_slice_depends_on_another(graph):
    network, slices = built("vsa-gcnn", graph=graph).network, torch.randn(3, 4, 30, 27)
    outputs = network(slices)
    assert outputs.shape == (3, 4, 30, 27)
    assert torch.allclose(network(slices[1:2]), outputs[1:2], atol=1e-4)
    outputs.sum().backward()
    assert all(weight.grad.any() for weight in network.graph.parameters())


@pytest.mark.parametrize("shape", [(5, 30, 30), (37, 61, 100)])
def test_slabs_cover_every_voxel_once_in_all(shape):
    scans = torch.randn(2, *shape)
    assert torch.allclose(built("dense-attention-unet").sweep(lambda slabs: slabs, scans), scans, atol=1e-5)


@pytest.mark.slow
def test_the_metastasis_model_learns_to_find_small_separate_lesions():
    name, small = "dense-attention-unet-metastasis", tuple((centre, 0.4) for centre, _ in THREE_LESIONS)
    elsewhere = tuple(((-x, y, z), size) for (x, y, z), size in small)
    segmenter = built(name, **{**tiny_settings(name), "recipe.epochs": 1, "recipe.rounds": 200})
    example = segmenter.example(prepare(phantom(lesions=small)), None)
    Trainer(segmenter.network, segmenter, segmenter.recipe, 0).run_epoch([[example]], [example])
    segmenter.network.eval()
    unseen = prepare(phantom(seed=1, lesions=elsewhere))
    mask = segmenter.predict(unseen).mask
    assert (mask.regions, set(np.unique(mask.data))) == (("WT", "TC"), {0, 1, 2})
    assert score_mask(unseen.reference, mask, RULES["metastasis"])["TC"].values["lesions_found"] == 3


@pytest.mark.parametrize(
    ("name", "shape"), [("resnet", (2, 4, 20, 30)), ("dense-attention-unet", (2, 2, 9, 16, 20))]
)
def test_folding_batch_normalisation_changes_nothing(name, shape):
    network, inputs = load_segmenter(find_model(name).trained.folder).network, torch.randn(shape)
    unfolded = network(inputs)
    with torch.no_grad():
        assert torch.allclose(network(inputs), unfolded, atol=1e-3)
