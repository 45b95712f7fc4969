"""Dates as people write them in tables."""

import datetime
import re
from contextlib import suppress

from engine.errors import InputError
from engine.tables.numbers import is_gap
from engine.tables.sheets import Rows

HOW_TO_WRITE = "Write dates as year-month-day: 2024-01-31."

# How each month's name starts in English, German, French, Spanish, Italian and Dutch.
_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "sep|set",
    "o[ck]t|ott",
    "nov",
    "d[eé][cz]|dic",
)
_MONTH = rf"(?P<month>(?:{'|'.join(_MONTHS)})[^\W\d]{{0,7}})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_GAP = r"(?:[ ,./-]|\bde\b|\bof\b)*"
_WITH_MONTH_NAME = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        f"{_DAY}{_GAP}{_MONTH}{_GAP}{_YEAR}",
        rf"\b{_MONTH}{_GAP}{_DAY}[ ,./-]+{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    )
]
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})(?:[./-] ?|年| )(\d\d?)(?:[./-] ?|月| )(\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([./-] ?)(\d\d?)\2(\d{4}|\d\d)(?![\d]|\.\d)")
_COMPACT = re.compile(r"(?<![\w.])\d{8}(?![\w.])")
_TIME = re.compile(r"[ T]+\d\d?:\d\d.*$")
_YEARS = range(1880, 2100)


def dates_in(text: str, *, compact: bool = True) -> set[datetime.date]:
    """Every date that a part of the text can be read as. `compact` ones are eight digits."""
    readings: list[tuple[str, str, str]] = _YEAR_FIRST.findall(text)
    for first, _, second, year in _YEAR_LAST.findall(text):
        readings += [(year, first, second), (year, second, first)]
    for pattern in _WITH_MONTH_NAME:
        readings += [(part["year"], _month(part["month"]), part["day"]) for part in pattern.finditer(text)]
    if compact:
        for digits in _COMPACT.findall(text):
            readings.append((digits[:4], digits[4:6], digits[6:]))
            readings += [(digits[4:], digits[2:4], digits[:2]), (digits[4:], digits[:2], digits[2:4])]
    dates = set()
    for year, month, day in readings:
        with suppress(ValueError):
            dates.add(datetime.date(_full_year(year), int(month), int(day)))
    return {date for date in dates if date.year in _YEARS}


def tidy_dates(table_name: str, rows: Rows, at: int) -> None:
    """Rewrites a column as year-month-day. What is no date stays, to be refused by the caller."""
    year_last = []
    for line, cells in rows:
        text = _TIME.sub("", cells[at])
        if is_gap(text):
            cells[at] = ""
        elif parts := _YEAR_LAST.fullmatch(text):
            if len(parts[4]) == 4:
                year_last.append((line, cells, parts))
        elif re.search(r"\d{4}", text) and len(dates := dates_in(text, compact=False)) == 1:
            cells[at] = dates.pop().isoformat()

    day_first = any(int(parts[1]) > 12 or "." in parts[2] for _, _, parts in year_last)
    month_first = any(int(parts[3]) > 12 for _, _, parts in year_last)
    for line, cells, parts in year_last:
        if day_first == month_first and int(parts[1]) != int(parts[3]):
            raise InputError(
                f"{table_name}, line {line}, has the date '{cells[at]}', and the column does not show "
                f"whether day or month comes first. {HOW_TO_WRITE}"
            )
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        with suppress(ValueError):
            cells[at] = datetime.date(int(parts[4]), int(month), int(day)).isoformat()


def _month(name: str) -> str:
    return next(str(number) for number, starts in enumerate(_MONTHS, 1) if re.match(starts, name, re.I))


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    this_century = 2000 + int(year)
    return this_century if this_century <= datetime.date.today().year else this_century - 100
