"""A cohort's table, `cases.csv`: what is known of each case besides its scans."""

import datetime
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.tables.numbers import decimal_mark, is_gap, number_of
from engine.tables.sheets import Rows, read_sheet

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_OWN_COLUMNS = ("patient", "tumour_type", "treatment_status")
_SYNONYMS = {"participant_id": "case", "case_id": "case", "scan_date": "date", "patient_id": "patient"}
_ERROR_CELL = re.compile(r"#[A-ZÄÖÜ/0_]+[!?]?|#{3,}|Err:\d+")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4})(?: [\d:]+)?")


@dataclass(frozen=True)
class TableRow:
    line: int
    details: dict[str, Any]
    """The values for the case's row in the database."""


def read_cohort_table(path: Path, name: str) -> tuple[dict[str, TableRow], list[str]]:
    """By case, with notes on the cells that could not be used."""
    header, rows = read_sheet(path, name, "case", "the column of folder names", column_name)
    notes = []
    for line, cells in rows:
        for at, column in enumerate(header):
            if _ERROR_CELL.fullmatch(cells[at]):
                found = f"{name}, line {line}, has the spreadsheet error {cells[at]} under '{column}'."
                if column in ("case", "split", "patient"):
                    raise InputError(f"{found} Mend that cell.")
                notes.append(f"{found} It is read as empty.")
                cells[at] = ""
    for at, column in enumerate(header):
        if column == "date":
            _tidy_dates(name, rows, at)
        elif column not in ("case", *_OWN_COLUMNS):
            _tidy_numbers(name, rows, at)
    table: dict[str, TableRow] = {}
    for line, cells in rows:
        where = f"{name}, line {line},"
        if not (
            values := {column: cell for column, cell in zip(header, cells, strict=True) if column and cell}
        ):
            continue
        if (case := values.pop("case", None)) is None:
            raise InputError(f"{where} names no case. Fill in its 'case' cell, or remove the line.")
        row = TableRow(line, _details(where, values))
        if (first := table.setdefault(case, row)).details != row.details:
            raise InputError(
                f"{where} lists the case of line {first.line} again, with other values. Keep one line for it."
            )
    return table, notes


def column_name(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip().lower()).replace("tumor", "tumour")
    return _SYNONYMS.get(name, name)


def _details(where: str, values: dict[str, str]) -> dict[str, Any]:
    split, date = values.pop("split", None), values.pop("date", None)
    if split and split.lower() not in _SPLITS:
        raise InputError(f"{where} has the split '{split}'. Use train, val or test.")
    try:
        scan_date = datetime.datetime.fromisoformat(date).date() if date else None
    except ValueError as error:
        raise InputError(
            f"{where} has the date '{date}'. Write dates as year-month-day: 2024-01-31."
        ) from error
    own = {column: values.pop(column, None) for column in _OWN_COLUMNS}
    return {**own, "split": split and _SPLITS[split.lower()], "scan_date": scan_date, "attributes": values}


def _tidy_dates(name: str, rows: Rows, at: int) -> None:
    """To year-month-day, where dots, or a number over 12 in the column, show which part is the day."""
    dated = [(line, cells, parts) for line, cells in rows if (parts := _YEAR_LAST.fullmatch(cells[at]))]
    day_first = any(int(parts[1]) > 12 or parts[2] == "." for *_, parts in dated)
    month_first = any(int(parts[3]) > 12 for *_, parts in dated)
    for line, cells, parts in dated:
        if day_first == month_first and int(parts[1]) != int(parts[3]):
            raise InputError(
                f"{name}, line {line}, has the date '{cells[at]}', and the "
                "column does not show whether day or "
                "month comes first. Write dates as year-month-day: 2024-01-31."
            )
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        with suppress(ValueError):  # reported with the other dates that cannot be read
            cells[at] = datetime.date(int(parts[4]), int(month), int(day)).isoformat()
    for _, cells in rows:
        cells[at] = "" if is_gap(cells[at]) else re.sub(r"^(\d{4})[./](\d\d)[./]", r"\1-\2-", cells[at])


def _tidy_numbers(name: str, rows: Rows, at: int) -> None:
    """A column of numbers reads the same with either decimal mark. Codes such as 007 stay as they are."""
    filled = [(line, cells) for line, cells in rows if not is_gap(cells[at])]
    if any(_are_numbers([cells[at] for _, cells in filled], mark) for mark in ".,"):
        mark = decimal_mark(name, [(line, [cells[at]]) for line, cells in filled])
        for _, cells in filled:
            cells[at] = cells[at] if cells[at].isdecimal() else f"{number_of(cells[at], mark):.15g}"


def _are_numbers(cells: Sequence[str], mark: str) -> bool:
    return not any(math.isnan(number_of(cell, mark)) for cell in cells)
