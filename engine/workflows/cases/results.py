"""What has been computed of stored cases, kept until anything that it was computed from changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from db import case_results
from db.tables import CaseResultRow
from engine.workflows.cases.store import StoredCase

Values = dict[str, Any]
"""Anything that JSON can hold."""


@dataclass(frozen=True)
class ResultKey:
    row: StoredCase
    settings: str
    """A case has one result of a kind for each of these."""
    inputs: str
    """The digests and versions that the result depends on. With others, it is out of date."""


def find_results(kind: str, keys: Sequence[ResultKey]) -> dict[ResultKey, Values]:
    """Those that are stored and up to date, for cases of one cohort."""
    if not keys:
        return {}
    wanted = {(key.row.id, key.settings, key.inputs): key for key in keys}
    settings = {key.settings for key in keys}
    found = {}
    for result in case_results.find(kind, settings, *scope_of([key.row for key in keys])):
        key = wanted.get((result.case_id, result.settings, result.inputs))
        if key:
            found[key] = result.values
    return found


def save_result(kind: str, key: ResultKey, values: Values) -> None:
    row = CaseResultRow(
        case_id=key.row.id, kind=kind, settings=key.settings, inputs=key.inputs, values=values
    )
    case_results.save(row)


def scope_of(rows: Sequence[StoredCase]) -> tuple[str, int | None]:
    """What to ask the database for: the cohort, and the case's id if there is only one case."""
    first = rows[0]
    if all(row.id == first.id for row in rows):
        return first.cohort, first.id
    return first.cohort, None
