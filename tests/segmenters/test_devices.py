"""`pytest -m gpu` runs those that need a CUDA device. The others stand in for one on the CPU."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch

from engine.errors import InputError
from engine.evaluation.overlap import Overlap
from engine.imaging.preprocessing.preparation import prepare
from engine.learning import devices
from engine.learning.cards import version_of
from engine.learning.loop import Trainer
from engine.segmenters import cascade_unet, patch_model
from engine.segmenters.loading import build_segmenter, load_segmenter, preset_settings
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models.runnable import PRETRAINED
from tests.support import phantom, tiny_settings

SHIPPED = [name for name in ARCHITECTURES if (PRETRAINED / name).exists()]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def agreement(one, other):
    return Overlap.of(one.mask.region("WT"), other.mask.region("WT")).dice


def trained_an_epoch(name, spoil=lambda segmenter: None):
    torch.manual_seed(0)
    segmenter = build_segmenter(name, preset_settings(name, "compact", tiny_settings(name)))
    example = segmenter.example(prepare(phantom(spacing_mm=4.0)), None)
    spoil(segmenter)
    return Trainer(segmenter.network, segmenter, segmenter.recipe, 0).run_epoch([[example]], [example])


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("name", SHIPPED)
def test_on_a_gpu_masks_agree_with_the_cpus_and_training_runs(name):
    segmenter = load_segmenter(PRETRAINED / name)
    assert next(segmenter.network.parameters()).is_cuda
    on_gpu = segmenter.predict(prepare(phantom()))
    segmenter.network.cpu()
    assert agreement(on_gpu, segmenter.predict(prepare(phantom()))) >= 0.99
    assert np.isfinite(trained_an_epoch(name)["loss"])


@pytest.mark.parametrize("name", ["cascade-unet", "vsa-gcnn", "unet-2d", "dense-attention-unet"])
@pytest.mark.slow
def test_mixed_precision_keeps_the_mask_and_trains(name, monkeypatch):
    segmenter = load_segmenter(PRETRAINED / name)
    exact = segmenter.predict(prepare(phantom()))
    for module in (cascade_unet, patch_model):
        monkeypatch.setattr(module, "mixed_precision", lambda *_: torch.autocast("cpu", torch.bfloat16))
    assert agreement(exact, segmenter.predict(prepare(phantom()))) >= 0.99
    assert np.isfinite(trained_an_epoch(name)["loss"])


def run_out_above(count):
    def check(network, inputs):
        if len(inputs[0]) > count:
            raise torch.OutOfMemoryError

    return lambda segmenter: segmenter.network.register_forward_pre_hook(check)


@pytest.mark.slow
def test_out_of_memory_retries_with_fewer_slices_or_patients():
    segmenter = load_segmenter(PRETRAINED / "unet-2d")
    exact = segmenter.predict(prepare(phantom()))
    run_out_above(3)(segmenter)
    assert agreement(exact, segmenter.predict(prepare(phantom()))) > 0.999
    assert np.isfinite(trained_an_epoch("unet-2d", run_out_above(1))["loss"])


def test_what_still_does_not_fit_is_done_on_the_cpu():
    attempts = []

    def work():
        attempts.append(1)
        if len(attempts) == 1:
            raise torch.OutOfMemoryError
        return "mask"

    assert devices.on_cpu_if_need_be(torch.nn.Linear(1, 1), work) == "mask"


@pytest.mark.parametrize("spoilt", ["weights", "architecture"])
def test_a_model_folder_cannot_run_code(tmp_path, spoilt):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    folder = shutil.copytree(PRETRAINED / "cnn", tmp_path / "theirs")
    card = json.loads((folder / "card.json").read_text())
    if spoilt == "weights":
        (folder / "weights.safetensors").write_bytes(weights := pickle.dumps(Payload()))
        card["version"] = version_of(weights, card["settings"])
    else:
        (folder / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
        card["architecture"] = "code"
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(InputError):
        load_segmenter(folder)
    assert not (tmp_path / "ran").exists()
