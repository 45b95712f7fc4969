"""The segment command."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Batch, Cases, Scheduler, Uses
from engine.segmenters.registry import DEFAULT_MODEL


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
