"""Which of a table's columns can be features, and what to tell the user of the others."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.evaluation.classification import auc, judged_classes
from engine.tables.feature_table import MOST_CATEGORIES, Column
from engine.wording import listed

_BOOKKEEPING = re.compile(r"diagnostics .*|mask|image|region|missing reason|fold|split")
_COPY_OF_TARGET = 0.95
_NEARLY_PERFECT_AUC = 0.995


@dataclass(frozen=True)
class Screened:
    features: dict[str, np.ndarray] = field(default_factory=dict)
    groups: dict[str, list[str | None]] = field(default_factory=dict)
    """The columns of text, by which results can be divided."""
    notes: list[str] = field(default_factory=list)


def screened(columns: Sequence[Column], labels: np.ndarray, keep: Sequence[str]) -> Screened:
    """The features among the columns. Those named in `keep` are taken, however unfit they look."""
    found = Screened()
    dropped: dict[str, list[str]] = {}
    perfect = []
    gaps = Counter[str]()
    for column in columns:
        reason = None if column.name in keep else _why_dropped(column, labels)
        if reason:
            dropped.setdefault(reason, []).append(column.name or "(no name)")
            continue
        found.features.update(column.as_features())
        if not column.is_numeric:
            found.groups[column.name] = column.texts
            gaps[column.name] = column.texts.count(None)
            continue
        gaps[column.name] = int(np.isnan(column.numbers).sum())
        if column.worded:
            found.notes.append(
                f"{column.name} has text among its numbers, such as '{column.worded[0]}', "
                "which is read as a gap."
            )
        if _separates_classes(column.numbers, labels):
            perfect.append(column.name)
    if perfect:
        found.notes.append(
            f"Kept, but alone they tell the classes apart almost perfectly, so check that "
            f"they do not follow from the target: {listed(perfect)}."
        )
    found.notes.extend(f"Dropped, as {reason}: {listed(names)}." for reason, names in dropped.items())
    if gaps.total():
        with_gaps = [name for name, count in gaps.items() if count]
        found.notes.append(
            f"Filled in with the training fold's median: {gaps.total():,} gaps, "
            f"infinities or error cells, in {listed(with_gaps)}."
        )
    return found


def _why_dropped(column: Column, labels: np.ndarray) -> str | None:
    if column.holds_dates:
        return "dates"
    if _is_identifier(column):
        return "identifiers"
    if column.is_numeric and len(column.distinct_numbers) > MOST_CATEGORIES:
        return None
    values = len(column.distinct_numbers) if column.is_numeric else len(column.levels)
    if values < 2:
        return "constant"
    if values > MOST_CATEGORIES:
        return "identifiers or free text"
    if _best_balanced_accuracy(column.texts, labels) >= _COPY_OF_TARGET:
        return "nearly equal to the target (name one under 'keep' to use it)"
    return None


def _is_identifier(column: Column) -> bool:
    if _BOOKKEEPING.fullmatch(column.words):
        return True
    if column.has_fractions:  # the texture feature Id is no identifier
        return False
    rows = len(column.cells)
    counts_up = len(column.distinct_numbers) == rows and np.ptp(column.distinct_numbers) < 1.5 * rows
    return bool(counts_up or column.is_named_as_identifier)


def _separates_classes(numbers: np.ndarray, labels: np.ndarray) -> bool:
    known = np.isfinite(numbers)
    for label in judged_classes(labels.max() + 1):
        area = auc((labels[known] == label).astype(int), numbers[known, None])
        if max(area, 1 - area) > _NEARLY_PERFECT_AUC:
            return True
    return False


def _best_balanced_accuracy(texts: Sequence[str | None], labels: np.ndarray) -> float:
    """What the best rule on this column alone would score."""
    known = np.array([text is not None for text in texts])
    levels, level_of_row = np.unique([text for text in texts if text is not None], return_inverse=True)
    counts = np.zeros((len(levels), labels.max() + 1))
    np.add.at(counts, (level_of_row, labels[known]), 1)
    recalls = counts / counts.sum(0).clip(1)
    return float(recalls.max(1).sum() / counts.shape[1])
