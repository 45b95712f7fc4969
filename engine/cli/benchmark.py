"""The benchmark command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import Batch, Cohort, Scheduler, progress_bar


def benchmark(
    cohort: Cohort,
    models: Annotated[list[str] | None, typer.Option("--model", help="Repeatable. Default: all.")] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test. Default: every patient.")] = None,
    measure: Annotated[str, typer.Option(help="What to rank by, such as dice or hd95_mm.")] = "dice",
    region: Annotated[str, typer.Option(help="WT, TC, ET, NCR, ED, or mean of the first three.")] = "WT",
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Keep patients that a model has seen.")
    ] = False,
    pool_types: Annotated[
        bool, typer.Option("--pool-types", help="One ranking for all tumour types.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A row for each case, model and region.")
    ] = None,
    lesions_csv: Annotated[Path | None, typer.Option(dir_okay=False, help="A row for each lesion.")] = None,
    latex: Annotated[Path | None, typer.Option(dir_okay=False, help="The leaderboard, as a table.")] = None,
    methods: Annotated[Path | None, typer.Option(dir_okay=False, help="A methods paragraph.")] = None,
    pdf: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A report; one a tumour type, if there are several.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Run and score models on a cohort, and rank them. What is stored already is used again."""
    from engine.reporting.benchmark.leaderboard import latex_table, plain_table
    from engine.reporting.benchmark.methods_text import exclusions, methods_paragraph
    from engine.reporting.benchmark.standings import MEAN_OF_REGIONS, caveats, headline
    from engine.reporting.tables import to_csv
    from engine.workflows.benchmark import tables
    from engine.workflows.benchmark.run import run_benchmark
    from engine.workflows.benchmark.selection import Selection
    from engine.workflows.benchmark.store import Benchmark, require_measure
    from engine.workflows.home.outputs import save_bytes, save_text
    from engine.workflows.models.runnable import safe_name

    require_measure(measure, region)
    with progress_bar() as progress:
        whole = run_benchmark(Selection(cohort, models or (), split, include_seen=include_seen), progress)
    batch, types = Batch(), tables.record_of(whole).tumour_types
    batch.note(*exclusions(replace(tables.record_of(whole), tumour_types=types if pool_types else ())))
    for case in whole.cases:
        batch.note(
            *(
                f"Scored as a miss for {one.name}: {why}"
                for one in whole.models
                if (why := whole.failure(case, one.name))
            )
        )

    texts: dict[Any, list[str]] = {latex: [], methods: []}
    apart = [] if pool_types or len(types) < 2 else types
    for part in [Benchmark(replace(whole.selection, tumour_type=kind), whole.cohort) for kind in apart] or [
        whole
    ]:
        measured = part.measured(measure, region)
        print(
            *([f"Tumour type: {part.selection.tumour_type}."] if apart else []),
            headline(measured),
            *caveats(measured),
        )
        if pdf:
            ending = f"-{safe_name(str(part.selection.tumour_type))}" if apart else ""
            save_bytes(pdf.with_stem(pdf.stem + ending), tables.as_pdf(part, measured))
        if measured.cases:
            rows = tables.leaderboard_rows(part, measured)
            print(plain_table(measured, rows), end="\n\n")
            texts[latex].append(latex_table(measured, rows))
            texts[methods].append(methods_paragraph(tables.record_of(part), measured) + "\n")
    for path, parts in texts.items():
        if path:
            save_text(path, "\n".join(parts))
    if csv:
        save_text(csv, to_csv(tables.score_rows(whole)))
    if lesions_csv:
        save_text(lesions_csv, to_csv(tables.lesion_rows(whole, MEAN_OF_REGIONS)))
