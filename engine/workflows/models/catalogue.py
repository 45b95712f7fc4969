"""Every model that the user can pick: those that run, and those that are imported masks."""

import re
from enum import StrEnum
from typing import Any

from db import predictions
from db.files import data_dir
from db.tables import CaseRow
from engine.errors import InputError, unknown_name
from engine.reporting.palette import model_colour
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.models.runnable import (
    Model,
    how_to_train,
    is_shipped,
    remove_trained,
    require_safe_name,
    runnable_models,
)


class CaseMaskKind(StrEnum):
    """Masks that belong to one case and are no model's. Each is named by its kind and a number."""

    CORRECTED = "corrected"
    EARLIER_REFERENCE = "earlier-reference"
    IMPORTED_REFERENCE = "imported-reference"
    """It came with an import, while a correction was the reference."""
    CONFIRMED = "confirmed"
    """A model's that a person confirmed, from before the case got more sequences."""


def is_case_mask_name(name: str) -> bool:
    return bool(re.fullmatch(rf"({'|'.join(CaseMaskKind)})-\d+", name, re.IGNORECASE))


def all_models() -> dict[str, Model]:
    models = runnable_models()
    for name in predictions.imported_names():
        models.setdefault(name, Model(name, predictions.IMPORTED, "Masks from another tool or a reader"))
    return models


def models_for(case: CaseRow) -> dict[str, Model]:
    """All that can give this case a mask: every model, then the case's own corrections."""
    models = all_models()
    for name in predictions.correction_names(case.id):
        models[name] = Model(name, predictions.CORRECTION, "A mask of this case alone")
    return models


def is_correction(model: Model) -> bool:
    return model.version == predictions.CORRECTION


def model_named(name: str, case: CaseRow | None = None) -> Model:
    """With a `case`, the name may also be that of one of its corrections."""
    models = models_for(case) if case else all_models()
    if name in models:
        return models[name]
    if name in ARCHITECTURES:
        raise InputError(f"{name} is untrained. {how_to_train(name)}")
    if case is None and is_case_mask_name(name):
        raise InputError(
            f"{name} is a mask of one case, and no model. To use a correction in a cohort's results, "
            "make it its case's reference."
        )
    raise unknown_name("model", name, models)


def model_colours(case: CaseRow | None = None) -> dict[str, str]:
    models = models_for(case) if case else all_models()
    return {name: model_colour(position) for position, name in enumerate(models)}


def require_free_name(name: str, *, may_be_imported: bool = False) -> None:
    require_safe_name(name)
    if is_case_mask_name(name):
        raise InputError(f"Names such as '{name}' are kept for a case's corrections. Choose another name.")
    taken = {*ARCHITECTURES, *runnable_models()}
    if not may_be_imported:
        taken.update(predictions.imported_names())
    # Some file systems do not tell letter cases apart.
    if name.casefold() in map(str.casefold, taken) or (data_dir("models") / name).exists():
        raise InputError(f"There is already a model named '{name}'. Choose another name.")


def delete_model(name: str) -> None:
    """Deletes it with its masks and scores."""
    model = model_named(name)
    if is_shipped(name):
        raise InputError(f"{name} is part of Tumorboard, and cannot be deleted.")
    predictions.remove_model(name)
    if model.trained:
        remove_trained(model)


def describe_models() -> list[dict[str, Any]]:
    """A row for each model and each untrained architecture. `trained` is true if it can run now."""
    models = all_models()
    return [_description(name, models.get(name)) for name in dict.fromkeys([*ARCHITECTURES, *models])]


def _description(name: str, model: Model | None) -> dict[str, Any]:
    kind = model or ARCHITECTURES[name]
    card = model.trained.card if model and model.trained else None
    return {
        "name": name,
        "task": "segmentation",
        "trained": model is not None and not model.is_imported,
        "origin": _origin(name, model),
        "sequences": list(kind.sequences),
        "needs_all_sequences": kind.needs_all,
        "tumour_types": list(model.tumour_types) if model else [ARCHITECTURES[name].tumour_type],
        "summary": kind.summary,
        "version": model.version if model else None,
        "validation_dice": card.validation_dice if card else None,
        "how_to_train": None if model else how_to_train(name),
    }


def _origin(name: str, model: Model | None) -> str:
    if is_shipped(name):
        return "shipped"
    return "imported" if model and model.is_imported else "trained here"
