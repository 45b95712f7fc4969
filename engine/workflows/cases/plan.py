"""What an import will do: the cases that were found, joined to the table that came with them."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.archives import Member, copy_out
from engine.imaging.naming import ROLE_TITLES
from engine.tables.cohort_table import TableRow, read_cohort_table
from engine.tables.sheets import SHEET_SUFFIXES
from engine.wording import listed
from engine.workflows.cases.finding import cases_in

_TABLE_STEMS = ("cases", "participants")
_MOST_LISTED = 20


@dataclass(frozen=True)
class ImportPlan:
    cases: list[FoundCase]
    table: str | None = None
    notes: list[str] = field(default_factory=list)


def plan_import(members: Sequence[Member], where: str, uses: Mapping[str, str] | None = None) -> ImportPlan:
    found = [case.corrected(uses or {}) for case in cases_in(members, where)]
    if (member := _table_among(members)) is None:
        return ImportPlan(found)
    name = member.path.name
    with tempfile.TemporaryDirectory() as scratch:
        copy_out([(member, path := Path(scratch, "table"))])
        table, notes = read_cohort_table(path, name)
    keys = [next((key for key in _keys(case) if key in table), None) for case in found]
    unlisted = [case.name for case, key in zip(found, keys, strict=True) if key is None]
    unfound = [key for key in table if key not in set(keys)]
    # Beside DICOM, a table may call its cases by their patients' numbers.
    private = any(case.identity for case in found)
    left_over = {
        f"In {name} but not found": [f"line {table[key].line}" if private else key for key in unfound],
        f"Not in {name}": unlisted,
    }
    notes += [f"{what}: {listed(left, _MOST_LISTED)}." for what, left in left_over.items() if left]
    if {key.lstrip("0") for key in unfound} & {case.lstrip("0") for case in unlisted}:
        notes.append(
            "Some of these differ only in leading zeros, which a spreadsheet drops. Save that column as text."
        )
    joined = [_joined(case, table[key]) if key else case for case, key in zip(found, keys, strict=True)]
    return ImportPlan(joined, name, notes)


def preview_rows(cases: Sequence[FoundCase]) -> list[dict[str, str]]:
    """What each case's files were taken for, and what is known of it."""
    rows = []
    for case in cases:
        details = {**case.details, **case.details.get("attributes", {})}
        row = {"Case": case.name} | {
            title: ", ".join(entry.name for entry in case.entries if entry.role == role)
            for role, title in ROLE_TITLES.items()
        }
        row |= {column: str(value) for column, value in details.items() if value and column != "attributes"}
        try:
            case.by_role()
        except InputError as error:
            row["Problem"] = str(error)
        rows.append(row)
    has_problems = any("Problem" in row for row in rows)
    return [{"Case": "", "Problem": ""} | row for row in rows] if has_problems else rows


def _table_among(members: Sequence[Member]) -> Member | None:
    """The topmost that is named cases or participants, or else the only one that was handed in by itself."""
    sheets = [member for member in members if member.path.suffix.lower() in SHEET_SUFFIXES]
    tables = [member for member in sheets if member.path.stem.lower() in _TABLE_STEMS]
    tables = tables or [
        member for member in sheets if len(member.path.parts) == 1 and member.path.suffix != ".txt"
    ]
    top = [one for one in tables if len(one.path.parts) == min(len(other.path.parts) for other in tables)]
    top = [one for one in top if one.path.stem.lower() == "cases"] or top
    if len(top) > 1:
        raise InputError(
            f"There are {len(top)} tables of cases: {listed([one.path.name for one in top], 5)}. Keep one."
        )
    return next(iter(top), None)


def _keys(case: FoundCase) -> list[str]:
    return [
        case.name,
        case.folder_name,
        case.identity.patient_id if case.identity else "",
        case.details.get("patient", ""),
    ]


def _joined(case: FoundCase, row: TableRow) -> FoundCase:
    details: dict[str, Any] = {column: value for column, value in row.details.items() if value is not None}
    if identity := case.identity:
        details["attributes"] = {
            column: cell
            for column, cell in details["attributes"].items()
            if not identity.is_in(cell, shortest=3)
        }
        if identity.is_in(details.get("patient", "")):
            del details["patient"]
    return replace(case, details={**dict.fromkeys(row.details), **case.details, **details})
