"""Commands that store cases and masks."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from engine.cli.console import Batch, Cohort, Labels, tell
from engine.errors import InputError


def import_cases(
    path: Annotated[Path, typer.Argument(help="A case's folder or zip, or a folder of those.")],
    cohort: Cohort,
    labels: Labels = None,
) -> None:
    """Store cases, with the cases.csv beside them if there is one. Safe to run again."""
    from engine.imaging.discovery import FoundCase
    from engine.imaging.labels import parse_scheme
    from engine.workflows.importing import import_case, plan_import
    from engine.workflows.library import repeats_of

    scheme, plan = parse_scheme(labels), plan_import(path, cohort)
    stored: set[int] = set()

    def import_one(case: FoundCase) -> None:
        row = import_case(case, cohort, scheme, plan.details.get(case.name))
        tell("Warning", *(f"{row.name}: {warning}" for warning in row.warnings))
        tell("Warning", *filter(None, [repeats_of(row)]))
        if row.assumed_scheme:
            batch.note(f"Masks with these labels are read as {row.assumed_scheme}.")
        stored.add(row.id)

    tell("Warning", *plan.notes)
    batch = Batch()
    batch.each("Importing", plan.cases, import_one)
    print(f"Imported {len(stored)} of {len(plan.cases)} cases into '{cohort}'.")
    batch.finish()


def import_masks(
    path: Annotated[Path, typer.Argument(help="A folder or zip of masks, named after their cases.")],
    name: Annotated[str, typer.Option(help="What to call the model that made them.")],
    cohort: Cohort,
    saw_patients: Annotated[
        Literal["unknown", "no", "yes"], typer.Option(help="Whether that model was trained or tuned on them.")
    ] = "unknown",
    labels: Labels = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the matching.")] = False,
) -> None:
    """Store another tool's or reader's masks of a cohort's cases, as a model. Safe to run again."""
    from engine.imaging.discovery import Entry, files_in
    from engine.imaging.labels import parse_scheme
    from engine.workflows.catalogue import require_free_name
    from engine.workflows.imported_masks import OVERLAP_ANSWERS, match_masks
    from engine.workflows.library import StoredCase
    from engine.workflows.results import import_entry

    require_free_name(name, may_be_imported=True)
    scheme, matching = parse_scheme(labels), match_masks(files_in(path), cohort)
    imported: list[int] = []

    def import_one(pair: tuple[StoredCase, Entry]) -> None:
        row, entry = pair
        print(f"{entry.name} -> {row.name}")
        if not dry_run:
            batch.note(*import_entry(row, entry, name, scheme, OVERLAP_ANSWERS[saw_patients]))
            imported.append(row.id)

    batch = Batch()
    batch.each("Importing", matching.pairs, import_one)
    tell("Warning", *(f"{file} is left over. {reason}" for file, reason in matching.left_over.items()))
    if not matching.pairs:
        raise InputError(f"No file in {path} is of a case of '{cohort}'. Name them <case>.nii.gz.")
    if matching.cases_without_mask:
        tell("Warning", f"No mask for: {', '.join(matching.cases_without_mask)}.")
    print(f"Imported {len(imported)} of {len(matching.pairs)} matched masks as '{name}'.")
    if imported and saw_patients == "unknown":
        tell("Note", "They are marked 'training overlap unknown'. Settle that with --saw-patients yes or no.")
    batch.finish()
