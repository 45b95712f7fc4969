"""The study and validate commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import progress_bar, repeatable, tell, write_rows
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.classifiers.records import Study
    from engine.workflows.studies.request import StudyRequest

Target = Annotated[str, typer.Option(help="The column that holds the classes.")]
TableFile = Annotated[Path | None, typer.Argument(help="A CSV or Excel file, with a row for each case.")]
StoredCohort = Annotated[str | None, typer.Option(help="A stored cohort, in place of a table.")]
Title = Annotated[str | None, typer.Option(help="What the Diagnosis page calls it.")]
PatientColumn = Annotated[
    str | None, typer.Option(help="The table's column of patients. Default: whichever identifier repeats.")
]
ResultsFile = Annotated[Path | None, typer.Option(dir_okay=False, help="A row for each pipeline.")]
PatientsFile = Annotated[
    Path | None, typer.Option(dir_okay=False, help="A row for each pipeline and patient.")
]
PdfFile = Annotated[Path | None, typer.Option(dir_okay=False, help="A report.")]
HtmlFile = Annotated[Path | None, typer.Option(dir_okay=False, help="The report as one HTML file.")]


def study(
    target: Target,
    table: TableFile = None,
    cohort: StoredCohort = None,
    kind: Annotated[
        str, typer.Option(help="grid, radiomics-ensemble, wavelet-svm, complex-network or alexnet-gru.")
    ] = "grid",
    name: Title = None,
    positive: Annotated[
        str | None, typer.Option(help="The class that sensitivity is of. Default: the graver.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**30)] = 0,
    repeats: Annotated[int, typer.Option(help="How often to draw the folds, for a mean and its spread.")] = 1,
    covariates: Annotated[
        list[str] | None, repeatable("--covariate", "A clinical column, always kept in the model.")
    ] = None,
    probabilities: Annotated[
        list[str] | None,
        repeatable(
            "--probabilities", "A column with another classifier's probability of the positive class."
        ),
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="A column, such as the site, whose values are left out in turn.")
    ] = None,
    combat: Annotated[
        str | None, typer.Option(help="A column, such as the site, to harmonise features across.")
    ] = None,
    hold_out: Annotated[
        bool, typer.Option("--hold-out", help="Keep a cohort's test split out, and score it once.")
    ] = False,
    volume: Annotated[
        str | None,
        typer.Option(help="The table's column for the volume baseline. Default: the whole tumour's."),
    ] = None,
    patient: PatientColumn = None,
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
    csv: ResultsFile = None,
    patients_csv: PatientsFile = None,
    pdf: PdfFile = None,
    html: HtmlFile = None,
    save: Annotated[
        str | None, typer.Option(help="Save the leading pipeline as a classifier of this name.")
    ] = None,
) -> None:
    """Compare classifiers by nested cross-validation, on a table or a cohort. The study is stored."""
    from engine.workflows.diagnosis.saved_classifiers import require_free_classifier_name
    from engine.workflows.diagnosis.saving import save_classifier
    from engine.workflows.studies.request import StudyRequest
    from engine.workflows.typed_settings import parse_changes

    if metastasis_model and not model:
        raise InputError("EDPK needs the glioma segmenter too. Name it with --model.")
    if save is not None:
        if combat:
            raise InputError(
                "ComBat adjusts whole batches and not single cases, so no classifier can be saved."
            )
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
        covariates=covariates or (),
        probabilities=probabilities or (),
        volume=volume,
        group=group,
        combat=combat,
        hold_out=hold_out,
        repeats=repeats,
    )
    record = _run_and_print(request)
    _write(record, csv=csv, patients_csv=patients_csv, pdf=pdf, html=html)
    if save:
        tell("Note", *save_classifier(record, None, save))
        print(f"Saved {record.lead.name} as {save}.")


def validate(
    classifier: Annotated[str, typer.Argument(help="A saved or shipped classifier.")],
    target: Target,
    table: TableFile = None,
    cohort: StoredCohort = None,
    name: Title = None,
    patient: PatientColumn = None,
    csv: ResultsFile = None,
    patients_csv: PatientsFile = None,
    pdf: PdfFile = None,
    html: HtmlFile = None,
) -> None:
    """Score a frozen classifier on patients that it has not seen. The result is stored as a study."""
    from engine.workflows.studies.request import StudyRequest

    request = StudyRequest(
        target,
        cohort,
        str(table) if table else None,
        name=name,
        patient_column=patient,
        classifier=classifier,
    )
    _write(_run_and_print(request), csv=csv, patients_csv=patients_csv, pdf=pdf, html=html)


def _run_and_print(request: "StudyRequest") -> "Study":
    from engine.reporting.studies import tables
    from engine.reporting.studies.comparisons import ranked
    from engine.reporting.studies.methods import methods_text
    from engine.reporting.studies.write_up import confusion_rows
    from engine.workflows.studies.run import run_study

    with progress_bar() as progress:
        _, record = run_study(request, progress)
    tell("Note", *tables.study_notes(record))
    print(tables.study_headline(record))
    if not record.lead.internal:
        _print_table(tables.metric_rows(record, ranked(record), ("auc", "balanced_accuracy", "sensitivity")))
    for part in filter(None, [record, record.held_out]):
        if part.results and part.lead.internal:
            _print_table(tables.validation_rows(part))
            _print_table(confusion_rows(part))
    print(methods_text(record))
    return record


def _print_table(rows: list[dict[str, str]]) -> None:
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())


def _write(
    record: "Study", *, csv: Path | None, patients_csv: Path | None, pdf: Path | None, html: Path | None
) -> None:
    from engine.reporting.studies.tables import in_full, patient_rows, result_rows
    from engine.workflows.home.outputs import save_bytes
    from engine.workflows.studies.store import as_html, as_pdf

    if csv:
        write_rows(in_full(result_rows(record)), csv)
    if patients_csv:
        write_rows(in_full(patient_rows(record, record.results)), patients_csv)
    if pdf:
        save_bytes(pdf, as_pdf(record))
    if html:
        save_bytes(html, as_html(record))
