"""A user's table of features, as samples for a study or for a saved classifier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.errors import InputError, unknown_name
from engine.tables.numbers import decimal_mark, is_empty_or_error, is_gap, numbers_of
from engine.tables.sheets import read_sheet

PATIENT_NAME = re.compile(r"(patient|subject|participant|pat|pt)s? ?(id|no|nr|number|name|code)?|mrn|pid")
CASE_NAME = re.compile(r"(case|sample|scan|study|record)? ?(id|name)|case|sample")
_IDENTIFIER_NAME = re.compile(
    r"|.*(\b|\d)(id|uid|mrn|accession|filename|pseudonym)|(.* )?(name|no|nr)|index|idx|row|"
    r"unnamed.*|file|path"
)
_DATE_NAME = re.compile(r"(.* )?(date|dob|timestamp)( .*)?")
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}([ T].*)?|\d{1,2} \w+ \d{4}|\w+ \d{1,2}, \d{4}")
_LEVEL_MARK = " = "
MOST_CATEGORIES = 8


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: Sequence[str]
    numbers: np.ndarray
    """NaN where a cell is no number."""

    @classmethod
    def of_texts(cls, name: str, cells: Sequence[str]) -> "Column":
        return cls(name, cells, numbers_of(cells, "."))

    def rows(self, places: np.ndarray) -> "Column":
        if len(places) == len(self.cells):
            return self
        return Column(self.name, [self.cells[place] for place in places], self.numbers[places])

    @cached_property
    def words(self) -> str:
        """Its name, as lower-case words."""
        return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))).lower()

    @cached_property
    def worded(self) -> list[str]:
        """The cells that are neither numbers nor the words for a missing number."""
        others = (self.cells[place] for place in np.flatnonzero(np.isnan(self.numbers)).tolist())
        return [cell for cell in others if not is_gap(cell)]

    @cached_property
    def distinct_numbers(self) -> np.ndarray:
        return np.unique(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def is_numeric(self) -> bool:
        return bool(np.isfinite(self.numbers).sum() >= max(len(self.worded), 1))

    @property
    def has_fractions(self) -> bool:
        return bool((self.distinct_numbers % 1).any())

    @property
    def is_named_as_identifier(self) -> bool:
        return any(pattern.fullmatch(self.words) for pattern in (PATIENT_NAME, CASE_NAME, _IDENTIFIER_NAME))

    @property
    def holds_dates(self) -> bool:
        if _DATE_NAME.fullmatch(self.words):
            return True
        if self.is_numeric:
            return False
        dates = [cell for cell in self.worded if _DATE.fullmatch(cell)]
        return bool(2 * len(dates) > len(self.worded) + np.isfinite(self.numbers).sum())

    @cached_property
    def texts(self) -> list[str | None]:
        """None for a gap, 1.0 as 1, and each word in the letter case in which it first comes."""
        is_missing = is_gap if self.is_numeric else is_empty_or_error
        spellings: dict[str, str] = {}
        texts: list[str | None] = []
        for cell, number in zip(self.cells, self.numbers, strict=True):
            if np.isfinite(number):
                texts.append(f"{number:.15g}")
            elif is_missing(cell):
                texts.append(None)
            else:
                texts.append(spellings.setdefault(cell.casefold(), cell))
        return texts

    @property
    def levels(self) -> list[str]:
        return sorted({text for text in self.texts if text is not None})

    def as_features(self) -> dict[str, np.ndarray]:
        """Numbers as they are, and text as a feature for each value. Of two values, one says it all."""
        if self.is_numeric:
            return {self.name: self.numbers}
        levels = self.levels[1:] if len(self.levels) == 2 else self.levels
        return {f"{self.name}{_LEVEL_MARK}{level}": self.indicator(level) for level in levels}

    def indicator(self, level: str) -> np.ndarray:
        same = [np.nan if text is None else text.casefold() == level.casefold() for text in self.texts]
        return np.array(same, float)


class Columns:
    """Named columns of one length, of a table or of a cohort's cases."""

    def __init__(self, name: str, columns: Sequence[Column]) -> None:
        self.name = name
        self.columns = columns

    def column(self, name: str) -> Column:
        for spelling in (str, str.casefold):
            for column in self.columns:
                if spelling(column.name) == spelling(name):
                    return column
        raise unknown_name(f"column in {self.name}", name, [column.name for column in self.columns[:20]])

    def values_of(self, features: Sequence[str]) -> np.ndarray:
        """(rows, features), for a classifier that was trained on such columns."""
        names = {column.name for column in self.columns}
        values = []
        for feature in features:
            if feature in names or _LEVEL_MARK not in feature:
                values.append(self.column(feature).numbers)
            else:
                name, _, level = feature.partition(_LEVEL_MARK)
                values.append(self.column(name).indicator(level))
        return np.column_stack(values)


def column_of_feature(feature: str) -> str:
    return feature.partition(_LEVEL_MARK)[0]


class Table(Columns):
    def __init__(self, path: Path, name: str, key: str, role: str) -> None:
        """`key` is a column that it must have, and `role` says what that column is for."""
        header, rows = read_sheet(path, name, key, role)
        if not rows:
            raise InputError(f"{name} has no rows below its header. Check that it is the right file.")
        self.lines = [line for line, _ in rows]
        mark = decimal_mark(name, rows)
        by_column = zip(*(cells for _, cells in rows), strict=True)
        columns = [
            Column(title, cells, numbers_of(cells, mark))
            for title, cells in zip(header, by_column, strict=True)
            if title or any(cells)
        ]
        super().__init__(name, columns)

    def row_names(self, column: Column | None) -> list[str]:
        """What the column calls each row, or else the row's line."""
        cells = column.cells if column else [""] * len(self.lines)
        return [cell or f"line {line}" for cell, line in zip(cells, self.lines, strict=True)]


def naming_column(columns: Sequence[Column]) -> Column | None:
    """The first that is named like one of patients, or else like one of cases."""
    for pattern in (PATIENT_NAME, CASE_NAME):
        for column in columns:
            if pattern.fullmatch(column.words):
                return column
    return None
