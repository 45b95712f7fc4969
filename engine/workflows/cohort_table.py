"""A cohort's `cases.csv`: what is known of each case besides its scans."""

import datetime
import re
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.workflows.sheets import read_sheet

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
    header, rows = read_sheet(path, str(path), "case", "the column of folder names", column_name)
    details: dict[str, dict[str, Any]] = {}
    for line, cells in rows:
        where = f"{path}, line {line},"
        values = {column: cell for column, cell in zip(header, cells, strict=False) if column and cell}
        if not values:
            continue
        name = values.pop("case", None)
        if name is None:
            raise InputError(f"{where} names no case. Fill in its 'case' cell, or remove the line.")
        row = _details(where, values)
        if details.setdefault(name, row) != row:
            raise InputError(f"{where} lists {name} again, with other values. Keep one line for it.")
    return details


def column_name(cell: str) -> str:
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
