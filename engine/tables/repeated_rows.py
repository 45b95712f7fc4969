"""Which rows of a table are one patient's. A column's name is a hint, and its content the evidence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.classifiers.scorers import squared_distances
from engine.errors import InputError
from engine.tables.feature_table import MOST_CATEGORIES, PATIENT_NAME, Column, Table, naming_column
from engine.tables.numbers import is_gap
from engine.wording import listed

_LEAST_PATIENTS = 10
_LEAST_REPEATS = 5
_USUAL_ROWS_A_PATIENT = 6
_UNLIKELY = 1e-3
_ALIKE = 0.5
"""One patient's rows are closer than this share of the distance between strangers."""
_MOSTLY_BLANK = 0.25
_LEAST_COLUMNS_COMPARED = 3
_MOST_COLUMNS_COMPARED = 300
_LEAST_FOR_EXACT_COPY = 10  # with fewer features, two patients may well have the same values
_LEAST_FOR_NEAR_COPY = 5
_SMALL_LEAP = 1.4
_LARGE_LEAP = 2.5
_MANY_ROWS = 0.3
_MOST_COPIES = 30
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class RowPatients:
    names: list[str]
    columns: list[Column] = field(default_factory=list)
    """Those that identify patients, and so are no features."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Grouping:
    """What one column would make of the rows."""

    column: Column
    names: list[str]
    filled_down: bool = False

    @cached_property
    def first_rows(self) -> np.ndarray:
        """For each row, the first that has its name."""
        firsts: dict[str, int] = {}
        return np.array([firsts.setdefault(name, row) for row, name in enumerate(self.names)])

    @property
    def repeats(self) -> np.ndarray:
        return np.flatnonzero(self.first_rows != np.arange(len(self.names)))

    @property
    def count(self) -> int:
        return len(self.names) - len(self.repeats)

    def lies_within(self, other: "_Grouping") -> bool:
        return bool((other.first_rows[self.first_rows] == other.first_rows).all())


def patients_of_rows(
    table: Table, columns: Sequence[Column], target: Column, named: str | None
) -> RowPatients:
    """`columns` may say who the patients are, and `named` is the one that the user chose."""
    evidence = _Evidence(table, columns, target)
    by_name = table.column(named) if named else naming_column(columns)
    chosen = evidence.named_grouping(by_name) if by_name else None
    candidates = [] if named else evidence.repeating(chosen)
    if candidates:
        chosen = _settled(table, candidates)
    if chosen is None:
        return RowPatients(table.row_names(None))
    twins = [other.column for other in candidates if other.count == chosen.count and other is not chosen]
    identifiers = [chosen.column, *twins]
    names = listed([column.name or "(no name)" for column in identifiers])
    notes = [f"Dropped, as an identifier: {names}. Rows that share it stay in one fold."]
    if chosen.filled_down:
        notes.append(f"A row with no {chosen.column.name} belongs to the patient above, as in merged cells.")
    return RowPatients(chosen.names, identifiers, notes)


def _settled(table: Table, candidates: list[_Grouping]) -> _Grouping:
    # A number such as age repeats with the patient too, so numbers count only where nothing else does.
    codes = [
        grouping
        for grouping in candidates
        if grouping.column.is_named_as_identifier or not grouping.column.is_numeric
    ]
    if codes:
        first = next((code for code in codes if PATIENT_NAME.fullmatch(code.column.words)), codes[0])
        names_patients = PATIENT_NAME.fullmatch(first.column.words)
        rivals = [
            code
            for code in codes
            if not (code.lies_within(first) and (names_patients or code.count == first.count))
        ]
    else:
        first = max(candidates, key=lambda grouping: grouping.count)
        rivals = [grouping for grouping in candidates if not first.lies_within(grouping)]
    if rivals:
        raise InputError(
            f"In {table.name}, both '{first.column.name}' and '{rivals[0].column.name}' repeat "
            "like identifiers, "
            f"with {first.count:,} and {rivals[0].count:,} values. Say which is the column of patients "
            "(--patient COLUMN)."
        )
    return first


class _Evidence:
    def __init__(self, table: Table, columns: Sequence[Column], target: Column) -> None:
        self._table = table
        self._columns = columns
        self._classes = target.texts

    def named_grouping(self, column: Column) -> _Grouping:
        """Of a column that is known to name patients. Blank cells may be merged ones."""
        plain = self._plain(column)
        filled = self._filled_down(column)
        if filled is None:
            return plain
        if self._agrees_with_classes(filled):
            return filled
        blanks = list(column.cells).count("")
        if blanks > _MOSTLY_BLANK * len(column.cells):
            raise InputError(
                f"In {self._table.name}, '{column.name}' is blank in {blanks:,} of "
                f"{len(column.cells):,} rows, as "
                "merged cells are saved, but some of those have another class than the row above. "
                "Give every row its patient."
            )
        return plain

    def repeating(self, named: _Grouping | None) -> list[_Grouping]:
        """The columns that repeat as identifiers of patients do."""
        has_patients = bool(named and PATIENT_NAME.fullmatch(named.column.words))
        found = []
        for column in self._columns:
            if named and column is named.column:
                if named.repeats.size and (has_patients or named.count >= _LEAST_PATIENTS):
                    found.append(named)
            elif not column.has_fractions and not column.holds_dates:
                groupings = filter(None, (self._filled_down(column), self._plain(column)))
                found += [grouping for grouping in groupings if self._identifies(grouping, has_patients)][:1]
        return found

    def _identifies(self, grouping: _Grouping, has_patients: bool) -> bool:
        column = grouping.column
        rows = len(grouping.names)
        if not grouping.repeats.size or len(set(column.cells)) < _LEAST_PATIENTS:
            return False
        if self._rows_are_alike(grouping):
            return True
        is_named = column.is_named_as_identifier and not has_patients
        shares_classes = len(grouping.repeats) >= rows / 4 and self._shares_classes(grouping)
        if grouping.filled_down:
            return shares_classes and not has_patients and (is_named or not column.is_numeric)
        if is_named:
            return True
        if column.is_numeric:
            return shares_classes and not has_patients
        # Text such as a histology goes with the class too, but it has few values and no digits.
        are_codes = sum(any(map(str.isdigit, cell)) for cell in column.cells) > rows / 2
        has_small_groups = rows <= _USUAL_ROWS_A_PATIENT * grouping.count and all(column.cells)
        return (shares_classes and are_codes) or (has_small_groups and not has_patients)

    def _plain(self, column: Column) -> _Grouping:
        spellings: dict[str, str] = {}
        names = [
            f"line {line}" if is_gap(cell) else spellings.setdefault(cell.casefold(), cell)
            for cell, line in zip(column.cells, self._table.lines, strict=True)
        ]
        return _Grouping(column, names)

    def _filled_down(self, column: Column) -> _Grouping | None:
        if all(column.cells) or not column.cells[0]:
            return None
        names: list[str] = []
        for cell in column.cells:
            names.append(cell or names[-1])
        return _Grouping(column, names, filled_down=True)

    def _agrees_with_classes(self, grouping: _Grouping) -> bool:
        return all(
            self._classes[row] in (None, self._classes[grouping.first_rows[row]]) for row in grouping.repeats
        )

    def _shares_classes(self, grouping: _Grouping) -> bool:
        """Whether rows of one name always have one class, more often than chance would have it."""
        sizes = Counter(self._classes)
        shares = [
            sizes[self._classes[row]] / len(self._classes) for row in grouping.repeats if self._classes[row]
        ]
        return self._agrees_with_classes(grouping) and bool(np.prod(shares) < _UNLIKELY)

    def _rows_are_alike(self, grouping: _Grouping) -> bool:
        columns, ranks = self._measurements
        ranks = ranks[:, [column is not grouping.column for column in columns]]
        repeats = grouping.repeats
        if len(repeats) < _LEAST_REPEATS or ranks.shape[1] < _LEAST_COLUMNS_COMPARED:
            return False
        distances = np.linalg.norm(ranks[repeats] - ranks[grouping.first_rows[repeats]], axis=1)
        return bool(np.quantile(distances, 0.75) < _ALIKE * _distance_of_strangers(ranks))

    @cached_property
    def _measurements(self) -> tuple[list[Column], np.ndarray]:
        columns = _spread_over(
            [column for column in self._columns if len(column.distinct_numbers) > MOST_CATEGORIES]
        )
        values = np.reshape([column.numbers for column in columns], (len(columns), len(self._classes)))
        return columns, _ranks(values.T)


def copied_rows(values: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of rows that are the same, or far closer to each other than to any other row."""
    pairs = []
    first_with: dict[bytes, int] = {}
    for row, own in enumerate(values):
        if (
            np.isfinite(own).sum() >= _LEAST_FOR_EXACT_COPY
            and first_with.setdefault(own.tobytes(), row) != row
        ):
            pairs.append((first_with[own.tobytes()], row))
    step = -(-values.shape[1] // _MOST_COLUMNS_COMPARED)
    measured = [column for column in values.T[::step] if len(np.unique(column)) > MOST_CATEGORIES]
    if len(measured) >= _LEAST_FOR_NEAR_COPY:
        compared = np.transpose(measured)
        complete = np.flatnonzero(np.isfinite(compared).mean(1) > 0.5)
        if len(complete) > _LEAST_PATIENTS:
            pairs += [
                (complete[row], complete[other]) for row, other in _near_copies(_ranks(compared[complete]))
            ]
    return pairs


def _near_copies(ranks: np.ndarray) -> list[tuple[int, int]]:
    """A row's copies are its nearest neighbours, up to a leap in distance that chance would hardly give."""
    rows, features = ranks.shape
    neighbours, distances = _nearest(ranks, count=min(_MOST_COPIES + 1, rows // 4))
    leaps = distances[:, 1:] / distances[:, :-1]
    leaps[distances[:, :-1] >= _ALIKE * _distance_of_strangers(ranks)] = 0
    is_leap = leaps > max(_SMALL_LEAP, (100 * rows) ** (1 / features))
    if is_leap.any(1).mean() < _MANY_ROWS:
        # Real features are so correlated that a few strangers are that close. Lone copies must be closer.
        variances = np.linalg.eigvalsh(np.cov(ranks.T))
        dimensions = variances.sum() ** 2 / np.square(variances).sum()
        is_leap = leaps > max(_LARGE_LEAP, (100 * rows) ** (1 / dimensions))
    pairs = []
    for row in np.flatnonzero(is_leap.any(1)).tolist():
        copies = neighbours[row, : np.flatnonzero(is_leap[row])[-1] + 1]
        pairs += [(row, copy) for copy in copies.tolist()]
    return pairs


def _nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest others in order, and their distances."""
    neighbours = []
    distances = []
    for start in range(0, len(points), _ROWS_AT_ONCE):
        squares = squared_distances(points[start : start + _ROWS_AT_ONCE], points)
        np.fill_diagonal(squares[:, start:], np.inf)
        nearest = np.argsort(squares, axis=1)[:, :count]
        neighbours.append(nearest.copy())
        distances.append(np.sqrt(np.take_along_axis(squares, nearest, 1).clip(1e-12)))
    return np.vstack(neighbours), np.vstack(distances)


def _spread_over(columns: list[Column]) -> list[Column]:
    return columns[:: 1 + len(columns) // _MOST_COLUMNS_COMPARED]


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1 in each column, with a half for a gap, so that outliers do not rule the distances."""
    ranks = np.full(values.shape, 0.5)
    for place, column in enumerate(values.T):
        known = np.isfinite(column)
        ordered = np.sort(column[known])
        doubled = ordered.searchsorted(column[known]) + ordered.searchsorted(column[known], "right")
        ranks[known, place] = doubled / (2 * len(ordered))
    return ranks


def _distance_of_strangers(ranks: np.ndarray) -> float:
    return float(np.sqrt(2 * ranks.var(0).sum()))
