"""Follows docs/adding-a-model.md."""

import re
import sys

import pytest

import engine.segmenters
from engine.segmenters.registry import ARCHITECTURES, Architecture
from engine.workflows.segmentation.compute import segment
from engine.workflows.training.run import train_model
from engine.workflows.training.store import TrainingRequest
from tests.support import ROOT, dice, phantom, store_phantoms


@pytest.mark.slow
def test_one_file_and_one_line_give_a_model_that_trains_and_runs(tmp_path, monkeypatch):
    module, line = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/adding-a-model.md").read_text(), re.DOTALL
    )
    (tmp_path / "three_layers.py").write_text(module)
    monkeypatch.setattr(engine.segmenters, "__path__", [*engine.segmenters.__path__, str(tmp_path)])
    [(name, entry)] = eval(f"{{{line}}}", {"Architecture": Architecture}).items()
    monkeypatch.setitem(ARCHITECTURES, name, entry)

    store_phantoms(tmp_path)
    model = train_model(TrainingRequest(name, "phantoms", changes={"recipe.epochs": 2, "recipe.rounds": 100}))
    [result] = segment(phantom(seed=5), [model])
    assert (model.name, result.sequences) == ("three-layers-phantoms", ("t1ce", "flair"))
    assert dice(phantom(seed=5).reference, result.mask) > 0.7
    del sys.modules[entry.module]
