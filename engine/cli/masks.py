"""Commands on masks that were made elsewhere."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from engine.cli.console import Batch, Cohort, Labels, progress_bar, tell, write_rows
from engine.errors import InputError
from engine.wording import listed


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
    from engine.workflows.benchmark.compute import ScoreOptions, lesion_rules, score_files

    options = ScoreOptions(
        rules=lesion_rules(rules),
        scheme=parse_scheme(labels),
        prediction_scheme=parse_scheme(prediction_labels or labels),
        with_tissues=tissues,
    )
    with progress_bar() as progress:
        table = score_files(reference, prediction, options, progress)
    batch = Batch()
    batch.note(*table.notes)
    batch.fail(*table.problems)
    write_rows(table.rows, csv)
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
    from engine.imaging.discovery.found import mask_on_disk
    from engine.imaging.discovery.search import files_in
    from engine.imaging.formats.labels import parse_scheme
    from engine.workflows.models.catalogue import require_free_name
    from engine.workflows.segmentation import mask_import
    from engine.workflows.segmentation.imported_masks import OVERLAP_ANSWERS, declarations_of, match_masks

    require_free_name(name, may_be_imported=True)
    scheme = parse_scheme(labels)
    matching = match_masks(files_in(path), cohort)
    for row, entries in matching.pairs:
        print(f"{' + '.join(entry.name for entry in entries)} -> {row.name}")
    tell("Warning", *(f"{file} is left over. {reason}" for file, reason in matching.left_over.items()))
    if not matching.pairs:
        raise InputError(f"No file in {path} is of a case of '{cohort}'. Name them <case>.nii.gz.")
    if matching.cases_without_mask:
        tell("Warning", f"No mask for: {', '.join(matching.cases_without_mask)}.")

    result = mask_import.MaskImport()
    if dry_run:
        held = declarations_of(name, [cohort])
        replaced = [row.name for row, _ in matching.pairs if row.id in held]
        if replaced:
            print(f"Would replace the masks that '{name}' has of: {listed(replaced)}.")
    else:
        masks = [mask_import.CaseMask(row, partial(mask_on_disk, entries)) for row, entries in matching.pairs]
        with progress_bar() as progress:
            result = mask_import.import_masks(masks, name, scheme, OVERLAP_ANSWERS[saw_patients], progress)
    batch = Batch()
    batch.note(*result.notes)
    batch.fail(*result.problems)
    print(f"Imported {len(result.imported)} of {len(matching.pairs)} matched masks as '{name}'.")
    if result.replaced:
        print(result.replacement_note(name))
    if result.undeclared:
        tell("Note", "They are marked 'training overlap unknown'. Settle that with --saw-patients yes or no.")
    batch.finish()
