"""Trains or fine-tunes a model on cohorts, in a way that can be stopped and resumed."""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load, save

from db.files import data_dir, remove_folder, whole_folder, write_whole
from engine.errors import InputError
from engine.learning.cards import write_model
from engine.learning.loop import DivergedError, Trainer
from engine.workflows.models.runnable import Model, find_model
from engine.workflows.models.seen import remember_patients
from engine.workflows.progress import Log, Progress, silent, unlogged
from engine.workflows.training.fitting import Fitting
from engine.workflows.training.store import (
    Run,
    TrainingRequest,
    check_request,
    discard_run,
    list_runs,
    sole_worker,
)


def train_model(request: TrainingRequest, progress: Progress = silent, log: Log = unlogged) -> Model:
    name = request.model_name
    stopped = list_runs("training").get(name)
    if stopped and len(stopped.done) == stopped.total and (data_dir("models") / name).exists():
        discard_run(stopped)  # it was killed between saving its model and clearing up
        return find_model(name)

    check_request("training", request)
    with sole_worker("training", name):
        fitting = Fitting(request)
        log(f"Training {name} on {len(fitting.training)} cases, validating on {len(fitting.validation)}.")
        try:
            _run_epochs(fitting, progress, log)
        except DivergedError as error:
            remove_folder(data_dir("training") / name)
            raise InputError(f"The training of {name} diverged. Lower recipe.learning_rate.") from error
        except torch.OutOfMemoryError as error:
            raise InputError(
                f"The GPU has no room to train {name} on even one patient. Free it, or use a smaller patch."
            ) from error
        _save_model(fitting)
        remove_folder(data_dir("training") / name)
    return find_model(name)


def _run_epochs(fitting: Fitting, progress: Progress, log: Log) -> None:
    trainer = fitting.trainer
    run = Run("training", fitting.request, trainer.recipe.epochs, done=trainer.curve)
    checkpoint = run.folder / f"{fitting.identity()}.safetensors"
    if checkpoint.exists():
        _restore(trainer, checkpoint)
        log(f"Resuming after epoch {len(trainer.curve)}.")
    elif any(run.folder.glob("*.safetensors")):
        raise InputError(
            f"'{run.name}' was stopped part-way, with other settings or cases than these. "
            "Choose another name, or discard that run on the Models page."
        )
    run.save()
    for point in fitting.epochs(progress):
        write_whole(checkpoint, save(trainer.state(), {"curve": json.dumps(trainer.curve)}))
        run.save()
        log(
            f"Epoch {point['epoch']} of {run.total}: "
            f"loss {point['loss']:.3f}, validation {point['validation']:.3f}"
        )


def _restore(trainer: Trainer, checkpoint: Path) -> None:
    with safe_open(checkpoint, "pt") as file:
        curve = json.loads(file.metadata()["curve"])
    trainer.restore(load(checkpoint.read_bytes()), curve)


def _save_model(fitting: Fitting) -> None:
    card, weights = fitting.finished_model()
    # The records come first, so that the model is never there without them.
    remember_patients(card.version, fitting.patients())
    if fitting.parent and fitting.parent.listed_patients:
        remember_patients(fitting.parent.card.version, fitting.parent.listed_patients)
    with whole_folder(data_dir("models") / fitting.request.model_name) as folder:
        write_model(folder, card, weights, fitting.trainer.curve)
