"""The diagnose command."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import (
    Batch,
    Json,
    Labels,
    Scheduler,
    Uses,
    repeatable,
    write_rows,
)
from engine.errors import InputError


def diagnose(
    cases: Annotated[
        list[Path], typer.Argument(help="A case's folder or zip, a folder of those, or a table of features.")
    ],
    names: Annotated[list[str] | None, repeatable("--classifier", "Default: all that suit the case.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="Use this segmenter's mask. Default: the reference, or else cascade-unet's."),
    ] = None,
    as_json: Json = False,
    csv: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A row for each case and classifier.")
    ] = None,
    labels: Labels = None,
    uses: Uses = None,
    scheduler: Scheduler = None,
) -> None:
    """Give each classifier's probabilities for each case. They are estimates, for research."""
    from engine.imaging.formats.labels import parse_scheme
    from engine.reporting.studies.estimates import estimate_rows, estimate_text
    from engine.tables.sheets import SHEET_SUFFIXES
    from engine.workflows.diagnosis.compute import diagnose_files, diagnose_table
    from engine.workflows.diagnosis.saved_classifiers import classifier_named, scan_classifiers
    from engine.workflows.models.runnable import find_model

    tables = [path for path in cases if path.suffix.lower() in SHEET_SUFFIXES and not path.is_dir()]
    if tables and not names:
        raise InputError(
            "For a table, name the classifier that was trained on its columns, with --classifier."
        )
    if model:
        find_model(model)
    chosen = [classifier_named(name) for name in names or ()] or scan_classifiers()
    batch, scheme = Batch(), parse_scheme(labels)
    found: list[Any] = []

    work = partial(diagnose_files, classifiers=chosen, segmenter=model, scheme=scheme)
    for case, diagnosis in batch.each_case(
        "Diagnosing", [path for path in cases if path not in tables], uses, work
    ):
        found.append(diagnosis)
        if not diagnosis["models"]:
            batch.fail(
                f"No classifier suits {case}. {' '.join(dict.fromkeys(diagnosis['not_offered'].values()))}"
            )
    batch.each(
        "Diagnosing",
        [(path, one) for path in tables for one in chosen],
        lambda pair: found.extend(diagnose_table(pair[0], str(pair[0]), pair[1])),
    )
    if as_json:
        print(json.dumps(found))
    for one in [] if as_json else found:
        for name, estimate in one["models"].items():
            print(
                f"{one['case']}, {name}: {estimate_text(estimate)}", *estimate["notices"], estimate["scope"]
            )
        for name, reason in one["not_offered"].items():
            print(f"{one['case']}, {name}: not offered. {reason}")
    if csv:
        write_rows(estimate_rows(found), csv)
    batch.finish()
