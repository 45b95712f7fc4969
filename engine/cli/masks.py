"""Commands on masks that were made elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.console import Batch, Cohort, Labels, tell, write_rows
from engine.errors import InputError

if TYPE_CHECKING:
    pass

from typing import Any


def score(
    reference: Annotated[Path, typer.Argument(help="A mask, or a folder of masks or of cases.")],
    prediction: Annotated[Path, typer.Argument(help="The same; matched by case name.")],
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: standard output.")] = None,
    rules: Annotated[str, typer.Option(help="Lesion rules: glioma or metastasis.")] = "glioma",
    labels: Labels = None,
    prediction_labels: Annotated[
        str | None, typer.Option(help="If the predictions' scheme differs from --labels.")
    ] = None,
    tissues: Annotated[
        bool, typer.Option("--tissues", help="Also score necrotic core (NCR) and oedema (ED).")
    ] = False,
) -> None:
    """Score masks against references, as the BraTS 2023 evaluator does: a row per case and region."""
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.benchmark.compute import MaskPair, lesion_rules, pair_masks, score_pair

    lesion_rules(rules)
    schemes = parse_scheme(labels), parse_scheme(prediction_labels or labels)
    pairs, problems = pair_masks(reference, prediction)
    rows: list[dict[str, Any]] = []

    def score_one(pair: MaskPair) -> None:
        scored, notes = score_pair(pair, rules, *schemes, with_tissues=tissues)
        batch.note(*notes)
        rows.extend(scored)

    batch = Batch()
    batch.each("Scoring", pairs, score_one)
    batch.fail(*problems)
    write_rows(rows, csv)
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
    from engine.imaging.discovery.found import Entry
    from engine.imaging.discovery.search import files_in
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.cases.store import StoredCase
    from engine.workflows.models.catalogue import require_free_name
    from engine.workflows.segmentation.imported_masks import OVERLAP_ANSWERS, match_masks
    from engine.workflows.segmentation.mask_import import import_entry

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
