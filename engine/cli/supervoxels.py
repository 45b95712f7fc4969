"""The supervoxels command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import Batch, Cases, Labels, Uses, tell, write_rows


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
) -> None:
    """Cut each case into supervoxels, and measure them: a row per case and method."""
    from engine.graphs.methods import METHODS, Cut, require_method
    from engine.imaging.found import FoundCase
    from engine.imaging.labels import parse_scheme

    names = list(METHODS if "all" in (methods or ()) else dict.fromkeys(methods or ["vccs"]))
    for name in names:
        require_method(name)
    batch, scheme, cuts = Batch(), parse_scheme(labels), [Cut(name, k, alpha, count) for name in names]
    rows: list[dict[str, Any]] = []

    def cut_one(case: FoundCase) -> None:
        from engine.workflows.cutting import cut_files

        measured, warnings = cut_files(case, cuts, scheme, out)
        tell("Warning", *(f"{case.name}: {warning}" for warning in warnings))
        rows.extend(measured)

    batch.each_case("Cutting", cases, uses, cut_one)
    write_rows(rows, csv)
    batch.finish()
