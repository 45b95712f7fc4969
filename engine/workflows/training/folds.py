"""Cross-validation by patient: a model for each fold, and their out-of-fold masks as one more."""

from dataclasses import replace

from engine.errors import InputError
from engine.workflows.cases.patients import seen_by
from engine.workflows.cases.store import load_case
from engine.workflows.models.catalogue import require_free_name
from engine.workflows.models.runnable import Model, find_model, runnable_models
from engine.workflows.models.seen import recall_patients
from engine.workflows.progress import Log, Progress, part_of, silent, unlogged
from engine.workflows.segmentation.compute import CaseSegmenter
from engine.workflows.segmentation.run import keep_mask
from engine.workflows.training.fitting import Fitting
from engine.workflows.training.run import train_model
from engine.workflows.training.splits import Fold
from engine.workflows.training.store import TrainingRequest, check_request


def train_folds(
    request: TrainingRequest, count: int, progress: Progress = silent, log: Log = unlogged
) -> list[Model]:
    """Trains NAME-fold-1 and so on, and stores each one's masks of its held-out cases under NAME.

    Run again, it keeps the folds that are finished.
    """
    if request.changes.get("recipe.keep", "last") != "last":
        raise InputError("With folds, recipe.keep must be last: held-out cases may not choose an epoch.")
    requests = [
        replace(
            request,
            name=f"{request.model_name}-fold-{number}",
            changes={**request.changes, "recipe.keep": "last"},
            fold=Fold(number, count),
        )
        for number in range(1, count + 1)
    ]
    finished = [_finished_model(fold) for fold in requests]
    require_free_name(request.model_name, may_be_imported=all(finished))
    for fold, model in zip(requests, finished, strict=True):
        if model is None:
            check_request("training", fold)

    models = []
    for index, (fold, model) in enumerate(zip(requests, finished, strict=True)):
        models.append(model or train_model(fold, part_of(progress, index, count), log))
    for fold, model in zip(requests, models, strict=True):
        _store_held_out_masks(fold, model, request.model_name)
    return models


def _finished_model(request: TrainingRequest) -> Model | None:
    """The model of this name, if this very request made it."""
    model = runnable_models().get(request.model_name)
    if model is None:
        return None
    fitting = Fitting(request)
    card = model.cards[0]
    ancestors = fitting.parent.card.lineage if fitting.parent else []
    is_same = (
        card.settings == fitting.settings
        and card.seed == request.seed
        and card.ancestors == ancestors
        and card.validation_count == len(fitting.validation)
        and recall_patients(card.version) == fitting.patients()
    )
    return model if is_same else None


def _store_held_out_masks(request: TrainingRequest, model: Model, name: str) -> None:
    _, held_out = request.split()
    parent = find_model(request.model) if request.fine_tune else None
    for row in held_out:
        saw_case: bool | None = False
        if parent and seen_by(parent.seen, [row])[0]:
            saw_case = True
        elif parent and parent.overlap_unknown:
            saw_case = None
        case = load_case(row)
        keep_mask(row, case, name, CaseSegmenter(case).segment(model).mask, saw_case)
