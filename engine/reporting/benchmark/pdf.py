"""A benchmark as a PDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.reporting.benchmark.leaderboard import Row, as_text
from engine.reporting.benchmark.methods_text import RunRecord, exclusions, methods_paragraph
from engine.reporting.benchmark.standings import Measured, caveats, headline
from engine.reporting.pdf_charts import interval_chart
from engine.reporting.pdf_text import document, table, text


def benchmark_pdf(
    record: RunRecord, measured: Measured, rows: Sequence[Row], by_region: Sequence[dict[str, str]]
) -> bytes:
    notes = [
        *exclusions(record),
        *caveats(measured),
        *(f"{one.name}: {'; '.join(one.notes)}." for one in measured.models if one.notes),
    ]
    parts: list[Any] = [text(f"Benchmark on {record.cohort}", "title"), text(headline(measured), "lead")]
    parts += [text(" ".join(notes), "warning")] * bool(notes)
    if measured.cases:
        points = np.column_stack([measured.means, measured.intervals])
        parts += [
            text(f"{measured.label}: mean and 95% interval", "heading"),
            interval_chart(measured.names, points, [one.colour for one in measured.models]),
            table(
                [
                    {
                        key: cell
                        for key, cell in row.items()
                        if key not in ("Memory (GB)", "First in resamples")
                    }
                    for row in as_text(measured, rows)
                ]
            ),
            *([text("Dice by region", "heading"), table(by_region)] if by_region else []),
            text("Methods", "heading"),
            text(methods_paragraph(record, measured), "small"),
        ]
    return document("Tumorboard benchmark", parts)
