from dataclasses import replace

import pytest

from engine.errors import InputError
from engine.workflows.models.runnable import runnable_models
from engine.workflows.segmentation.imported_masks import masks_by_cohort
from engine.workflows.training.folds import train_folds
from engine.workflows.training.splits import Fold, split_cohorts
from engine.workflows.training.store import TrainingRequest
from tests.support import store_phantom, store_phantoms

CHANGES = {"recipe.epochs": 1, "recipe.rounds": 1}


def test_each_patient_is_held_out_once_and_test_patients_never(tmp_path):
    for number, split in enumerate(["train", "train", "train", "val", "test"]):
        store_phantom(tmp_path, f"scan-{number}", number, patient=f"patient-{max(number, 1)}", split=split)
    held_out = []
    for number in (1, 2, 3):
        training, validation = split_cohorts(["phantoms"], 0, "cnn", Fold(number, 3))
        assert len(training) + len(validation) == 4
        held_out.append([row.name for row in validation])
    assert sorted(held_out) == [["scan-0", "scan-1"], ["scan-2"], ["scan-3"]]
    with pytest.raises(InputError, match="3 patients to learn from, too few for 4 folds"):
        split_cohorts(["phantoms"], 0, "cnn", Fold(1, 4))


@pytest.mark.slow
def test_out_of_fold_masks_are_one_model_and_finished_folds_are_kept(tmp_path):
    store_phantoms(tmp_path, "train", "val", "test")
    request = TrainingRequest("unet-2d", "phantoms", "crossed", changes=CHANGES, fine_tune=True)

    def stop(share, message):
        if "crossed-fold-1" in runnable_models():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_folds(request, 2, stop)
    with pytest.raises(InputError, match="already a model named 'crossed-fold-1'"):
        train_folds(replace(request, seed=1), 2)
    lines = []
    models = train_folds(request, 2, log=lines.append)
    assert [model.name for model in models] == ["crossed-fold-1", "crossed-fold-2"]
    assert [line for line in lines if "Training" in line] == [
        "Training crossed-fold-2 on 1 cases, validating on 1."
    ]
    assert masks_by_cohort("crossed") == {"phantoms": {False: 2}}
