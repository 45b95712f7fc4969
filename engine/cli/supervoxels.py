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

    names = list(dict.fromkeys(methods or ["vccs"]))
    if "all" in names:
        names = list(METHODS)
    for name in names:
        require_method(name)
    cuts = [Cut(name, k, alpha, count) for name in names]
    scheme = parse_scheme(labels)
    from engine.workflows.home.outputs import require_replaceable
    from engine.workflows.supervoxels.compute import cut_files, label_map_path

    batch = Batch()
    found = batch.find(cases, uses)
    if out:
        require_replaceable(label_map_path(out, case.name, cut) for case in found for cut in cuts)
    work = partial(cut_files, cuts=cuts, scheme=scheme, out=out.absolute() if out else None)
    rows = []
    # One at a time, so that each algorithm is timed with the machine to itself.
    for _, case_rows in batch.each_case("Cutting", found, work, most_processes=1):
        rows += case_rows
    write_rows(rows, csv)
    batch.finish()
