"""Commands on the user's stored cases and models."""

import json
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Batch, Json, Labels, progress_bar, tell
from engine.errors import InputError

Cohort = Annotated[str, typer.Option(help="The cohort's name.")]


def import_cases(
    path: Annotated[Path, typer.Argument(help="A case's folder or zip, or a folder of those.")],
    cohort: Cohort,
    labels: Labels = None,
) -> None:
    """Store cases, with the cases.csv beside them if there is one. Safe to run again."""
    from engine.imaging.discovery import FoundCase
    from engine.imaging.labels import parse_scheme
    from engine.workflows.importing import import_case, plan_import

    scheme, plan = parse_scheme(labels), plan_import(path, cohort)
    stored: set[int] = set()

    def import_one(case: FoundCase) -> None:
        row = import_case(case, cohort, scheme, plan.details.get(case.name))
        tell("Warning", *(f"{row.name}: {warning}" for warning in row.warnings))
        if row.assumed_scheme:
            batch.note(f"Masks with these labels are read as {row.assumed_scheme}.")
        stored.add(row.id)

    tell("Warning", *plan.notes)
    batch = Batch()
    batch.each("Importing", plan.cases, import_one)
    print(f"Imported {len(stored)} of {len(plan.cases)} cases into '{cohort}'.")
    batch.finish()


def models(as_json: Json = False) -> None:
    """List the models, with their mean Dice on their validation cases."""
    from engine.workflows.models import describe_models

    rows = describe_models()
    if as_json:
        print(json.dumps(rows))
        return
    width = max(len(row["name"]) for row in rows)
    print(f"{'model':<{width}}  {'sequences':<17}  validation Dice")
    for row in rows:
        dice = _dice_text(row["validation_dice"]) if row["trained"] else "untrained"
        print(f"{row['name']:<{width}}  {' '.join(row['sequences']):<17}  {dice}")


def train(
    model: Annotated[str, typer.Argument(help="The kind of model, such as spectral-spatial-gnn.")],
    cohort: Cohort,
    preset: Annotated[str, typer.Option(help="compact or paper.")] = "compact",
    name: Annotated[str | None, typer.Option(help="The new model's name. Default: MODEL-COHORT.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Default: the preset's.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change a setting, as in --set edges=gaussian. Repeatable."),
    ] = None,
    data_terms: Annotated[
        str, typer.Option(help="The data's source and terms, for the card.")
    ] = "Not stated.",
) -> None:
    """Train a new model on a cohort. If it is stopped, the same command resumes it."""
    from engine.workflows.training import TrainingRequest, train_model

    settings: dict[str, object] = {"recipe.epochs": epochs} if epochs else {}
    for change in changes or []:
        key, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} gives no value. Write it as --set edges=gaussian.")
        settings[key] = None if value.lower() == "none" else value
    request = TrainingRequest(model, cohort, name, preset, settings, seed, data_terms)
    with progress_bar() as progress:
        trained = train_model(request, progress, lambda line: print(line, flush=True))
    print(
        f"Trained {trained.name}, in {trained.folder}. "
        f"Validation Dice: {_dice_text(trained.card.validation_dice)}."
    )


def _dice_text(dice: dict[str, float]) -> str:
    return ", ".join(f"{region} {value:.3f}" for region, value in dice.items())
