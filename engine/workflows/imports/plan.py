"""What an import will do: the cases that were found, joined to the table that came with them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import InputError
from engine.imaging.discovery.found import FoundCase, left_over_notes
from engine.imaging.formats.archives import Member
from engine.imaging.loading.recognition import with_recognised_roles
from engine.imaging.naming import ROLE_TITLES
from engine.wording import counted, listed
from engine.workflows.cases.finding import cases_in
from engine.workflows.cases.tables import FROM_TABLE, join_tables, join_tables_above, tables_above
from engine.workflows.cases.words import unknown_among, with_answers


@dataclass(frozen=True)
class ImportPlan:
    cases: list[FoundCase]
    table: str | None = None
    notes: list[str] = field(default_factory=list)


def plan_import(
    members: Sequence[Member],
    where: str,
    uses: Mapping[str, str] | None = None,
    *,
    path: Path | None = None,
    may_read: Callable[[Path], bool] = lambda _: True,
) -> ImportPlan:
    """With the `path` that the members are from, a table in a folder above it counts too."""
    found = [with_recognised_roles(case.corrected(uses or {})) for case in cases_in(members, where)]
    joined = join_tables(found, members)
    if path:
        joined = join_tables_above(joined, path, list(filter(may_read, tables_above(path))))
    cases = with_answers(joined.cases)
    notes = left_over_notes(found) + joined.notes + _notes_on_splits(cases)
    notes += [
        f"The {words.title} '{words.text}' ({counted(words.case_count, 'case')}) is not recognised. "
        "Until you say what it means, these cases get no estimate."
        for words in unknown_among(case.details for case in cases)
    ]
    return ImportPlan(cases, ", ".join(joined.table_names) or None, notes)


def _notes_on_splits(cases: Sequence[FoundCase]) -> list[str]:
    splits_of_patient = defaultdict(set)
    for case in cases:
        if case.details.get("patient") and case.details.get("split"):
            splits_of_patient[case.details["patient"]].add(case.details["split"])
    divided = [patient for patient, splits in splits_of_patient.items() if len(splits) > 1]
    if not divided:
        return []
    return [f"In more than one split: {listed(divided, 5)}. Give each patient one split before training."]


def preview_rows(cases: Sequence[FoundCase]) -> list[dict[str, str]]:
    """What each case's files were taken for, and what is known of it."""
    rows = [_preview_row(case) for case in cases]
    if any("Problem" in row for row in rows):
        return [{"Case": "", "Problem": ""} | row for row in rows]
    return rows


def _preview_row(case: FoundCase) -> dict[str, str]:
    row = {"Case": case.name}
    for role, title in ROLE_TITLES.items():
        row[title] = ", ".join(entry.name for entry in case.with_role(role))
    details = {**case.details, **case.details.get("attributes", {})}
    for column, value in details.items():
        if value and column not in ("attributes", FROM_TABLE):
            row[column] = str(value)
    if cautions := case.cautions():
        row["Notes"] = " ".join(map(str, cautions))
    try:
        case.by_role()
    except InputError as error:
        row["Problem"] = str(error)
    return row
