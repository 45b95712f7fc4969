from dataclasses import replace

import pytest

from engine.errors import InputError
from engine.segmenters.loading import load_segmenter
from engine.workflows.cases.patients import seen_by
from engine.workflows.models.runnable import runnable_models
from engine.workflows.training.run import train_model
from engine.workflows.training.splits import split_cohorts
from engine.workflows.training.store import TrainingRequest, list_runs, sole_worker
from tests.support import store_phantom, store_phantoms, tiny_settings, truncate


def request_for(name, **changes):
    return TrainingRequest(name, "phantoms", changes={**tiny_settings(name), "recipe.epochs": 3, **changes})


REQUEST = request_for("spectral-spatial-gnn")


@pytest.fixture
def cohort(tmp_path):
    return store_phantoms(tmp_path, "train", "val", "test")


@pytest.mark.parametrize("name", ["spectral-spatial-gnn", "cascade-unet"])
@pytest.mark.slow
def test_a_stopped_training_resumes_to_the_same_model(cohort, name):
    def stop(share, message):
        if message == "Epoch 3 of 3":
            raise KeyboardInterrupt

    request = request_for(name)
    whole, lines = train_model(replace(request, name="whole")), []
    with pytest.raises(KeyboardInterrupt):
        train_model(request, stop)
    assert request.model_name not in runnable_models()
    with pytest.raises(InputError, match="stopped part-way, with other settings"):
        train_model(replace(request, seed=1))
    resumed = train_model(list_runs("training")[request.model_name].request, log=lines.append)
    assert "Resuming after epoch 2." in lines
    assert (resumed.version, list_runs("training")) == (whole.version, {})
    [card] = resumed.cards
    assert (card.training_count, card.validation_count) == (1, 1)
    assert seen_by(resumed.seen, cohort).tolist() == [True, True, False]
    assert card.differs_from_paper["recipe.epochs"].startswith("3 (paper: ")
    assert len((resumed.trained.folder / "curve.csv").read_text().splitlines()) == 4

    truncate(whole.trained.folder / "weights.safetensors")
    with pytest.raises(InputError, match="not those that its card was written for"):
        load_segmenter(whole.trained.folder)


@pytest.mark.slow
def test_fine_tuning_starts_from_the_weights_and_remembers_their_patients(cohort):
    request = TrainingRequest("unet-2d", "phantoms", changes={"recipe.epochs": 1}, fine_tune=True)
    model = train_model(request)
    shipped = runnable_models()["unet-2d"]
    [card], [parent] = model.cards, shipped.cards
    assert card.validation_dice["WT"] > 0.7  # after seven steps
    assert card.fine_tuned_from == f"unet-2d {parent.version}"
    assert model.seen[:1] == shipped.seen
    assert seen_by(model.seen, cohort).tolist() == [True, True, False]
    assert card.settings["recipe"]["learning_rate"] < parent.settings["recipe"]["learning_rate"]
    with pytest.raises(InputError, match="a network of another shape"):
        train_model(replace(request, name="narrow", changes={"widths": [8] * 5}))


@pytest.mark.slow
def test_a_training_that_diverges_says_so_and_leaves_nothing(cohort):
    with pytest.raises(InputError, match="diverged"):
        train_model(request_for("cnn", **{"recipe.weight_decay": 1e38}))
    assert list_runs("training") == {}


def test_one_model_is_trained_by_one_process(cohort):
    with sole_worker("training", REQUEST.model_name), pytest.raises(InputError, match="worked on already"):
        train_model(REQUEST)


def test_bad_requests(cohort):
    for changes, message in [
        ({"name": "spatial-gnn"}, "already a model named"),
        ({"name": "../out"}, "cannot be named"),
        ({"cohort": "other"}, "Choose from: phantoms"),
        ({"model": "consensus", "fine_tune": True}, "no weights of its own"),
        ({"preset": "big"}, "Choose from: paper, compact"),
        ({"changes": {"edges": "heavy"}}, "edges cannot be 'heavy'"),
        ({"changes": {"first.width": "0"}}, "first.width cannot be"),
        ({"changes": {"depth": 1}}, "no setting named 'depth'"),
    ]:
        with pytest.raises(InputError, match=message):
            train_model(replace(REQUEST, **changes))


def test_a_patients_scans_stay_on_one_side(tmp_path):
    for number in range(6):
        store_phantom(tmp_path, f"scan-{number}", number, patient=f"patient-{number // 2}")
    training, validation = ({row.patient for row in rows} for rows in split_cohorts(["phantoms"], 0, "cnn"))
    assert (len(training), len(validation), training & validation) == (2, 1, set())


def test_a_patient_in_two_splits_is_refused(cohort, tmp_path):
    store_phantom(tmp_path, "again", patient="test-case", split="train")
    with pytest.raises(InputError, match="test-case is in both"):
        split_cohorts(["phantoms"], 0, "cnn")


@pytest.mark.slow
def test_a_graph_network_trains_on_another_algorithms_supervoxels(cohort):
    changes = {
        "supervoxels.method": "region-growing",
        "supervoxels.count": 5000,
        "views": 1,
        "recipe.epochs": 1,
    }
    [card] = train_model(request_for("spatial-gnn", **changes)).cards
    assert card.differs_from_paper["supervoxels.method"] == "region-growing (paper: vccs)"
    assert list(card.validation_dice) == ["WT", "TC", "ET"]
