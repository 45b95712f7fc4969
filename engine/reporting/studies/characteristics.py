"""The table of patient characteristics, which is every clinical paper's first."""

from collections.abc import Sequence

import numpy as np

from engine.reporting.studies.comparisons import p_cell
from engine.tables.feature_table import Column

_MOST_LEVELS_OF_A_NUMBER = 3


def characteristics_rows(
    columns: Sequence[Column], labels: np.ndarray, classes: Sequence[str]
) -> list[dict[str, str]]:
    """Each column has a value for each patient. The p is for a difference between the classes."""
    groups = {f"All (n = {len(labels):,})": np.ones(len(labels), bool)}
    for label, name in enumerate(classes):
        groups[f"{name} (n = {np.count_nonzero(labels == label):,})"] = labels == label
    rows = []
    for column in {column.name: column for column in columns}.values():
        if column.is_numeric and len(column.distinct_numbers) > _MOST_LEVELS_OF_A_NUMBER:
            cells = {title: _median_text(column.numbers[members]) for title, members in groups.items()}
            rows.append(
                {"Characteristic": f"{column.name}, median (IQR)", **cells, "p": _rank_test(column, labels)}
            )
        else:
            p_value = _count_test(column, labels)
            for level in column.levels:
                has_level = column.indicator(level) == 1
                cells = {title: _count_text(has_level[members]) for title, members in groups.items()}
                rows.append({"Characteristic": f"{column.name}: {level}", **cells, "p": p_value})
                p_value = ""
        missing = np.array([text is None for text in column.texts])
        if missing.any():
            cells = {title: _count_text(missing[members]) for title, members in groups.items()}
            rows.append({"Characteristic": f"{column.name}: missing", **cells, "p": ""})
    return rows


def _median_text(numbers: np.ndarray) -> str:
    known = numbers[~np.isnan(numbers)]
    if not known.size:
        return ""
    median, low, high = (
        f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        for value in np.quantile(known, [0.5, 0.25, 0.75])
    )
    return f"{median} ({low} to {high})"


def _count_text(flags: np.ndarray) -> str:
    return f"{flags.sum():,} ({flags.mean():.0%})" if flags.size else ""


def _rank_test(column: Column, labels: np.ndarray) -> str:
    from scipy.stats import kruskal, mannwhitneyu

    known = ~np.isnan(column.numbers)
    by_class = [column.numbers[known & (labels == label)] for label in np.unique(labels[known])]
    if len(by_class) < 2:
        return ""
    test = mannwhitneyu if len(by_class) == 2 else kruskal
    return p_cell(test(*by_class).pvalue)


def _count_test(column: Column, labels: np.ndarray) -> str:
    from scipy.stats import chi2_contingency, fisher_exact
    from scipy.stats.contingency import crosstab

    known = [text is not None for text in column.texts]
    counts = crosstab([text for text in column.texts if text is not None], labels[known]).count
    if min(counts.shape) < 2:
        return ""
    test = fisher_exact if counts.shape == (2, 2) else chi2_contingency
    return p_cell(test(counts).pvalue)
