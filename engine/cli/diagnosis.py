"""The study and diagnose commands."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import Batch, Json, Labels, Scheduler, Uses, progress_bar, tell, write_rows
from engine.errors import InputError


def _several(name: str, text: str) -> Any:
    return typer.Option(name, help=f"{text} Repeatable.")


def study(
    target: Annotated[str, typer.Option(help="The column that holds the classes.")],
    table: Annotated[
        Path | None, typer.Argument(help="A CSV or Excel file, with a row for each case.")
    ] = None,
    cohort: Annotated[str | None, typer.Option(help="A stored cohort, in place of a table.")] = None,
    kind: Annotated[
        str, typer.Option(help="grid, radiomics-ensemble, wavelet-svm, complex-network or alexnet-gru.")
    ] = "grid",
    name: Annotated[str | None, typer.Option(help="What the Diagnosis page calls it.")] = None,
    positive: Annotated[str | None, typer.Option(help="The class that sensitivity is of.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**30)] = 0,
    patient: Annotated[
        str | None, typer.Option(help="The table's column of patients. Default: by its name.")
    ] = None,
    drop: Annotated[list[str] | None, _several("--drop", "A column that is not to be a feature.")] = None,
    keep: Annotated[
        list[str] | None, _several("--keep", "A column that is to be one, though it looks unfit.")
    ] = None,
    feature_set: Annotated[
        str | None, typer.Option("--set", help="For a cohort's grid. Default: radiomics.")
    ] = None,
    sequences: Annotated[list[str] | None, _several("--sequence", "As for features.")] = None,
    region: Annotated[str, typer.Option(help="As for features.")] = "WT",
    changes: Annotated[list[str] | None, _several("--setting", "As for features.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Use this segmenter's masks. Default: the references.")
    ] = None,
    metastasis_model: Annotated[
        str | None, typer.Option(help="For EDPK, with --model as the glioma segmenter.")
    ] = None,
    swap: Annotated[
        list[str] | None, _several("--swap", "A segmenter to try in place of the references.")
    ] = None,
    preset: Annotated[str, typer.Option(help="For alexnet-gru: compact or paper.")] = "compact",
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="A row for each pipeline.")] = None,
    patients_csv: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A row for each pipeline and patient.")
    ] = None,
    pdf: Annotated[Path | None, typer.Option(dir_okay=False, help="A report.")] = None,
    save: Annotated[
        str | None, typer.Option(help="Save the leading pipeline as a classifier of this name.")
    ] = None,
) -> None:
    """Compare classifiers by nested cross-validation, on a table or a cohort. The study is stored."""
    from engine.reporting.studies import tables
    from engine.workflows.diagnosis.saved_classifiers import require_free_classifier_name, save_classifier
    from engine.workflows.home.outputs import save_bytes
    from engine.workflows.studies.request import StudyRequest
    from engine.workflows.studies.store import as_pdf
    from engine.workflows.typed_settings import parse_changes

    if metastasis_model and not model:
        raise InputError("EDPK needs the glioma segmenter too. Name it with --model.")
    if save is not None:
        require_free_classifier_name(save)
    request = StudyRequest(
        target,
        cohort,
        str(table) if table else None,
        recipe=kind,
        name=name,
        positive=positive,
        seed=seed,
        feature_set=feature_set,
        region=region,
        sequences=sequences or (),
        changes=parse_changes(changes or []),
        masks=list(filter(None, (model, metastasis_model))),
        swap=swap or (),
        preset=preset,
        patient_column=patient,
        drop=drop or (),
        keep=keep or (),
    )
    from engine.workflows.studies.run import run_study

    with progress_bar() as progress:
        _, found = run_study(request, progress)
    tell("Note", *found.notes)
    print(tables.study_headline(found))
    width = max(len(one.title) for one in found.results)
    print(f"{'pipeline':<{width}}  {'AUC':<20}  balanced accuracy")
    for one in tables.ranked(found):
        print(
            f"{one.title:<{width}}",
            *tables.index_cells(one.indices, ("auc", "balanced_accuracy")).values(),
            sep="  ",
        )
    print(tables.methods_text(found))
    if csv:
        write_rows(tables.result_rows(found), csv)
    if patients_csv:
        write_rows(tables.patient_rows(found, found.results), patients_csv)
    if pdf:
        save_bytes(pdf, as_pdf(found))
    if save:
        save_classifier(found, None, save)
        print(f"Saved {found.results[0].name} as {save}.")


def diagnose(
    cases: Annotated[
        list[Path], typer.Argument(help="A case's folder or zip, a folder of those, or a table of features.")
    ],
    names: Annotated[list[str] | None, _several("--classifier", "Default: all that suit the case.")] = None,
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
