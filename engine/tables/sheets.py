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

Rows = list[tuple[int, list[str]]]
"""Each with its line's number."""


def read_sheet(
    path: Path, name: str, key: str, role: str, tidy: Callable[[str], str] = str.strip
) -> tuple[list[str], Rows]:
    """The header, tidied, and the rows that are neither blank nor the header again.

    The header is the first line with the cell `key`, which also shows the sheet, or what separates cells.
    """
    if not path.is_file():
        raise InputError(f"{name} does not exist. Check the path.")
    with path.open("rb") as file:
        content, found = file.read(MAX_SHEET_BYTES + 1), []
    for lines in _readings(content, name):
        header: list[str] = []
        line = 0
        try:
            for line, cells in lines:  # noqa: B007 (for the message)
                if key.casefold() in (tidy(cell).casefold() for cell in cells):
                    header = [tidy(cell) for cell in cells]
                    break
            if header:
                found.append(_checked(name, header, lines, tidy))
        except csv.Error as error:
            if header:
                raise InputError(f"{name} has an unmatched quote below line {line}. Remove it.") from error
        if found and not name.lower().endswith(WORKBOOKS):
            break
    if len(found) > 1:
        raise InputError(f"{name} has {len(found)} sheets with a column named '{key}'. Keep one of them.")
    if not found:
        raise InputError(f"{name} has no column named '{key}'. Give that name to {role}.")
    return found[0]


def header_of(content: bytes, name: str) -> list[str]:
    """The names to choose a key from: those of the first line that is about as full as any."""
    lines = []
    for reading in _readings(content, name):
        with suppress(csv.Error):
            lines += [[cell.strip() for cell in cells if cell.strip()] for _, cells in islice(reading, 50)]
    most = max(map(len, lines), default=0)
    worded = (cells for cells in lines if 2 * sum(any(map(str.isalpha, cell)) for cell in cells) > most / 2)
    return list(dict.fromkeys(max(worded, key=lambda cells: len(set(cells)) >= 0.8 * most, default=[])))


def _readings(content: bytes, name: str) -> Iterator[Iterator[tuple[int, list[str]]]]:
    if len(content) > MAX_SHEET_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_SHEET_BYTES >> 20} MB. Remove the columns that are not needed."
        )
    return _workbook(content, name) if name.lower().endswith(WORKBOOKS) else _delimited(content, name)


def _checked(
    name: str, header: list[str], lines: Iterator[tuple[int, list[str]]], tidy: Callable[[str], str]
) -> tuple[list[str], Rows]:
    seen: set[str] = set()
    for column in filter(None, header):
        if column in seen:
            raise InputError(f"{name} has two columns named '{column}'. Rename one.")
        seen.add(column)
    rows = []
    for line, given in lines:
        cells = [cell.strip() for cell in given]
        if any(cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}, has more cells than the header. Put quotes around a cell with a comma."
            )
        if any(cells) and not all(tidy(cell) == column for cell, column in zip(cells, header, strict=False)):
            rows.append((line, (cells + [""] * len(header))[: len(header)]))
    return header, rows


def _delimited(content: bytes, name: str) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """The file's lines, split by each likely delimiter."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        yield ((reader.line_num, cells) for cells in reader)


def _workbook(content: bytes, name: str) -> Iterator[Iterator[tuple[int, list[str]]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [
                book.get_sheet_by_name(one, load_merged_cells=False).to_python(skip_empty_area=False)
                for one in book.sheet_names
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
