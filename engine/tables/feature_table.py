"""A user's table of features, as samples for a study or for a saved classifier."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.errors import InputError, unknown_name
from engine.tables.numbers import decimal_mark, is_gap, numbers_of
from engine.tables.sheets import read_sheet

_PATIENT = re.compile(r"(patient|subject|participant|pat|pt)s? ?(id|no|nr|number|name|code)?|mrn|pid")
_CASE = re.compile(r"(case|sample|scan|study|record)? ?(id|name)|case|sample")
SUBJECT_NAMES = _PATIENT, _CASE


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[str]
    numbers: np.ndarray

    @cached_property
    def words(self) -> str:
        """Its name, as lower-case words."""
        return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name))).lower()

    @cached_property
    def worded(self) -> list[str]:
        """The cells that are neither numbers nor gaps."""
        others = (self.cells[at] for at in np.flatnonzero(np.isnan(self.numbers)).tolist())
        return [cell for cell in others if not is_gap(cell)]

    @cached_property
    def is_numeric(self) -> bool:
        return bool(np.isfinite(self.numbers).sum() >= len(self.worded))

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

    def indicator(self, level: str) -> np.ndarray:
        same = [np.nan if text is None else text.casefold() == level.casefold() for text in self.texts()]
        return np.array(same, float)


class Table:
    def __init__(self, path: Path, name: str, key: str, role: str) -> None:
        """`key` is a column that it must have."""
        header, rows = read_sheet(path, name, key, role)
        if not rows:
            raise InputError(f"{name} has no rows below its header. Check that it is the right file.")
        self.name, self.lines = name, [line for line, _ in rows]
        mark = decimal_mark(name, rows)
        self.columns = [
            Column(title, cells, numbers_of(cells, mark))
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
            for kind in SUBJECT_NAMES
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
            found.append(self.column(name).indicator(level) if level else self.column(name).numbers)
        return np.column_stack(found)
