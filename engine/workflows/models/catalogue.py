"""Every model that the user can pick: those that run, and those that are imported masks."""

from typing import Any

from db import predictions
from db.files import data_dir, remove_folder
from engine.errors import InputError, unknown_name
from engine.reporting.palette import model_colour
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models.runnable import (
    Model,
    how_to_train,
    is_shipped,
    require_safe_name,
    runnable_models,
)


def all_models() -> dict[str, Model]:
    models = runnable_models()
    for name in predictions.imported_names():
        models.setdefault(
            name, Model(name, predictions.IMPORTED, "Masks from another tool, a reader or a correction")
        )
    return models


def model_named(name: str) -> Model:
    models = all_models()
    if name in ARCHITECTURES and name not in models:
        raise InputError(f"{name} is untrained. {how_to_train(name)}")
    if name not in models:
        raise unknown_name("model", name, models)
    return models[name]


def model_colours() -> dict[str, str]:
    return {name: model_colour(position) for position, name in enumerate(all_models())}


def require_free_name(name: str, *, may_be_imported: bool = False) -> None:
    require_safe_name(name)
    taken = {*ARCHITECTURES, *runnable_models(), *([] if may_be_imported else predictions.imported_names())}
    # Some file systems do not tell letter cases apart.
    if name.casefold() in map(str.casefold, taken) or (data_dir("models") / name).exists():
        raise InputError(f"There is already a model named '{name}'. Choose another name.")


def delete_model(name: str) -> None:
    """With its masks and scores."""
    model = model_named(name)
    if is_shipped(name):
        raise InputError(f"{name} is part of Tumorboard, and cannot be deleted.")
    predictions.remove_model(name)
    if model.trained:
        remove_folder(model.trained.folder)


def describe_models() -> list[dict[str, Any]]:
    """`trained` is true for a model that can run now."""
    models, rows = all_models(), []
    for name in dict.fromkeys([*ARCHITECTURES, *models]):
        model = models.get(name)
        kind, card = model or ARCHITECTURES[name], model.trained.card if model and model.trained else None
        imported = bool(model and model.is_imported)
        rows.append(
            {
                "name": name,
                "task": "segmentation",
                "trained": model is not None and not imported,
                "origin": "shipped" if is_shipped(name) else "imported" if imported else "trained here",
                "sequences": list(kind.sequences),
                "needs_all_sequences": kind.needs_all,
                "tumour_types": list(model.tumour_types) if model else [ARCHITECTURES[name].tumour_type],
                "summary": kind.summary,
                "version": model.version if model else None,
                "validation_dice": card.validation_dice if card else None,
                "how_to_train": None if model else how_to_train(name),
            }
        )
    return rows
