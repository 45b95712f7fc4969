"""Commands that list, train and tune models."""

import json
from functools import partial
from typing import Annotated, Any

import typer

from engine.cli.console import Json, Scheduler, progress_bar

ModelName = Annotated[str, typer.Argument(help="A kind of model, or a trained one with --fine-tune.")]
Cohorts = Annotated[list[str], typer.Option("--cohort", help="The cohort's name. Repeatable.")]
Preset = Annotated[str, typer.Option(help="compact or paper.")]
Name = Annotated[str | None, typer.Option(help="Default: MODEL-COHORT.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
FineTune = Annotated[bool, typer.Option("--fine-tune", help="Start from the model's weights and settings.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", help="Change a setting, as in --set recipe.batch=2. Repeatable.")
]

_say = partial(print, flush=True)


def models(as_json: Json = False) -> None:
    """List the models, with their mean Dice on their validation cases."""
    from engine.reporting.training.model_cards import dice_text
    from engine.workflows.diagnosis.saved_classifiers import list_classifiers
    from engine.workflows.models.catalogue import describe_models

    rows = describe_models() + [classifier.description() for classifier in list_classifiers().values()]
    if as_json:
        print(json.dumps(rows))
        return
    width = max(len(row["name"]) for row in rows)
    print(f"{'model':<{width}}  {'sequences':<24}  validation Dice")
    for row in rows:
        sequences = " ".join(row["sequences"])
        if sequences and not row["needs_all_sequences"]:
            sequences = f"any of {sequences}"
        if row["validation_dice"]:
            remark = dice_text(row["validation_dice"])
        elif row["how_to_train"]:
            remark = f"untrained. {row['how_to_train']}"
        else:
            remark = row["summary"]
        print(f"{row['name']:<{width}}  {sequences:<24}  {remark}")


def train(
    model: ModelName,
    cohorts: Cohorts,
    preset: Preset = "compact",
    name: Name = None,
    fine_tune: FineTune = False,
    epochs: Annotated[int | None, typer.Option(min=1, help="Default: the preset's.")] = None,
    seed: Seed = 0,
    changes: Changes = None,
    data_terms: Annotated[
        str, typer.Option(help="The data's source and terms, for the card.")
    ] = "Not stated.",
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate by patient, with a model for each fold.")
    ] = None,
) -> None:
    """Train a new model on one or more cohorts. If it is stopped, the same command resumes it."""
    from engine.reporting.training.model_cards import dice_text
    from engine.workflows.training.store import TrainingRequest, check_request

    request = TrainingRequest(
        model,
        cohorts[0],
        name=name,
        preset=preset,
        changes=_settings(epochs, changes),
        seed=seed,
        data_terms=data_terms,
        fine_tune=fine_tune,
        more_cohorts=cohorts[1:],
    )
    if folds:
        from engine.workflows.training.folds import train_folds

        with progress_bar() as progress:
            trained = train_folds(request, folds, progress, _say)
    else:
        check_request("training", request)  # before PyTorch's slow import
        from engine.workflows.training.run import train_model

        with progress_bar() as progress:
            trained = [train_model(request, progress, _say)]
    for result in trained:
        if result.trained:
            dice = dice_text(result.trained.card.validation_dice)
            print(f"Trained {result.name}, in {result.trained.folder}. Validation Dice: {dice}.")
    if folds:
        print(f"Their out-of-fold masks are stored as the model {request.model_name}, ready to benchmark.")


def tune(
    model: ModelName,
    cohorts: Cohorts,
    preset: Preset = "compact",
    name: Name = None,
    fine_tune: FineTune = False,
    trials: Annotated[int | None, typer.Option(min=1, help="In all. Default: 12.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Of each trial. Default: 6.")] = None,
    seed: Seed = 0,
    changes: Changes = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for a model's best settings on the validation cases. The same command resumes or extends it."""
    import shlex

    from engine.reporting.training.model_cards import search_headline
    from engine.workflows.training.store import DEFAULT_TRIALS, TrainingRequest, best_request, check_request

    request = TrainingRequest(
        model,
        cohorts[0],
        name=name,
        preset=preset,
        changes=_settings(epochs, changes),
        seed=seed,
        fine_tune=fine_tune,
        more_cohorts=cohorts[1:],
    )
    check_request("searches", request)
    from engine.workflows.training.search import tune_model

    with progress_bar() as progress:
        run = tune_model(request, trials or DEFAULT_TRIALS, progress, _say)
    best = best_request(run)
    words = ["tumorboard", "train", model]
    words += [f"--cohort={cohort}" for cohort in cohorts]
    words += [f"--name={best.name}", f"--seed={seed}"]
    words.append("--fine-tune" if fine_tune else f"--preset={preset}")
    words += [f"--set={key}={json.dumps(value)}" for key, value in best.changes.items()]
    print(f"{search_headline(run.done)} To train with its settings:\n{shlex.join(words)}")


def _settings(epochs: int | None, changes: list[str] | None) -> dict[str, Any]:
    from engine.workflows.typed_settings import parse_changes

    settings: dict[str, Any] = {"recipe.epochs": epochs} if epochs else {}
    return settings | parse_changes(changes or [])
