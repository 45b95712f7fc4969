"""The features command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import Batch, Labels, Scheduler, Uses, tell, write_rows
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.features.registry import FeatureRequest
    from engine.reporting.features.tables import CaseFeatures


def features(
    cases: Annotated[
        list[Path] | None, typer.Argument(help="A case's folder or zip, or a folder of those.")
    ] = None,
    feature_set: Annotated[str, typer.Option("--set", help="radiomics, wavelet or network.")] = "radiomics",
    sequences: Annotated[
        list[str] | None,
        typer.Option("--sequence", help="t1, t1ce, t2 or flair. Repeatable. Default: the set's own."),
    ] = None,
    region: Annotated[str, typer.Option(help="WT, TC, ET, NCR or ED.")] = "WT",
    model: Annotated[str | None, typer.Option(help="Use this model's mask. Default: the reference.")] = None,
    cohort: Annotated[
        str | None, typer.Option(help="A stored cohort in place of files. Its features are kept.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--setting", help="As in --setting bin_width=25. Repeatable.")
    ] = None,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: standard output.")] = None,
    slices_csv: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Of the network set: a row for each slice.")
    ] = None,
    labels: Labels = None,
    uses: Uses = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute features of each case's tumour: a row per case."""
    from engine.features.registry import FeatureRequest
    from engine.reporting.features.tables import case_rows, slice_rows
    from engine.workflows.typed_settings import parse_changes

    if bool(cases) == bool(cohort):
        raise InputError("Give either the cases' folders, or --cohort NAME.")
    request = FeatureRequest(
        feature_set, region, [name.lower() for name in sequences or ()], parse_changes(changes or [])
    )
    batch = Batch()
    if cohort:
        found = _of_cohort(batch, cohort, request, model)
    else:
        found = _of_files(batch, cases or [], request, model, labels, uses)
    for row in found:
        if row.features.reason:
            tell("Warning", f"{row.case} has missing values. {row.features.reason}")
    write_rows(case_rows(found), csv)
    if slices_csv:
        rows = slice_rows(found)
        write_rows(rows, slices_csv)
        if not rows:
            batch.note(f"These features have no rows by slice, so {slices_csv} is not written.")
    batch.finish()


def _of_files(
    batch: Batch,
    paths: list[Path],
    request: "FeatureRequest",
    model: str | None,
    labels: str | None,
    uses: list[str] | None,
) -> list["CaseFeatures"]:
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.features.compute import extract_files
    from engine.workflows.models.runnable import find_model

    work = partial(
        extract_files,
        request=request,
        scheme=parse_scheme(labels),
        model=find_model(model) if model else None,
    )
    return [row for _, row in batch.each_case("Measuring", batch.find(paths, uses), work)]


def _of_cohort(
    batch: Batch, cohort: str, request: "FeatureRequest", model: str | None
) -> list["CaseFeatures"]:
    from engine.workflows.cases.store import cohort_cases
    from engine.workflows.features.run import ensure_features
    from engine.workflows.features.store import FeatureStore
    from engine.workflows.models.catalogue import model_named

    rows = cohort_cases(cohort)
    store = FeatureStore(request, model_named(model) if model else None)
    stored = store.features(rows)
    waiting = [row for row in rows if row.id not in stored]
    list(batch.spread("Measuring", waiting, partial(ensure_features, store)))
    return list(store.features(rows).values())
