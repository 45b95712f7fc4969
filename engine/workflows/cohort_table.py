"""A cohort's `cases.csv`: what is known of each case besides its scans."""

import csv
import datetime
import io
import re
from pathlib import Path
from typing import Any

from engine.errors import InputError

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_OWN_COLUMNS = ("patient", "tumour_type", "treatment_status")


def table_beside(path: Path) -> Path | None:
    """The `cases.csv` in a folder, in any letter case."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    return next((file for file in files if file.name.lower() == "cases.csv"), None)


def read_cohort_table(path: Path) -> dict[str, dict[str, Any]]:
    """For each case's name, the values for its row in the database."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    header, rows = _below_header(path, text)
    details: dict[str, dict[str, Any]] = {}
    for line, cells in rows:
        where = f"{path}, line {line},"
        if any(cells[len(header) :]):
            raise InputError(
                f"{where} has more cells than the header. Put quotes around a cell with a comma."
            )
        values = {column: cell for column, cell in zip(header, cells, strict=False) if column and cell}
        if not values or [_column(cell) for cell in cells] == header:
            continue
        name = values.pop("case", None)
        if name is None:
            raise InputError(f"{where} names no case. Fill in its 'case' cell, or remove the line.")
        row = _details(where, values)
        if details.setdefault(name, row) != row:
            raise InputError(f"{where} lists {name} again, with other values. Keep one line for it.")
    return details


def _below_header(path: Path, text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header is the first line with a 'case' cell, which also shows what separates cells."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        header: list[str] = []
        try:
            header = next((names for cells in reader if "case" in (names := [*map(_column, cells)])), [])
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            if header:
                raise InputError(
                    f"{path}, line {reader.line_num}, has an unmatched quote. Remove it."
                ) from error
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"{path} has two columns named '{repeated[0]}'. Rename one.")
        if header:
            return header, rows
    raise InputError(f"{path} has no column named 'case'. Give that name to the column of folder names.")


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower()).replace("tumor", "tumour")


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
