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
    from engine.workflows.home.outputs import require_replaceable
    from engine.workflows.models.runnable import find_model
    from engine.workflows.segmentation.files import MaskFolder, segment_to_file

    folder = MaskFolder(out.absolute(), with_maps=probabilities, with_seg=seg)
    work = partial(segment_to_file, model=find_model(model), out=folder)
    batch = Batch()
    found = batch.find(cases, uses)
    require_replaceable(path for case in found for path in folder.paths_of(case.name))
    for name, summary in batch.each_case("Segmenting", found, work):
        print(f"{name}: {summary}")
    batch.finish()
