"""A model's folder is passed on. Who its patients were stays at home."""

import json
import shutil

import pytest

from db.files import data_dir, home
from engine.errors import InputError
from engine.learning.cards import CARD_FILE, version_of
from engine.segmenters.loading import load_segmenter
from engine.workflows.cases.patients import seen_by
from engine.workflows.models.runnable import PRETRAINED, find_model, remove_trained
from engine.workflows.training.run import train_model
from engine.workflows.training.store import TrainingRequest
from tests.support import store_phantoms


def traces_of(rows, folder):
    """The cases' names and fingerprints that are in the folder's files."""
    contents = b"".join(path.read_bytes() for path in folder.iterdir())
    private = [text for row in rows for text in (row.name, row.scan_digest, *row.fingerprint.values())]
    return [text for text in private if text.encode() in contents]


def fine_tuned(model, name):
    changes = {"recipe.epochs": 1, "recipe.rounds": 1}
    return train_model(TrainingRequest(model, "phantoms", name, changes=changes, fine_tune=True))


def write_released_model(folder, training, validation):
    """A card of format 1, as the first release wrote them."""
    shutil.copytree(PRETRAINED / "unet-2d", folder)
    card = json.loads((folder / CARD_FILE).read_text())
    for added in ("training_count", "validation_count", "ancestors"):
        del card[added]
    card["settings"]["recipe"]["epochs"] = 3
    card["version"] = version_of((folder / "weights.safetensors").read_bytes(), card["settings"])
    card["training_cases"] = [training.name]
    card["validation_cases"] = [validation.name]
    card["inherited_cases"] = []
    card["fingerprints"] = [training.fingerprint, validation.fingerprint]
    card["format"] = 1
    (folder / CARD_FILE).write_text(json.dumps(card))
    return folder


@pytest.fixture
def rows(tmp_path):
    return store_phantoms(tmp_path, "train", "val", "test")


@pytest.mark.slow
def test_a_trained_model_knows_its_patients_at_home_and_nowhere_else(rows, tmp_path, monkeypatch):
    parent = fine_tuned("unet-2d", "parent")
    child = fine_tuned("parent", "child")
    assert traces_of(rows, child.trained.folder) == []
    remove_trained(parent)
    assert (seen_by(child.seen, rows).tolist(), child.overlap_unknown) == ([True, True, False], False)

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TUMORBOARD_HOME", str(tmp_path / "elsewhere"))
        shutil.copytree(child.trained.folder, data_dir("models") / "received")
        received = find_model("received")
        assert (seen_by(received.seen, rows).any(), received.overlap_unknown) == (False, True)
        assert received.seen == find_model("unet-2d").seen  # public patients are known everywhere

    remove_trained(child)
    assert not list((home() / "seen").iterdir())


def test_a_released_model_opens_and_becomes_safe_to_pass_on(rows):
    folder = write_released_model(data_dir("models") / "released", *rows[:2])
    assert traces_of(rows, folder)
    for _ in ("as it was stored", "after the move"):
        model = find_model("released")
        assert (seen_by(model.seen, rows).tolist(), model.overlap_unknown) == ([True, True, False], False)
        assert (model.cards[0].training_count, model.cards[0].validation_count) == (1, 1)
        assert traces_of(rows, folder) == []
    assert load_segmenter(folder).recipe.epochs == 3

    (home() / "seen" / f"{model.version}.json").write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        seen_by(model.seen, rows)


def test_a_released_model_outside_the_home_is_read_and_left_alone(rows, tmp_path):
    folder = write_released_model(tmp_path / "theirs", *rows[:2])
    before = (folder / CARD_FILE).read_bytes()
    model = find_model(str(folder))
    assert seen_by(model.seen, rows).tolist() == [True, True, False]
    assert "train-case" not in model.cards[0].to_json()
    assert (folder / CARD_FILE).read_bytes() == before
