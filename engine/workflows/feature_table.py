"""A user's table of features, as samples for a study or for a saved classifier."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.errors import InputError, unknown_name
from engine.evaluation.classification import auc
from engine.workflows.sheets import read_sheet
from engine.workflows.table_numbers import decimal_mark, is_gap, number_of

_PATIENT = re.compile(r"(patient|subject|participant|pat|pt)s? ?(id|no|nr|number|name|code)?|mrn|pid")
_CASE = re.compile(r"(case|sample|scan|study|record)? ?(id|name)|case|sample")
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
class Column:
    name: str
    cells: Sequence[str]
    numbers: np.ndarray

    @property
    def words(self) -> str:
        """Its name, as lower-case words."""
        return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))).lower()

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if not is_gap(cell)]

    @property
    def is_numeric(self) -> bool:
        return bool(2 * np.isfinite(self.numbers).sum() >= len(self.filled))

    def texts(self) -> list[str | None]:
        """With 1.0 as 1, and each word in the letter case in which it first comes."""
        first: dict[str, str] = {}
        return [
            None
            if is_gap(cell)
            else f"{number:.15g}"
            if np.isfinite(number)
            else first.setdefault(cell.casefold(), cell)
            for cell, number in zip(self.cells, self.numbers, strict=True)
        ]


class Table:
    def __init__(self, path: Path, name: str, key: str, role: str) -> None:
        """`key` is a column that it must have."""
        header, rows = read_sheet(path, name, key, role)
        if not rows:
            raise InputError(f"{name} has no rows below its header. Check that it is the right file.")
        self.name, self.lines = name, [line for line, _ in rows]
        mark = decimal_mark(name, rows, range(len(header)))
        self.columns = [
            Column(title, cells, np.array([number_of(cell, mark) for cell in cells]))
            for title, cells in zip(header, zip(*(cells for _, cells in rows), strict=True), strict=True)
            if title or any(cells)
        ]

    def column(self, name: str) -> Column:
        for same in (str, str.casefold):
            if found := [one for one in self.columns if same(one.name) == same(name)]:
                return found[0]
        raise unknown_name(f"column in {self.name}", name, [one.name for one in self.columns[:20]])

    def patients(
        self, named: str | None = None, besides: Column | None = None
    ) -> tuple[list[str], Column | None]:
        """Each row's patient, and the column that says it. A row that names none is its own."""
        likely = (
            one
            for kind in (_PATIENT, _CASE)
            for one in self.columns
            if kind.fullmatch(one.words) and one is not besides
        )
        column = self.column(named) if named else next(likely, None)
        cells = column.cells if column else [""] * len(self.lines)
        return [cell or f"line {line}" for cell, line in zip(cells, self.lines, strict=True)], column

    def values_of(self, features: Sequence[str]) -> np.ndarray:
        """(rows, features), for a classifier that was trained on such a table."""
        numeric, found = {one.name for one in self.columns}, []
        for feature in features:
            name, _, level = (feature, "", "") if feature in numeric else feature.partition(" = ")
            found.append(_indicator(self.column(name), level) if level else self.column(name).numbers)
        return np.column_stack(found)


@dataclass(frozen=True)
class Screened:
    features: dict[str, np.ndarray]
    groups: dict[str, list[str | None]]
    notes: list[str]


def screened(
    table: Table, used: Sequence[Column], rows: np.ndarray, labels: np.ndarray, keep: Sequence[str]
) -> Screened:
    """The features among the columns that are not `used`, on the `rows` that have these labels."""
    features, groups, dropped = {}, {}, dict[str, list[str]]()
    gaps, notes, kept = Counter[str](), [], [table.column(name).name for name in keep]
    for whole in (one for one in table.columns if not any(one is other for other in used)):
        column = Column(whole.name, [whole.cells[at] for at in rows], whole.numbers[rows])
        if column.name not in kept and (reason := _why_dropped(column, labels)):
            dropped.setdefault(reason, []).append(column.name or "(no name)")
        elif column.is_numeric:
            features[column.name], known = column.numbers, np.isfinite(column.numbers)
            gaps[column.name] = int((~known).sum())
            if text := next(
                (
                    cell
                    for cell, number in zip(column.cells, known, strict=True)
                    if not (number or is_gap(cell))
                ),
                None,
            ):
                notes.append(
                    f"{column.name} has text among its numbers, such as '{text}', which is read as a gap."
                )
            sides = (
                auc((labels == one)[known].astype(int), column.numbers[known, None])
                for one in np.unique(labels)
            )
            if any(abs(area - 0.5) > 0.495 for area in sides):
                dropped.setdefault("", []).append(column.name)
        else:
            groups[column.name] = texts = column.texts()
            gaps[column.name] = texts.count(None)
            levels = sorted(set(filter(None, texts)))
            features |= {
                f"{column.name} = {level}": _indicator(column, level) for level in levels[len(levels) == 2 :]
            }
    if perfect := dropped.pop("", None):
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


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _indicator(column: Column, level: str) -> np.ndarray:
    return np.array(
        [np.nan if text is None else text.casefold() == level.casefold() for text in column.texts()], float
    )


def _why_dropped(column: Column, labels: np.ndarray) -> str | None:
    texts, filled = column.texts(), column.filled
    distinct = {text for text in texts if text is not None}
    numbers = np.unique(column.numbers[np.isfinite(column.numbers)])
    if _DATE_NAME.fullmatch(column.words) or 2 * sum(
        bool(_DATE.fullmatch(cell)) for cell in filled if not column.is_numeric
    ) > len(filled):
        return "dates"
    whole = (numbers % 1 == 0).all()  # the texture feature Id is no identifier
    counts_up = len(numbers) == len(labels) and np.ptp(numbers) < 1.5 * len(labels)
    named = any(kind.fullmatch(column.words) for kind in (_PATIENT, _CASE, _IDENTIFIER))
    if (whole and (counts_up or named)) or _BOOKKEEPING.fullmatch(column.words):
        return "identifiers"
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
