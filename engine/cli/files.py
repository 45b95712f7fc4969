"""Commands from files to files. They need no database."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import Batch, Cases, Json, Labels, Scheduler, Uses, tell, write_rows
from engine.errors import InputError
from engine.segmenters.registry import DEFAULT_MODEL


def inspect(file: Path, as_json: Json = False) -> None:
    """Show a file's geometry as stored, or that of each file and DICOM series of a folder or zip."""
    from engine.workflows.cases.inspecting import inspect_all, inspect_file, is_one_file

    listed = [inspect_file(file)] if is_one_file(file) else inspect_all(file)
    if as_json:
        print(json.dumps(listed[0] if len(listed) == 1 else listed))
        return
    for facts in listed:
        tell("Warning", *facts.pop("warnings"))
        for name, value in facts.items():
            print(f"{name:<12} {' x '.join(map(str, value)) if isinstance(value, list) else value}")
        print()


def key(
    cases: Cases,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: standard output.")] = None,
) -> None:
    """List who the pseudonyms of DICOM cases stand for. Keep the list apart from the results."""
    from engine.workflows.cases.finding import find_cases, key_rows

    if not (rows := [row for path in cases for row in key_rows(find_cases(path))]):
        raise InputError("There is no DICOM among these files, and only DICOM patients get pseudonyms.")
    write_rows(rows, csv)


def segment(
    cases: Cases,
    out: Annotated[Path, typer.Option(file_okay=False, help="Gets one <case>.nii.gz for each case.")],
    model: Annotated[
        str, typer.Option(help="A name from `tumorboard models`, or a model's folder.")
    ] = DEFAULT_MODEL,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also write <case>_map-WT.nii.gz and the other maps.")
    ] = False,
    seg: Annotated[
        bool, typer.Option("--seg", help="For DICOM, also write <case>.dcm, a DICOM SEG.")
    ] = False,
    uses: Uses = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each case's mask: 1 core, 2 oedema, 3 enhancing tumour, on the input's own grid."""
    from engine.workflows.models.runnable import find_model
    from engine.workflows.segmentation.compute import segment_to_file

    work = partial(
        segment_to_file, model=find_model(model), folder=out.absolute(), with_maps=probabilities, with_seg=seg
    )
    for name, summary in (batch := Batch()).each_case("Segmenting", cases, uses, work):
        print(f"{name}: {summary}")
    batch.finish()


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
