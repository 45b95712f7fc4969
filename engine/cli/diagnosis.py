"""The diagnose command."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import (
    Batch,
    Confirmed,
    Json,
    Labels,
    PostOperative,
    Scheduler,
    TumourTypeName,
    Uses,
    repeatable,
    write_rows,
)
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.reporting.studies.estimates import Diagnosis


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
    tumour_type: TumourTypeName = None,
    post_operative: PostOperative = False,
    confirmed: Confirmed = False,
    labels: Labels = None,
    uses: Uses = None,
    scheduler: Scheduler = None,
) -> None:
    """Give each classifier's probabilities for each case. They are estimates, for research."""
    from engine.imaging.formats.labels import parse_scheme
    from engine.reporting.studies.estimates import estimate_rows
    from engine.tables.sheets import SHEET_SUFFIXES
    from engine.workflows.cases.stated import Stated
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
    classifiers = [classifier_named(name) for name in names or ()] or scan_classifiers()
    stated = Stated(tumour_type, post_operative)
    work = partial(
        diagnose_files,
        classifiers=classifiers,
        segmenter=model,
        scheme=parse_scheme(labels),
        confirmed=confirmed,
    )
    batch = Batch()
    found = batch.find([path for path in cases if path not in tables], uses)
    diagnoses = []
    for name, diagnosis in batch.each_case("Diagnosing", [stated.applied_to(case) for case in found], work):
        diagnoses.append(diagnosis)
        if not diagnosis.estimates:
            reasons = dict.fromkeys(diagnosis.not_offered.values())
            batch.fail(f"No classifier suits {name}. {' '.join(reasons)}")
    for path in tables:
        for classifier in classifiers:
            try:
                diagnoses += diagnose_table(path, str(path), classifier)
            except InputError as error:
                batch.fail(error)
    if as_json:
        print(json.dumps([diagnosis.to_dict() for diagnosis in diagnoses]))
    else:
        for diagnosis in diagnoses:
            _print_diagnosis(diagnosis)
    if csv:
        write_rows(estimate_rows(diagnoses), csv)
    batch.finish()


def _print_diagnosis(diagnosis: "Diagnosis") -> None:
    from engine.reporting.studies.estimates import estimate_text

    for name, estimate in diagnosis.estimates.items():
        print(f"{diagnosis.case}, {name}: {estimate_text(estimate)}", *estimate.notices, estimate.scope)
    for name, reason in diagnosis.not_offered.items():
        print(f"{diagnosis.case}, {name}: not offered. {reason}")
