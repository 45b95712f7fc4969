"""The cells of a CSV file or a workbook, below its header."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from engine.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
MAX_SHEET_BYTES = 200 * 1024**2
_LINES_WITH_HEADER = 50

Rows = list[tuple[int, list[str]]]
"""Each with its line's number."""
_Lines = Iterator[tuple[int, list[str]]]


class NoKeyColumnError(InputError):
    """The file is a table, but of something else."""


def read_sheet(
    path: Path,
    name: str,
    key: str,
    role: str,
    tidy: Callable[[str], str] = str.strip,
    is_key: Callable[[str], bool] | None = None,
) -> tuple[list[str], Rows]:
    """Gives the header, tidied, and the rows that are neither blank nor the header again.

    The header is the first line with the cell `key`, or with one that `is_key` accepts. That line also shows
    which sheet is meant, or what separates cells.
    """
    if not path.is_file():
        raise InputError(f"{name} does not exist. Check the path.")
    with path.open("rb") as file:
        content = file.read(MAX_SHEET_BYTES + 1)

    def is_named_key(cell: str) -> bool:
        return tidy(cell).casefold() == key.casefold()

    found = []
    for lines in _readings(content, name):
        if header := _find_header(lines, is_key or is_named_key):
            found.append(_checked(name, header, lines, tidy))
            if not _is_workbook(name):
                break
    if len(found) > 1:
        # A sheet that has the key's very name goes before those that have a synonym.
        found = [sheet for sheet in found if any(map(is_named_key, sheet[0]))] or found
    if len(found) > 1:
        raise InputError(f"{name} has {len(found)} sheets with a column named '{key}'. Keep one of them.")
    if not found:
        raise NoKeyColumnError(f"{name} has no column named '{key}'. Give that name to {role}.")
    return found[0]


def header_of(content: bytes, name: str) -> list[str]:
    """The names to choose a key from: those of the first line of words that is about as full as any."""
    lines = []
    for reading in _readings(content, name):
        with suppress(csv.Error):
            for _, cells in islice(reading, _LINES_WITH_HEADER):
                lines.append([cell.strip() for cell in cells if cell.strip()])
    most_cells = max(map(len, lines), default=0)
    worded = [cells for cells in lines if sum(map(_has_letters, cells)) > most_cells / 4]
    full = [cells for cells in worded if len(set(cells)) >= 0.8 * most_cells]
    header = next(iter(full or worded), [])
    return list(dict.fromkeys(header))


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _is_workbook(name: str) -> bool:
    return name.lower().endswith(WORKBOOKS)


def _readings(content: bytes, name: str) -> Iterator[_Lines]:
    if len(content) > MAX_SHEET_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_SHEET_BYTES >> 20} MB. Remove the columns that are not needed."
        )
    return _workbook(content, name) if _is_workbook(name) else _delimited(content, name)


def _find_header(lines: _Lines, is_key: Callable[[str], bool]) -> tuple[int, list[str]] | None:
    with suppress(csv.Error):  # as quotes look when the delimiter is another
        for line, cells in lines:
            if any(map(is_key, cells)):
                return line, cells
    return None


def _checked(
    name: str, header_line: tuple[int, list[str]], lines: _Lines, tidy: Callable[[str], str]
) -> tuple[list[str], Rows]:
    line, header = header_line
    header = [tidy(cell) for cell in header]
    seen: set[str] = set()
    for column in filter(None, header):
        if column in seen:
            raise InputError(f"{name} has two columns named '{column}'. Rename one.")
        seen.add(column)
    rows = []
    try:
        for line, given in lines:
            cells = [cell.strip() for cell in given]
            if any(cells[len(header) :]):
                raise InputError(
                    f"{name}, line {line}, has more cells than the header. "
                    "Put quotes around a cell with a comma."
                )
            repeats_header = all(tidy(cell) == column for cell, column in zip(cells, header, strict=False))
            if any(cells) and not repeats_header:
                padding = [""] * (len(header) - len(cells))
                rows.append((line, cells[: len(header)] + padding))
    except csv.Error as error:
        raise InputError(f"{name} has an unmatched quote below line {line}. Remove it.") from error
    return header, rows


def _delimited(content: bytes, name: str) -> Iterator[_Lines]:
    """The file's lines, split by each likely delimiter."""
    text = _decoded(content, name)
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        yield ((reader.line_num, cells) for cells in reader)


def _decoded(content: bytes, name: str) -> str:
    with suppress(UnicodeDecodeError):  # guessing would take UTF-8 with many symbols for something else
        return content.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    # What Excel writes. Given all encodings, it takes the few accents of a short table for another script.
    decoded = from_bytes(content, cp_isolation=["utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(f"{name} is neither Unicode nor Western European text. Save it as 'CSV UTF-8'.")
    return str(decoded)


def _workbook(content: bytes, name: str) -> Iterator[_Lines]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [
                book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
                for title in book.sheet_names
            ]
    except CalamineError as error:
        raise InputError(
            f"{name} is damaged, or locked with a password. Save it again, or as CSV."
        ) from error
    for sheet in sheets:
        yield enumerate(([_text(cell) for cell in cells] for cells in sheet), 1)


def _text(cell: object) -> str:
    # A number's exponent form cannot be taken for one with a thousands separator.
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.16e}"
    return str(cell)
