"""Keeps patients' birth dates, names, numbers and addresses in a table of cases from being stored."""

import datetime
import re

from engine.tables.dates import dates_in
from engine.tables.numbers import is_gap
from engine.tables.sheets import Rows

_BIRTH = re.compile(
    r"birth|(^|[\W_]|patient|pt)(d\W?o\W?b|ddn|b_?day|b_?date|born|geb|gebdat|gebdatum)($|[\W_])"
    r"|geburt|geboren|geboorte|naissance|nacimiento|nascita|nascimento|urodzenia|f[oøö]de?l?sels|出生|生年月日"
)
_NOT_A_DATE = re.compile(r"weight|place|country|(^|_)sex|gender|year|jahr")
_NAME = re.compile(
    r"((patient|pt|subject)'?s?_?)?((full|first|last|given|family|middle|maiden|sur|fore|vor|nach)_?)name"
    r"|((patient|pt|subject|participant|patienten)'?s?_?)?(name|initials)|name_?of_?(the_?)?patient"
    r"|pr[eé]nom|nom|nombre|nome|naam|apellidos?|cognome"
)
_NUMBER_OR_CONTACT = re.compile(
    r"((patient|pt)'?s?_?)?("
    r"mrn|ssn|(medical_?record|nhs|hospital|insurance|social_?security)_?(number|no)\.?"
    r"|(home_?|street_?|e_?mail_?)?address|e_?mail|(tele|mobile_?)?phone(_?(number|no)\.?)?"
    r")"
)
_EVENT = re.compile(
    r"surg|operat|(^|_)(op|rt|dx|fu|mri?|end)($|_)|resect|biops|diagnos|death|died|follow|progress|recurr"
    r"|relapse|treat|therap|radiat|chemo|visit|scan|study|exam|acq|admi|discharg|start|baseline|contact"
    r"|enrol|event|censor"
)
_FIRST_CLINICAL_YEAR = 1980


def remove_personal_cells(table_name: str, columns: list[str], rows: Rows, known: set[str]) -> list[str]:
    """Empties them in place, and gives a note on each column. `known` columns have a meaning of their own."""
    notes = []
    birth_columns = [at for at, column in enumerate(columns) if _is_birth_date(column)]
    births = [{date for at in birth_columns for date in dates_in(cells[at])} for _, cells in rows]
    for at, column in enumerate(columns):
        if column == "case" or not column:
            continue
        filled = [cells[at] for _, cells in rows if not is_gap(cells[at])]
        whole_column = at in birth_columns or _identifies(column)
        # Eight digits are a date only by chance, unless every cell of the column is one.
        with_compact = all(dates_in(cell) for cell in filled)
        emptied = 0
        for (_, cells), own_birth in zip(rows, births, strict=True):
            dates = dates_in(cells[at], compact=with_compact)
            unexplained = column not in known and any(_may_be_birth(date, column) for date in dates)
            if cells[at] and (whole_column or unexplained or dates & own_birth):
                cells[at] = ""
                emptied += 1
        if emptied and whole_column:
            notes.append(f"The column '{column}' of {table_name} identifies patients, and is not stored.")
        elif emptied:
            notes.append(
                f"Dates under '{column}' in {table_name} may be birth dates, and their cells are not stored. "
                "If they are not, name the column after its event, such as surgery_date."
            )
    return notes


def is_personal(column: str, cell: str) -> bool:
    """Whether a cell that an earlier version stored is clearly one that is no longer stored."""
    has_early_date = any(date.year < _FIRST_CLINICAL_YEAR for date in dates_in(cell, compact=False))
    return _identifies(column) or _is_birth_date(column) or has_early_date


def _identifies(column: str) -> bool:
    return bool(_NAME.fullmatch(column) or _NUMBER_OR_CONTACT.fullmatch(column))


def _is_birth_date(column: str) -> bool:
    return bool(_BIRTH.search(column)) and not _NOT_A_DATE.search(column)


def _may_be_birth(date: datetime.date, column: str) -> bool:
    return date.year < _FIRST_CLINICAL_YEAR or not _EVENT.search(column)
