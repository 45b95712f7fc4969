"""A cohort's table, `cases.csv`: what is known of each case besides its scans."""

import datetime
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.tables.columns import (
    CASE,
    DATE,
    PATIENT,
    SPLIT,
    TREATMENT,
    TUMOUR_TYPE,
    meanings_of,
    names_cases,
    plain_name,
)
from engine.tables.dates import HOW_TO_WRITE, tidy_dates
from engine.tables.numbers import decimal_mark, is_gap, number_of
from engine.tables.personal import remove_personal_cells
from engine.tables.sheets import Rows, read_sheet

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_TEXT_COLUMNS = (PATIENT, TUMOUR_TYPE, TREATMENT)
_KNOWN_COLUMNS = {CASE, SPLIT, DATE, *_TEXT_COLUMNS}
_ERROR_CELL = re.compile(r"#[A-ZÄÖÜ/0_]+[!?]?|#{3,}|Err:\d+")


@dataclass(frozen=True)
class TableRow:
    line: int
    details: dict[str, Any]
    """The values for the case's row in the database. None where the table says nothing."""


def read_cohort_table(path: Path, name: str) -> tuple[dict[str, TableRow], list[str]]:
    """The rows by case, or by patient if no column names cases, and notes on what could not be used."""
    headers, rows = read_sheet(path, name, CASE, "the column of folder names", plain_name, names_cases)
    columns = meanings_of(headers, name)
    key_column = CASE if CASE in columns else PATIENT
    notes = _empty_error_cells(name, columns, rows)
    keys = [cells[columns.index(key_column)] for _, cells in rows]
    notes += remove_personal_cells(name, columns, rows, _KNOWN_COLUMNS)
    for at, column in enumerate(columns):
        if column == DATE:
            tidy_dates(name, rows, at)
        elif column not in _KNOWN_COLUMNS:
            _tidy_numbers(name, rows, at)

    table: dict[str, TableRow] = {}
    for key, (line, cells) in zip(keys, rows, strict=True):
        where = f"{name}, line {line},"
        values = {column: cell for column, cell in zip(columns, cells, strict=True) if column and cell}
        if not values:
            continue
        if not key:
            raise InputError(f"{where} names no case. Fill in its '{key_column}' cell, or remove the line.")
        row = TableRow(line, _details(where, values))
        first = table.setdefault(key, row)
        if first.details != row.details:
            advice = "Keep one line for it." if key_column == CASE else "Add a column 'case' of folder names."
            raise InputError(
                f"{where} lists the {key_column} of line {first.line} again, with other values. {advice}"
            )
    return table, notes


def _empty_error_cells(name: str, columns: Sequence[str], rows: Rows) -> list[str]:
    notes = []
    for line, cells in rows:
        for at, column in enumerate(columns):
            if not _ERROR_CELL.fullmatch(cells[at]):
                continue
            found = f"{name}, line {line}, has the spreadsheet error {cells[at]} under '{column}'."
            if column in (CASE, SPLIT, PATIENT):
                raise InputError(f"{found} Mend that cell.")
            notes.append(f"{found} It is read as empty.")
            cells[at] = ""
    return notes


def _details(where: str, values: dict[str, str]) -> dict[str, Any]:
    details: dict[str, Any] = {column: values.get(column) for column in _TEXT_COLUMNS}
    if is_gap(values.get(PATIENT, "")):  # or all whose patient is 'n/a' would be one person
        details[PATIENT] = None
    details["split"] = _split(where, values.get(SPLIT, ""))
    details["scan_date"] = _date(where, values.get(DATE))
    details["attributes"] = {column: cell for column, cell in values.items() if column not in _KNOWN_COLUMNS}
    return details


def _split(where: str, cell: str) -> str | None:
    if is_gap(cell):
        return None
    if cell.lower() not in _SPLITS:
        raise InputError(f"{where} has the split '{cell}'. Use train, val or test.")
    return _SPLITS[cell.lower()]


def _date(where: str, cell: str | None) -> datetime.date | None:
    try:
        return datetime.datetime.fromisoformat(cell).date() if cell else None
    except ValueError as error:
        raise InputError(f"{where} has the date '{cell}'. {HOW_TO_WRITE}") from error


def _tidy_numbers(name: str, rows: Rows, at: int) -> None:
    """A column of numbers reads the same with either decimal mark. Codes such as 007 stay as they are."""
    filled = [(line, cells) for line, cells in rows if not is_gap(cells[at])]
    column = [cells[at] for _, cells in filled]
    if not (_are_numbers(column, ".") or _are_numbers(column, ",")):
        return
    mark = decimal_mark(name, [(line, [cells[at]]) for line, cells in filled])
    for _, cells in filled:
        if not cells[at].isdecimal():
            cells[at] = f"{number_of(cells[at], mark):.15g}"


def _are_numbers(cells: Sequence[str], mark: str) -> bool:
    return not any(math.isnan(number_of(cell, mark)) for cell in cells)
