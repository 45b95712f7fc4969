"""The ranked table, for the page, the terminal, a spreadsheet and a paper."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from engine.reporting.benchmark.standings import Measured, p_text
from engine.wording import counted

Row = dict[str, Any]
RANKED_FIRST = "Ranked first (bootstrap)"
MEMORY = "Memory (GB)"
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
}


def leaderboard(
    measured: Measured, empty: np.ndarray, seconds: np.ndarray, memory_gb: np.ndarray
) -> list[Row]:
    """The arrays are shaped as `measured.values`. `empty` marks where the rule for an empty mask applied."""
    means = measured.means.round(12)
    return [
        {
            "rank": 1 + int(np.count_nonzero(measured.sign * (means - means[index]) > 0)),
            "model": model.name,
            "measure": measured.label,
            "patients": len(measured.per_patient),
            "mean": float(measured.means[index]),
            "interval_low": _known(measured.intervals[index, 0]),
            "interval_high": _known(measured.intervals[index, 1]),
            "median": float(np.median(measured.per_patient[:, index])),
            "adjusted_p_against_first": float(measured.tests[0][0, index]) if index else None,
            "share_ranked_first": float(measured.rank_shares[index, 0]),
            "cases_with_an_empty_mask": int(empty[:, index].sum()),
            "median_seconds": _summary(seconds[:, index], np.median),
            "peak_memory_gb": _summary(memory_gb[:, index], np.max),
            "notes": "; ".join(model.notes),
            "model_version": model.version,
        }
        for index, model in enumerate(measured.models)
    ]


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _summary(column: np.ndarray, statistic: Callable[[np.ndarray], Any]) -> float | None:
    known = column[~np.isnan(column)]
    return float(statistic(known)) if known.size else None


def as_text(measured: Measured, rows: Sequence[Row]) -> list[dict[str, str]]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    return [
        {
            "Rank": str(row["rank"]),
            "Model": row["model"],
            "Mean (95% CI)": measured.mean_text(index),
            "Median": measured.metric.text(row["median"]),
            "p against the leader": p_text(row["adjusted_p_against_first"]) if index else "",
            RANKED_FIRST: shown(row["share_ranked_first"], ".0%"),
            "Empty masks": str(row["cases_with_an_empty_mask"]),
            "Time (s)": shown(row["median_seconds"], ".2f"),
            MEMORY: shown(row["peak_memory_gb"], ".2f"),
        }
        for index, row in enumerate(rows)
    ]


def plain_table(measured: Measured, rows: Sequence[Row]) -> str:
    texts = as_text(measured, rows)
    lines = [[*texts[0], "Notes"]]
    lines += [[*text.values(), row["notes"]] for text, row in zip(texts, rows, strict=True)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def latex_table(measured: Measured, rows: Sequence[Row]) -> str:
    """The table needs the booktabs package."""
    texts = as_text(measured, rows)
    notes = "".join(f" {row['model']}: {row['notes']}." for row in rows if row["notes"])
    caption = (
        f"{measured.label} on {counted(len(measured.per_patient), 'patient')}, with bootstrap intervals and "
        f"Holm-adjusted Wilcoxon tests. HD95 is that of BraTS 2023.{notes}"
    )
    alignments = "".join("l" if column == "Model" else "r" for column in texts[0])
    lines = [
        r"\begin{table}",
        r"\centering\scriptsize",
        rf"\caption{{{_latex(caption)}}}",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _latex_row(texts[0]),
        r"\midrule",
        *(_latex_row(text.values()) for text in texts),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"


def _latex(text: str) -> str:
    return re.sub(r"[\\~^<>&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
