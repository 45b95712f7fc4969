"""Finds the tables that come with scans, and joins each case to its row."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from engine.errors import InputError
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.archives import Member, copy_out
from engine.imaging.naming import stem
from engine.imaging.tumour_types import plain_words
from engine.tables.cohort_table import TableRow, read_cohort_table
from engine.tables.sheets import SHEET_SUFFIXES, NoKeyColumnError
from engine.wording import listed

FROM_TABLE = "from_table"
"""Among a found case's details: the names of those that its table gave."""

_TABLE_WORDS = ("cases", "participants", "patients", "subjects")
_LEVELS_ABOVE = 3
_MOST_LISTED = 20


@dataclass(frozen=True)
class JoinedCases:
    cases: list[FoundCase]
    table_names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Table:
    name: str
    folder: PurePosixPath
    rows: dict[str, TableRow]


def join_tables(found: Sequence[FoundCase], members: Sequence[Member]) -> JoinedCases:
    """Each case gets the row of the nearest table that lists it."""
    sheets = [member for member in members if _is_sheet(member.path.name)]
    chosen = _chosen_tables(sheets)
    tables, notes = [], []
    unused = [sheet for sheet in sheets if sheet not in chosen and sheet.path.suffix.lower() != ".txt"]
    for member in chosen:
        name = _shown_name(member.path.name, found)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                copy = Path(scratch, "table")
                copy_out([(member, copy)])
                rows, table_notes = read_cohort_table(copy, name)
        except NoKeyColumnError:
            if member.path.stem.lower() in ("cases", "participants") or len(member.path.parts) == 1:
                raise
            unused.append(member)
            continue
        tables.append(_Table(name, member.path.parent, rows))
        notes += table_notes

    cases, used = [], set()
    for case in found:
        for table, key in _rows_for(case, tables, found):
            cases.append(_joined(case, table.rows[key]))
            used.add((table.folder, key))
            break
        else:
            cases.append(case)
    notes += _notes_on_left_overs(cases, tables, used)
    if unused:
        names = list(dict.fromkeys(_shown_name(sheet.path.name, found) for sheet in unused))
        notes.append(
            f"Not read: {listed(names, 5)}. A table of cases is named cases.csv or cases.xlsx, "
            "has a column 'case', and is the only one in its folder."
        )
    return JoinedCases(cases, [table.name for table in tables], notes)


def tables_above(path: Path) -> list[Path]:
    """The table of cases of each folder just above `path`, nearest first."""
    tables = []
    for folder in _without_dots(path).parents[:_LEVELS_ABOVE]:
        try:
            names = [file.name for file in folder.iterdir() if _is_named_as_table(file.name)]
        except PermissionError:
            continue
        if names:
            tables.append(folder / min(names, key=_preference))
    return tables


def join_tables_above(joined: JoinedCases, path: Path, tables: Sequence[Path]) -> JoinedCases:
    """For the cases at `path` that have no row yet, as when it is one case's folder in a cohort's."""
    cases, names, notes = list(joined.cases), list(joined.table_names), list(joined.notes)
    for table in tables:
        waiting = [at for at, case in enumerate(cases) if FROM_TABLE not in case.details]
        if not waiting:
            break
        try:
            rows, table_notes = read_cohort_table(table, str(table))
        except NoKeyColumnError:
            continue
        way_down = _without_dots(path).relative_to(table.parent).parts
        keys = {at: _key_above(cases[at], rows, way_down, len(cases)) for at in waiting}
        for at, key in keys.items():
            if key is not None:
                cases[at] = _joined(cases[at], rows[key])
        if any(keys.values()):
            names.append(table.name)
            notes += table_notes
    return JoinedCases(cases, names, notes)


def _without_dots(path: Path) -> Path:
    """Links are not followed: a cohort is often a folder of links, with its table beside them."""
    return path.resolve() if ".." in path.parts else path.absolute()


def _key_above(
    case: FoundCase, rows: Mapping[str, TableRow], way_down: Sequence[str], case_count: int
) -> str | None:
    """Further down than one folder, a bare name such as 'baseline' could be any patient's."""
    if len(way_down) == 1 and (key := _key_in(rows, case)):
        return key
    by_words = {plain_words(key): key for key in rows}
    folders = " ".join([*way_down[:-1], stem(way_down[-1])])
    spellings = [f"{folders} {case.name}"]
    if case_count == 1:
        spellings.append(folders)
    if len(way_down) > 1 and plain_words(way_down[-2]) in plain_words(case.name):
        spellings.append(case.name)
    return next((by_words[words] for words in map(plain_words, spellings) if words in by_words), None)


def _is_sheet(name: str) -> bool:
    return name.lower().endswith(SHEET_SUFFIXES) and not name.startswith(("~$", "."))


def _is_named_as_table(name: str) -> bool:
    """Also as browsers and people rename it: 'cases (1).csv', 'Copy of patients.xlsx'."""
    words = plain_words(Path(name).stem).removeprefix("copy of ").split()
    is_copy = all(re.fullmatch(r"v?\d+|copy|final|new|list|table", word) for word in words[1:])
    return _is_sheet(name) and bool(words) and words[0] in _TABLE_WORDS and is_copy


def _preference(name: str) -> tuple[int, str]:
    plain = Path(name).stem.lower()
    return (_TABLE_WORDS.index(plain) if plain in _TABLE_WORDS else len(_TABLE_WORDS)), name


def _chosen_tables(sheets: Sequence[Member]) -> list[Member]:
    """One for each folder: the one that is named as a table of cases, or that was handed in by itself."""
    candidates = [sheet for sheet in sheets if _is_named_as_table(sheet.path.name)]
    if not candidates:
        candidates = [sheet for sheet in sheets if len(sheet.path.parts) == 1 and sheet.path.suffix != ".txt"]
    by_folder = defaultdict(list)
    for sheet in candidates:
        by_folder[sheet.path.parent].append(sheet)
    chosen = []
    for rivals in by_folder.values():
        ranks = [_preference(sheet.path.name)[0] for sheet in rivals]
        best = [sheet for sheet, rank in zip(rivals, ranks, strict=True) if rank == min(ranks)]
        if len(best) > 1:
            names = listed([sheet.path.name for sheet in best], 5)
            raise InputError(f"There are {len(best)} tables of cases: {names}. Keep one.")
        chosen.append(best[0])
    return chosen


def _shown_name(name: str, found: Sequence[FoundCase]) -> str:
    """Beside DICOM, a file may be named after its patient."""
    if _is_named_as_table(name) or not any(case.identity and case.identity.may_be_in(name) for case in found):
        return name
    return f"a file of type {Path(name).suffix}"


def _rows_for(
    case: FoundCase, tables: Sequence[_Table], found: Sequence[FoundCase]
) -> Iterator[tuple[_Table, str]]:
    """A table speaks of the cases below its folder. With none there, it speaks of all."""
    for table in sorted(tables, key=lambda table: -len(table.folder.parts)):
        key = _key_in(table.rows, case)
        if key is None:
            continue
        if _lies_in(case, table.folder) or not any(_lies_in(other, table.folder) for other in found):
            yield table, key


def _lies_in(case: FoundCase, folder: PurePosixPath) -> bool:
    files = (entry.series.members[0] if entry.series else entry.member for entry in case.entries)
    return any(file and folder in file.path.parents for file in files)


def _key_in(rows: Mapping[str, TableRow], case: FoundCase) -> str | None:
    number = case.identity.patient_id if case.identity else ""
    keys = (case.name, case.folder_name, number, case.details.get("patient", ""))
    return next((key for key in keys if key in rows), None)


def _joined(case: FoundCase, row: TableRow) -> FoundCase:
    stated: dict[str, Any] = {column: value for column, value in row.details.items() if value is not None}
    if identity := case.identity:
        attributes = stated["attributes"].items()
        stated["attributes"] = {
            name: cell for name, cell in attributes if not identity.is_in(cell, shortest=3)
        }
        for column, shortest in (
            ("patient", 2),
            ("scan_date", 8),
            ("tumour_type", 4),
            ("treatment_status", 4),
        ):
            if column in stated and identity.is_in(str(stated[column]), shortest=shortest):
                del stated[column]
    return replace(case, details={**case.details, **stated, FROM_TABLE: tuple(stated)})


def _notes_on_left_overs(
    cases: Sequence[FoundCase], tables: Sequence[_Table], used: set[tuple[PurePosixPath, str]]
) -> list[str]:
    # Beside DICOM, a table may call its cases by their patients' numbers.
    is_private = any(case.identity for case in cases)
    notes, all_unfound = [], []
    for table in tables:
        unfound = [key for key in table.rows if (table.folder, key) not in used]
        all_unfound += unfound
        if unfound:
            shown = [f"line {table.rows[key].line}" for key in unfound] if is_private else unfound
            notes.append(f"In {table.name} but not found: {listed(shown, _MOST_LISTED)}.")
    unlisted = [case.name for case in cases if FROM_TABLE not in case.details]
    if tables and unlisted:
        names = " or ".join(dict.fromkeys(table.name for table in tables))
        notes.append(f"Not in {names}: {listed(unlisted, _MOST_LISTED)}.")
    if {key.lstrip("0") for key in all_unfound} & {name.lstrip("0") for name in unlisted}:
        notes.append(
            "Some of these differ only in leading zeros, which a spreadsheet drops. Save that column as text."
        )
    return notes
