"""Which of a table's columns can be features, and what to tell the user of the others."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.evaluation.classification import auc, judged_classes
from engine.tables.feature_table import SUBJECT_NAMES, Column, Table
from engine.wording import listed

_IDENTIFIER = re.compile(
    r"|.*\b(id|uid|mrn|accession|filename)|(.* )?(name|no|nr)|index|idx|row|unnamed.*|fold|split|file|path"
)
_BOOKKEEPING = re.compile(r"diagnostics .*|mask|image|region|missing reason")
_DATE_NAME, _DATE = (
    re.compile(r"(.* )?(date|dob|timestamp)( .*)?"),
    re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}([ T].*)?|\d{1,2} \w+ \d{4}|\w+ \d{1,2}, \d{4}"),
)
_MOST_CATEGORIES, _LEAK = 8, 0.95


@dataclass(frozen=True)
class Screened:
    features: dict[str, np.ndarray]
    groups: dict[str, list[str | None]]
    notes: list[str]


def screened(
    table: Table, used: Sequence[Column], rows: np.ndarray, labels: np.ndarray, keep: Sequence[str]
) -> Screened:
    """The features among the columns that are not `used`, on the `rows` that have these labels."""
    features, groups, perfect, dropped = {}, {}, [], dict[str, list[str]]()
    gaps, notes, kept = Counter[str](), [], [table.column(name).name for name in keep]
    for whole in (one for one in table.columns if not any(one is other for other in used)):
        every = len(rows) == len(whole.cells)
        column = whole if every else Column(whole.name, [whole.cells[at] for at in rows], whole.numbers[rows])
        if column.name not in kept and (reason := _why_dropped(column, labels)):
            dropped.setdefault(reason, []).append(column.name or "(no name)")
        elif column.is_numeric:
            features[column.name], known = column.numbers, np.isfinite(column.numbers)
            gaps[column.name] = int((~known).sum())
            for text in column.worded[:1]:
                notes.append(
                    f"{column.name} has text among its numbers, such as '{text}', which is read as a gap."
                )
            sides = (
                auc((labels == one)[known].astype(int), column.numbers[known, None])
                for one in judged_classes(labels.max() + 1)
            )
            if any(abs(area - 0.5) > 0.495 for area in sides):
                perfect.append(column.name)
        else:
            groups[column.name] = texts = column.texts()
            gaps[column.name] = texts.count(None)
            levels = sorted(set(filter(None, texts)))
            features |= {
                f"{column.name} = {level}": column.indicator(level) for level in levels[len(levels) == 2 :]
            }
    if perfect:
        notes.append(
            f"Kept, but alone they tell the classes apart almost perfectly, so check that "
            f"they do not follow from the target: {listed(perfect)}."
        )
    notes += [f"Dropped, as {reason}: {listed(names)}." for reason, names in dropped.items()]
    if gaps := +gaps:
        notes.append(
            f"Filled in with the training fold's median: {gaps.total():,} gaps, "
            f"infinities or error cells, in {listed(list(gaps))}."
        )
    return Screened(features, groups, notes)


def _why_dropped(column: Column, labels: np.ndarray) -> str | None:
    numbers = np.unique(column.numbers[np.isfinite(column.numbers)])
    dated = 0 if column.is_numeric else sum(bool(_DATE.fullmatch(cell)) for cell in column.worded)
    if (
        _DATE_NAME.fullmatch(column.words)
        or 2 * dated > len(column.worded) + np.isfinite(column.numbers).sum()
    ):
        return "dates"
    whole = (numbers % 1 == 0).all()  # the texture feature Id is no identifier
    counts_up = len(numbers) == len(labels) and np.ptp(numbers) < 1.5 * len(labels)
    named = any(kind.fullmatch(column.words) for kind in (*SUBJECT_NAMES, _IDENTIFIER))
    if (whole and (counts_up or named)) or _BOOKKEEPING.fullmatch(column.words):
        return "identifiers"
    if column.is_numeric and len(numbers) > _MOST_CATEGORIES:
        return None
    texts = column.texts()
    distinct = {text for text in texts if text is not None}
    if (len(numbers) if column.is_numeric else len(distinct)) < 2:
        return "constant"
    if len(distinct) > _MOST_CATEGORIES:
        return None if column.is_numeric else "identifiers or free text"
    known = [(text, label) for text, label in zip(texts, labels.tolist(), strict=True) if text is not None]
    pairs, sizes = (
        Counter(known),
        np.bincount([label for _, label in known], minlength=labels.max() + 1).clip(1),
    )
    # The balanced accuracy of the best rule on this column alone.
    recalled = sum(max(pairs[text, label] / size for label, size in enumerate(sizes)) for text in distinct)
    return (
        "nearly equal to the target (name one under 'keep' to use it)"
        if recalled / len(sizes) >= _LEAK
        else None
    )
