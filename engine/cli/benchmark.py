"""The benchmark command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import Batch, Cohort, Scheduler, progress_bar, tell


def benchmark(
    cohort: Cohort,
    models: Annotated[list[str] | None, typer.Option("--model", help="Repeatable. Default: all.")] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test. Default: every patient.")] = None,
    measure: Annotated[str, typer.Option(help="What to rank by, such as dice or hd95_mm.")] = "dice",
    region: Annotated[str, typer.Option(help="WT, TC, ET, NCR, ED, or mean of the first three.")] = "WT",
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Keep patients that a model has seen.")
    ] = False,
    count_missing: Annotated[
        bool,
        typer.Option(
            "--count-missing", help="Score a mask that was never imported as a miss, and keep its case."
        ),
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
    from engine.workflows.benchmark.cohort import read_cohort
    from engine.workflows.benchmark.run import run_benchmark
    from engine.workflows.benchmark.selection import Selection
    from engine.workflows.benchmark.store import Benchmark, require_measure
    from engine.workflows.home.outputs import require_replaceable, save_bytes, save_text

    require_measure(measure, region)
    selection = Selection(cohort, models or (), split, include_seen=include_seen, count_missing=count_missing)
    possible_types = read_cohort(cohort).tumour_types(split)
    if pdf and not pool_types and len(possible_types) > 1:
        require_replaceable(_pdf_of_type(pdf, tumour_type) for tumour_type in possible_types)
    with progress_bar() as progress:
        whole = run_benchmark(selection, progress)

    record = tables.record_of(whole)
    batch = Batch()
    batch.note(*exclusions(record if pool_types else replace(record, tumour_types=())))
    tell("Warning", *tables.damage_notes(whole))
    for case in whole.cases:
        for model in whole.models:
            failure = whole.failure(case, model.name)
            if failure:
                batch.note(f"Scored as a miss for {model.name}: {failure}")

    rankings = [whole]
    if len(record.tumour_types) > 1 and not pool_types:
        rankings = [
            Benchmark(replace(selection, tumour_type=tumour_type), whole.cohort)
            for tumour_type in record.tumour_types
        ]
    latex_tables = []
    paragraphs = []
    for ranking in rankings:
        tumour_type = ranking.selection.tumour_type
        measured = ranking.measured(measure, region)
        if tumour_type:
            print(f"Tumour type: {tumour_type}.", end=" ")
        print(headline(measured), *caveats(measured))
        if pdf:
            save_bytes(
                _pdf_of_type(pdf, tumour_type) if tumour_type else pdf, tables.as_pdf(ranking, measured)
            )
        if measured.cases:
            rows = tables.leaderboard_rows(ranking, measured)
            print(plain_table(measured, rows), end="\n\n")
            latex_tables.append(latex_table(measured, rows))
            paragraphs.append(methods_paragraph(tables.record_of(ranking), measured) + "\n")
    if latex:
        save_text(latex, "\n".join(latex_tables))
    if methods:
        save_text(methods, "\n".join(paragraphs))
    if csv:
        save_text(csv, to_csv(tables.score_rows(whole)))
    if lesions_csv:
        save_text(lesions_csv, to_csv(tables.lesion_rows(whole, MEAN_OF_REGIONS)))


def _pdf_of_type(pdf: Path, tumour_type: str) -> Path:
    from engine.workflows.models.runnable import safe_name

    return pdf.with_stem(f"{pdf.stem}-{safe_name(tumour_type)}")
