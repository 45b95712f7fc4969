"""The ranked table, for the page, the terminal, a spreadsheet and a paper."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.reporting.benchmark.standings import Measured, p_text
from engine.wording import counted

Row = dict[str, Any]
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

    def summary(column: np.ndarray, how: Any) -> float | None:
        return float(how(column[~np.isnan(column)])) if not np.isnan(column).all() else None

    means = measured.means.round(12)
    return [
        {
            "rank": 1 + int(np.count_nonzero(measured.sign * (means - means[index]) > 0)),
            "model": model.name,
            "measure": measured.label,
            "patients": len(measured.per_patient),
            "mean": float(measured.means[index]),
            "interval_low": summary(measured.intervals[index, :1], np.min),
            "interval_high": summary(measured.intervals[index, 1:], np.max),
            "median": float(np.median(measured.per_patient[:, index])),
            "adjusted_p_against_first": float(measured.tests[0][0, index]) if index else None,
            "share_ranked_first": float(measured.rank_shares[index, 0]),
            "cases_with_an_empty_mask": int(empty[:, index].sum()),
            "median_seconds": summary(seconds[:, index], np.median),
            "peak_memory_gb": summary(memory_gb[:, index], np.max),
            "notes": "; ".join(model.notes),
            "model_version": model.version,
        }
        for index, model in enumerate(measured.models)
    ]


def as_text(measured: Measured, rows: Sequence[Row]) -> list[dict[str, str]]:
    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    return [
        {
            "Rank": str(row["rank"]),
            "Model": row["model"],
            "Mean (95% interval)": measured.with_interval(row["mean"], *interval),
            "Median": measured.metric.text(row["median"]),
            "Against the first": p_text(row["adjusted_p_against_first"]) if row is not rows[0] else "",
            "First in resamples": shown(row["share_ranked_first"], ".0%"),
            "Empty masks": str(row["cases_with_an_empty_mask"]),
            "Time (s)": shown(row["median_seconds"], ".2f"),
            "Memory (GB)": shown(row["peak_memory_gb"], ".2f"),
        }
        for row, interval in zip(rows, measured.intervals, strict=True)
    ]


def plain_table(measured: Measured, rows: Sequence[Row]) -> str:
    text = [one | {"Notes": row["notes"]} for one, row in zip(as_text(measured, rows), rows, strict=True)]
    lines = [list(text[0]), *(list(one.values()) for one in text)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def latex_table(measured: Measured, rows: Sequence[Row]) -> str:
    """For the booktabs package."""
    text = as_text(measured, rows)
    lines = [" & ".join(map(_latex, cells)) + r" \\" for cells in (text[0], *(one.values() for one in text))]
    notes = "".join(f" {row['model']}: {row['notes']}." for row in rows if row["notes"])
    caption = (
        f"{measured.label} on {counted(len(measured.per_patient), 'patient')}, with bootstrap intervals and "
        f"Holm-adjusted Wilcoxon tests. HD95 is that of BraTS 2023.{notes}"
    )
    opening = [r"\begin{table}", r"\centering\scriptsize", rf"\caption{{{_latex(caption)}}}"]
    table = [
        rf"\begin{{tabular}}{{rl{'r' * (len(text[0]) - 2)}}}",
        r"\toprule",
        lines[0],
        r"\midrule",
        *lines[1:],
    ]
    return "\n".join([*opening, *table, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def _latex(text: str) -> str:
    return re.sub(r"[\\~^<>&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
