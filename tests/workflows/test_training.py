from dataclasses import replace

import pytest

from engine.errors import InputError
from engine.imaging.discovery import find_cases
from engine.segmenters.loading import load_segmenter
from engine.workflows.importing import import_case
from engine.workflows.models import trained_models
from engine.workflows.training import TrainingRequest, split_cohort, train_model
from tests.support import TINY, phantom, truncate, write_case

REQUEST = TrainingRequest("spectral-spatial-gnn", "phantoms", changes={**TINY, "recipe.epochs": 3})


def add(tmp_path, name, **details):
    [found] = find_cases(write_case(tmp_path / name, phantom(spacing_mm=4.0)))
    import_case(found, "phantoms", details=details)


@pytest.fixture
def cohort(tmp_path):
    for split in ("train", "val", "test"):
        add(tmp_path, f"{split}-case", split=split)


def test_a_stopped_training_resumes_to_the_same_model(cohort):
    def stop(share, message):
        if message == "Epoch 3 of 3":
            raise KeyboardInterrupt

    whole, lines = train_model(replace(REQUEST, name="whole")), []
    with pytest.raises(KeyboardInterrupt):
        train_model(REQUEST, stop)
    assert REQUEST.model_name not in trained_models()
    resumed = train_model(REQUEST, log=lines.append)
    assert "Resuming after epoch 2." in lines
    assert resumed.card.version == whole.card.version
    assert (resumed.card.training_cases, resumed.card.validation_cases) == (["train-case"], ["val-case"])
    assert resumed.card.differs_from_paper["first.width"] == "16 (paper: 256)"
    assert len((resumed.folder / "curve.csv").read_text().splitlines()) == 4

    truncate(whole.folder / "weights.safetensors")
    with pytest.raises(InputError, match="not those that its card was written for"):
        load_segmenter(whole.folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "spatial-gnn"}, "already a model named"),
        ({"name": "../out"}, "cannot be named"),
        ({"cohort": "other"}, "Choose from: phantoms"),
        ({"preset": "big"}, "Choose from: paper, compact"),
        ({"changes": {"edges": "heavy"}}, "edges cannot be 'heavy'"),
        ({"changes": {"first.width": "0"}}, "first.width cannot be"),
        ({"changes": {"depth": 1}}, "no setting named 'depth'"),
    ],
)
def test_bad_requests(cohort, changes, message):
    with pytest.raises(InputError, match=message):
        train_model(replace(REQUEST, **changes))


def test_a_patients_scans_stay_on_one_side(tmp_path):
    for number in range(6):
        add(tmp_path, f"scan-{number}", patient=f"patient-{number // 2}")
    training, validation = ({row.patient for row in rows} for rows in split_cohort("phantoms", 0))
    assert (len(training), len(validation), training & validation) == (2, 1, set())


def test_a_patient_in_two_splits_is_refused(cohort, tmp_path):
    add(tmp_path, "again", patient="test-case", split="train")
    with pytest.raises(InputError, match="test-case is in both"):
        split_cohort("phantoms", 0)
