"""Commands that store cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.console import Batch, Cohort, Labels, Scheduler, Uses, progress_bar, tell, write_rows
from engine.workflows.progress import quietly

if TYPE_CHECKING:
    from engine.imaging.discovery.found import FoundCase
    from engine.imaging.formats.labels import Scheme


def import_cases(
    path: Annotated[Path, typer.Argument(help="A case's folder or zip, or a folder of those.")],
    cohort: Cohort,
    labels: Labels = None,
    uses: Uses = None,
    scheduler: Scheduler = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show, as CSV, what the files and the table are taken for.")
    ] = False,
) -> None:
    """Store cases, with the cases.csv or cases.xlsx beside them if there is one. Safe to run again."""
    from engine.imaging.discovery.found import parse_uses
    from engine.imaging.discovery.search import members_at
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.cases.plan import plan_import, preview_rows
    from engine.workflows.cases.store import require_name

    require_name("cohort", cohort)
    scheme, plan = parse_scheme(labels), plan_import(members_at(path), str(path), parse_uses(uses))
    tell("Warning", *plan.notes)
    if dry_run:
        write_rows(preview_rows(plan.cases), None)
    else:
        _import_all(plan.cases, cohort, scheme)


def download(
    name: Annotated[
        Literal["msd"], typer.Argument(help="msd: the Decathlon's 484 labelled gliomas, 7.6 GB.")
    ],
    cohort: Cohort = "msd",
    url: Annotated[str | None, typer.Option(help="A mirror of the archive.")] = None,
    md5: Annotated[str | None, typer.Option(help="Its checksum, if it is another archive.")] = None,
) -> None:
    """Fetch a public data set and import it. Safe to run again."""
    from engine.imaging.naming import REFERENCE
    from engine.workflows.cases import downloading
    from engine.workflows.cases.finding import find_cases
    from engine.workflows.cases.store import require_name

    require_name("cohort", cohort)
    tell("Note", downloading.MSD_TERMS)
    with progress_bar() as progress:
        archive = downloading.download(url or downloading.MSD_URL, md5 or downloading.MSD_MD5, progress)
    labelled = [
        case
        for case in find_cases(archive)
        if case.problem or any(one.role == REFERENCE for one in case.entries)
    ]
    _import_all([replace(case, details={"tumour_type": "glioma"}) for case in labelled], cohort, None)
    archive.unlink()


def _import_all(found: Sequence["FoundCase"], cohort: str, scheme: "Scheme | None") -> None:
    from engine.workflows.cases.run import import_case
    from engine.workflows.cases.store import repeats_of, warnings_of

    batch, stored = Batch(), set()
    batch.note_pseudonyms(found)
    for _, row in batch.spread(
        "Importing", found, partial(quietly, partial(import_case, cohort=cohort, scheme=scheme))
    ):
        tell("Warning", *(f"{row.name}: {warning}" for warning in warnings_of(row)))
        tell("Warning", *filter(None, [repeats_of(row)]))
        if row.assumed_scheme:
            batch.note(f"Masks with these labels are read as {row.assumed_scheme}.")
        stored.add(row.id)
    print(f"Imported {len(stored)} of {len(found)} cases into '{cohort}'.")
    batch.finish()
