"""Numbers as spreadsheets write them: with a point or a comma, thousands, per cent, and many kinds of gap."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from engine.errors import InputError
from engine.tables.sheets import Rows

_GAP = re.compile(
    r"|n\.?/?a\.?|-?nan|null|none|missing|unknown|[-?.\u2013\u2014]+|[+-]?(inf(inity)?|\u221e)|#.*|err:\d+",
    re.IGNORECASE,
)
_ERROR = re.compile(r"|#[A-Z/0_]{3,}[!?]?|#{2,}|err:\d+", re.IGNORECASE)
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d*|"
        rf"[1-9]\d{{0,2}}([{other} '\u2019]\d{{3}})+)"
        rf"([{mark}]\d*)?(?<=[\d{mark}])([eE][+-]?\d+)?\s?%?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: re.compile(rf"[0-9eE+\n{mark}-]*") for mark in ".,"}
_LARGEST = 1e150
_ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_DECORATION = re.compile(r"[^\d.,eE+-]")


def is_gap(cell: str) -> bool:
    """Whether a cell among numbers or dates says that there is no value."""
    return bool(_GAP.fullmatch(cell))


def is_empty_or_error(cell: str) -> bool:
    """The only gaps in a column of text, where 'none' and '-' are values."""
    return bool(_ERROR.fullmatch(cell))


def number_of(cell: str, mark: str) -> float:
    """NaN unless it is a finite number with this decimal mark."""
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").removeprefix("'")
    cell = _ACCOUNTANTS_MINUS.sub(r"-\1\2", cell)
    if not _NUMBER[mark].fullmatch(cell):
        return math.nan
    thousands = "," if mark == "." else "."
    try:
        number = float(_DECORATION.sub("", cell).replace(thousands, "").replace(",", "."))
    except ValueError:
        return math.nan
    if abs(number) >= _LARGEST:
        return math.nan
    return number / 100 if cell.endswith("%") else number


def numbers_of(cells: Sequence[str], mark: str) -> np.ndarray:
    """As `number_of` for each, but a hundred times as fast on a column of plain numbers."""
    joined = "\n".join(cells)
    if _PLAIN[mark].fullmatch(joined):
        with suppress(ValueError):
            numbers = np.array([cell or "nan" for cell in joined.replace(mark, ".").split("\n")], float)
            return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan).reshape(len(cells))
    return np.array([number_of(cell, mark) for cell in cells])


def decimal_mark(name: str, rows: Rows) -> str:
    """The one that the cells show. A cell such as 1,234 shows neither."""
    shown: dict[str, tuple[int, str]] = {}
    doubtful = None
    open_rows = ((line, cells) for line, cells in rows if "." not in shown or "," in "".join(cells))
    for line, cell in ((line, cell) for line, cells in open_rows for cell in cells):
        if "," in shown and "." not in cell:  # it can show nothing new
            continue
        if "," in cell or ("." in cell and "." not in shown):
            fits = [mark for mark in ".," if not math.isnan(number_of(cell, mark))]
            if len(fits) == 1:
                shown.setdefault(fits[0], (line, cell))
            elif fits and "," in cell:
                doubtful = doubtful or (line, cell)
    if len(shown) == 2:
        (line, cell), (other_line, other) = shown.values()
        raise InputError(
            f"{name} has {cell} in line {line}, but {other} in line {other_line}. Use one decimal mark."
        )
    if doubtful and not shown:
        raise InputError(
            f"{name}, line {doubtful[0]}, has {doubtful[1]}, whose comma may mark decimals or thousands. "
            "Save it with decimal points and no thousands separators."
        )
    return next(iter(shown), ".")
