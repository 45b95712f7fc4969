"""A benchmark as a PDF."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.reporting.benchmark.leaderboard import MEMORY, RANKED_FIRST, Row, as_text
from engine.reporting.benchmark.methods_text import RunRecord, exclusions, methods_paragraph
from engine.reporting.benchmark.standings import Measured, caveats, headline
from engine.reporting.pdf_charts import interval_chart
from engine.reporting.pdf_text import document, table, text


def benchmark_pdf(
    record: RunRecord, measured: Measured, rows: Sequence[Row], by_region: Sequence[dict[str, str]]
) -> bytes:
    parts: list[Any] = [text(f"Benchmark on {record.cohort}", "title"), text(headline(measured), "lead")]
    notes = [*exclusions(record), *caveats(measured)]
    notes += [f"{model.name}: {'; '.join(model.notes)}." for model in measured.models if model.notes]
    if notes:
        parts.append(text(" ".join(notes), "warning"))
    if measured.cases:
        points = np.column_stack([measured.means, measured.intervals])
        narrow = [
            {column: cell for column, cell in row.items() if column not in (MEMORY, RANKED_FIRST)}
            for row in as_text(measured, rows)
        ]
        parts += [
            text(f"{measured.label}: mean and 95% CI", "heading"),
            interval_chart(measured.names, points, [model.colour for model in measured.models]),
            table(narrow),
        ]
        if by_region:
            parts += [text("Dice by region", "heading"), table(by_region)]
        parts += [text("Methods", "heading"), text(methods_paragraph(record, measured), "small")]
    return document("Tumorboard benchmark", parts)
