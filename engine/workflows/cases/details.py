"""How what an import says of a case is merged with what is stored. It adds and updates; it never empties."""

from collections.abc import Mapping
from typing import Any

from db.tables import CaseRow
from engine.tables.personal import is_personal
from engine.workflows.cases.tables import FROM_TABLE
from engine.workflows.cases.words import as_written

DETAIL_TITLES = {
    "patient": "patient",
    "scan_date": "date",
    "tumour_type": "tumour type",
    "treatment_status": "treatment",
    "split": "split",
}
# Headers and folders' names suggest these. That fills a gap, but only a table changes what is stored.
_SUGGESTED = ("patient", "scan_date", "treatment_status")
# How R, pandas and databases write an empty cell.
_MISSING = ("na", "n/a", "<na>", "nan", "null")


def merge_details(row: CaseRow, given: Mapping[str, Any]) -> list[str]:
    """Updates the row from a found case's details, and says what changed and which edits were kept."""
    changes = []
    attributes = dict(given.get("attributes") or {})
    from_table = given.get(FROM_TABLE, ())
    for column, title in DETAIL_TITLES.items():
        value = given.get(column)
        written = attributes.pop(as_written(column), None)
        stored = getattr(row, column)
        if value is None or value == stored:
            continue
        is_gap = stored is None or (column == "patient" and stored == row.name)
        is_suggested = column in _SUGGESTED and column not in from_table
        if column in (row.edited or ()):
            if not is_suggested:
                changes.append(f"{title} kept as edited, {stored or 'empty'}, though the table has {value}")
        elif not is_gap and _is_missing(value):
            changes.append(f"{title} kept as {stored}, though the table has {value}")
        elif is_gap or not is_suggested:
            changes.append(_change(title, None if is_gap else stored, value))
            set_detail(row, column, value, written)

    changes += _remove_personal_cells(row)
    for column, value in attributes.items():
        stored = row.attributes.get(column)
        if value == stored:
            continue
        if stored is not None and _is_missing(value) and not _is_missing(stored):
            changes.append(f"{column} kept as {stored}, though the table has {value}")
        else:
            changes.append(_change(column, stored, value))
            row.attributes = {**row.attributes, column: value}
    return changes


def set_detail(row: CaseRow, column: str, value: Any, written: str | None = None) -> None:
    """`written` are the table's words, where the value is the user's answer to them."""
    setattr(row, column, value)
    attributes = {name: cell for name, cell in row.attributes.items() if name != as_written(column)}
    if written:
        attributes[as_written(column)] = written
    row.attributes = attributes


def shown_attributes(row: CaseRow) -> dict[str, Any]:
    """The table's columns, without the birth dates and names that the first release let through."""
    return {column: cell for column, cell in row.attributes.items() if not is_personal(column, str(cell))}


def _remove_personal_cells(row: CaseRow) -> list[str]:
    kept = shown_attributes(row)
    removed = [column for column in row.attributes if column not in kept]
    row.attributes = kept
    return [f"{column} removed, since it identifies the patient" for column in removed]


def _is_missing(value: object) -> bool:
    return str(value).lower() in _MISSING


def _change(title: str, old: object, new: object) -> str:
    return f"{title} added: {new}" if old is None else f"{title} changed from {old} to {new}"
