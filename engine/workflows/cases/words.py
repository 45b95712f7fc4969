"""Words for a tumour type or a treatment that Tumorboard does not know, and what the user says they mean.

An answer replaces the words in each case, and keeps them among its table's columns, so it can be changed.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.errors import InputError, unknown_name
from engine.imaging.details import Treatment, treatment_of
from engine.imaging.discovery.found import FoundCase
from engine.imaging.tumour_types import TumourType, plain_words, tumour_type_of

TITLES = {"tumour_type": "tumour type", "treatment_status": "treatment status"}
MEANINGS = {
    "tumour_type": [str(kind) for kind in TumourType if kind is not TumourType.UNRECOGNISED],
    "treatment_status": [str(kind) for kind in Treatment if kind is not Treatment.UNRECOGNISED],
}
"""The answers that can be given, by column."""


@dataclass(frozen=True)
class UnknownWords:
    column: str
    """A key of `MEANINGS`."""
    text: str
    case_count: int

    @property
    def title(self) -> str:
        return TITLES[self.column]


def as_written(column: str) -> str:
    """The name of the attribute that keeps the words which an answer has replaced."""
    return f"{column}_as_written"


def unknown_words() -> list[UnknownWords]:
    """Those of all stored cases."""
    from db import cases  # commands on files load the database only if they must

    return unknown_among({column: getattr(row, column) for column in TITLES} for row in cases.list_all())


def unknown_among(details_of_cases: Iterable[Mapping[str, Any]]) -> list[UnknownWords]:
    spellings = defaultdict(list)
    for details in details_of_cases:
        for column in TITLES:
            if _is_unknown(column, details.get(column)):
                spellings[column, plain_words(details[column])].append(details[column])
    return [UnknownWords(column, texts[0], len(texts)) for (column, _), texts in sorted(spellings.items())]


def answer(column: str, text: str, meaning: str) -> int:
    """Says what the words mean, in stored cases and in all later ones. Gives the number of stored cases."""
    from db import cases, meanings

    if _is_unknown(column, meaning):
        raise unknown_name(TITLES[column], meaning, MEANINGS[column])
    if not _is_unknown(column, text):
        raise InputError(f"'{text}' is known already, as {_meaning(column, text)}. Edit the cases instead.")
    meaning = _meaning(column, meaning)
    words = plain_words(text)
    meanings.save(column, words, meaning)
    changed = 0
    with cases.editing_all() as rows:
        for row in rows:
            written = row.attributes.get(as_written(column), getattr(row, column))
            if plain_words(written) == words:
                setattr(row, column, meaning)
                row.attributes = {**row.attributes, as_written(column): written}
                changed += 1
    return changed


def answers() -> dict[tuple[str, str], str]:
    """Each meaning that was given, by column and words."""
    from db import meanings

    return meanings.list_all()


def with_answers(found: Sequence[FoundCase]) -> list[FoundCase]:
    if not unknown_among(case.details for case in found):
        return list(found)
    given = answers()
    return [replace(case, details=_answered(case.details, given)) for case in found]


def _answered(details: Mapping[str, Any], given: Mapping[tuple[str, str], str]) -> dict[str, Any]:
    answered = dict(details)
    for column in TITLES:
        if meaning := given.get((column, plain_words(details.get(column)))):
            answered[column] = meaning
            answered["attributes"] = {**answered.get("attributes", {}), as_written(column): details[column]}
    return answered


def _meaning(column: str, text: str | None) -> str:
    return str(tumour_type_of(text) if column == "tumour_type" else treatment_of(text))


def _is_unknown(column: str, text: str | None) -> bool:
    return _meaning(column, text) not in MEANINGS[column]
