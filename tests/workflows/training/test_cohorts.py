"""Learning from several cohorts, whose cases lack sequences, regions or a tumour."""

from dataclasses import replace

import numpy as np
import pytest

from engine.errors import InputError
from engine.imaging.volume import LabelMap
from engine.workflows.training.fitting import Fitting
from engine.workflows.training.splits import split_cohorts
from engine.workflows.training.store import TrainingRequest
from tests import support
from tests.support import phantom, store_phantom, store_phantoms, tiny_settings


def whole_tumour_on_flair(seed, spacing_mm):
    case = phantom(seed, spacing_mm)
    mask = LabelMap((case.reference.data > 0).astype(np.uint8), case.grid)
    return replace(case, sequences={"flair": case.sequences["flair"]}, reference=mask)


def names(split):
    return [[row.name for row in rows] for rows in split]


@pytest.mark.slow
def test_the_cascade_learns_from_what_each_case_has(tmp_path, monkeypatch):
    store_phantoms(tmp_path)
    monkeypatch.setattr(support, "phantom", whole_tumour_on_flair)
    store_phantom(tmp_path, "flair-train", 2, "hospital", split="train")
    store_phantom(tmp_path, "flair-val", 3, "hospital", split="val")
    monkeypatch.setattr(support, "phantom", lambda *arguments: phantom(*arguments, lesions=()))
    store_phantom(tmp_path, "healthy", 4, "hospital", split="train")

    changes = {**tiny_settings("cascade-unet"), "recipe.epochs": 1}
    fitting = Fitting(TrainingRequest("cascade-unet", "hospital", more_cohorts=["phantoms"], changes=changes))
    assert names([fitting.training, fitting.validation]) == [
        ["flair-train", "healthy", "train-case"],
        ["flair-val", "val-case"],
    ]
    [point] = fitting.epochs(lambda *_: None)
    assert np.isfinite([point[name] for name in ("loss", "WT", "TC", "ET")]).all()
    assert list(fitting.finished_model()[0].validation_dice) == ["WT", "TC", "ET"]

    assert names(split_cohorts(["phantoms", "hospital"], 0, "cnn")) == [
        ["train-case", "healthy"],
        ["val-case"],
    ]
    with pytest.raises(InputError, match="0 cases to train on"):  # nothing there could teach the core
        split_cohorts(["hospital"], 0, "cascade-unet")


def test_a_test_patient_of_one_cohort_is_not_learnt_from_another(tmp_path):
    store_phantoms(tmp_path, "train", "val", "test")
    store_phantom(tmp_path, "same-scan-as-test", 2, "other", split="train")
    store_phantom(tmp_path, "other-val", 3, "other", split="val")
    assert names(split_cohorts(["other", "phantoms"], 0, "cnn")) == [
        ["train-case"],
        ["other-val", "val-case"],
    ]
