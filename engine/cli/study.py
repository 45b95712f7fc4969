"""The study command."""

from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import progress_bar, repeatable, tell, write_rows
from engine.errors import InputError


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
    drop: Annotated[list[str] | None, repeatable("--drop", "A column that is not to be a feature.")] = None,
    keep: Annotated[
        list[str] | None, repeatable("--keep", "A column that is to be one, though it looks unfit.")
    ] = None,
    feature_set: Annotated[
        str | None, typer.Option("--set", help="For a cohort's grid. Default: radiomics.")
    ] = None,
    sequences: Annotated[list[str] | None, repeatable("--sequence", "As for features.")] = None,
    region: Annotated[str, typer.Option(help="As for features.")] = "WT",
    changes: Annotated[list[str] | None, repeatable("--setting", "As for features.")] = None,
    model: Annotated[
        str | None, typer.Option(help="Use this segmenter's masks. Default: the references.")
    ] = None,
    metastasis_model: Annotated[
        str | None, typer.Option(help="For EDPK, with --model as the glioma segmenter.")
    ] = None,
    swap: Annotated[
        list[str] | None, repeatable("--swap", "A segmenter to try in place of the references.")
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
