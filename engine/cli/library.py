"""Commands that store cases."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.console import Batch, Cohort, Labels, Scheduler, Uses, progress_bar, tell, write_rows
from engine.errors import InputError
from engine.wording import counted

if TYPE_CHECKING:
    from engine.imaging.discovery.found import FoundCase
    from engine.imaging.formats.labels import Scheme
    from engine.workflows.cases.words import UnknownWords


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
    """Store cases, with the cases.csv or cases.xlsx beside them. Run again, it only adds and updates."""
    from engine.imaging.discovery.found import parse_uses
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.cases.store import require_name
    from engine.workflows.imports.batch import plan_at
    from engine.workflows.imports.plan import preview_rows

    require_name("cohort", cohort)
    scheme = parse_scheme(labels)
    plan = plan_at(path, parse_uses(uses))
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
    from engine.workflows.cases.finding import find_cases
    from engine.workflows.cases.store import require_name
    from engine.workflows.imports import downloading

    require_name("cohort", cohort)
    tell("Note", downloading.MSD_TERMS)
    with progress_bar() as progress:
        archive = downloading.download(url or downloading.MSD_URL, md5 or downloading.MSD_MD5, progress)
    labelled = [case for case in find_cases(archive) if case.problem or case.with_role(REFERENCE)]
    gliomas = [replace(case, details={**case.details, "tumour_type": "glioma"}) for case in labelled]
    _import_all(gliomas, cohort, None)
    archive.unlink()


def words(
    text: Annotated[
        str | None, typer.Argument(help="Words from a table. Default: list those unknown.")
    ] = None,
    tumour_type: Annotated[
        str | None,
        typer.Option("--type", help="glioma, metastasis, meningioma, lymphoma, other or 'not stated'."),
    ] = None,
    treatment: Annotated[str | None, typer.Option(help="untreated, treated or 'not stated'.")] = None,
) -> None:
    """Say what words under tumour_type or treatment_status mean, in stored cases and all later ones."""
    from engine.workflows.cases.words import TITLES, answer, answers, unknown_words

    given = {"tumour_type": tumour_type, "treatment_status": treatment}
    meanings = {column: meaning for column, meaning in given.items() if meaning}
    if bool(text) != bool(meanings):
        raise InputError(
            'Give both the words and their meaning: tumorboard words "s/p RT" --treatment treated'
        )
    if text:
        for column, meaning in meanings.items():
            changed = answer(column, text, meaning)
            print(f"'{text}' now means {meaning}, in {counted(changed, 'stored case')} and from now on.")
        return
    for (column, known), meaning in answers().items():
        print(f"The {TITLES[column]} '{known}' means {meaning}.")
    unknown = unknown_words()
    for asked in unknown:
        cases = counted(asked.case_count, "case")
        print(f"The {asked.title} '{asked.text}' ({cases}) is not recognised. {_how_to_answer(asked)}")
    if not unknown:
        print("Every stored case's tumour type and treatment are understood.")


def _how_to_answer(asked: "UnknownWords") -> str:
    from engine.workflows.cases.words import MEANINGS

    option = "--type" if asked.column == "tumour_type" else "--treatment"
    choices = "|".join(map(shlex.quote, MEANINGS[asked.column]))
    return f"Answer with: tumorboard words {shlex.quote(asked.text)} {option} {choices}"


def _import_all(found: Sequence["FoundCase"], cohort: str, scheme: "Scheme | None") -> None:
    from engine.workflows.cases.words import unknown_among
    from engine.workflows.imports.batch import import_all

    batch = Batch()
    batch.note_pseudonyms(found)
    stored = set()
    with progress_bar() as progress:
        for outcome in import_all(found, cohort, scheme, progress):
            if outcome.row is None:
                batch.fail(outcome.error)
                continue
            stored.add(outcome.row.id)
            for change in outcome.changes:
                print(change)
            tell("Warning", *outcome.warnings)
            if outcome.row.assumed_scheme:
                batch.note(f"Masks with these labels are read as {outcome.row.assumed_scheme}.")
    print(f"Imported {len(stored)} of {len(found)} cases into '{cohort}'.")
    batch.note(*map(_how_to_answer, unknown_among(case.details for case in found)))
    batch.finish()
