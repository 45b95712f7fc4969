"""The supervoxels command."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Batch, Cases, Labels, Scheduler, Uses, write_rows


def supervoxels(
    cases: Cases,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            help="vccs (the default), slic, watershed, mean-shift, felzenszwalb, region-growing, or all.",
        ),
    ] = None,
    k: Annotated[
        int, typer.Option("--k", min=1000, max=500_000, help="Seeds over a whole BraTS volume.")
    ] = 30_000,
    count: Annotated[
        int | None, typer.Option(min=50, max=100_000, help="In the brain; in place of --k.")
    ] = None,
    alpha: Annotated[float, typer.Option(min=0.01, max=1, help="For VCCS: the weight of position.")] = 0.4,
    csv: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: standard output.")] = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Gets <case>_<method>.nii.gz.")] = None,
    labels: Labels = None,
    uses: Uses = None,
    scheduler: Scheduler = None,
) -> None:
    """Cut each case into supervoxels, and measure them: a row per case and method."""
    from engine.graphs.methods import METHODS, Cut, require_method
    from engine.imaging.formats.labels import parse_scheme

    names = list(METHODS if "all" in (methods or ()) else dict.fromkeys(methods or ["vccs"]))
    for name in names:
        require_method(name)
    batch, scheme, cuts = Batch(), parse_scheme(labels), [Cut(name, k, alpha, count) for name in names]
    from engine.workflows.supervoxels.compute import cut_files

    work = partial(cut_files, cuts=cuts, scheme=scheme, out=out and out.absolute())
    # One at a time, so that each algorithm is timed with the machine to itself.
    rows = [
        row for _, some in batch.each_case("Cutting", cases, uses, work, most_processes=1) for row in some
    ]
    write_rows(rows, csv)
    batch.finish()
