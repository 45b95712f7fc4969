"""Cases from a folder or zip on this machine into the library."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.imaging.discovery import FoundCase, find_cases
from engine.imaging.labels import Scheme
from engine.imaging.reading import read_case
from engine.workflows.cohort_table import read_cohort_table, table_beside
from engine.workflows.library import StoredCase, require_name, store_case


@dataclass(frozen=True)
class ImportPlan:
    cases: list[FoundCase]
    details: Mapping[str, Mapping[str, Any]]
    notes: list[str]


def plan_import(path: Path, cohort: str) -> ImportPlan:
    """The cases at `path`, joined to the `cases.csv` beside them."""
    require_name("cohort", cohort)
    found, table = find_cases(path), table_beside(path)
    if table is None:
        return ImportPlan(found, {}, [])
    details, names = read_cohort_table(table), {case.name for case in found}
    left_over = {
        f"In {table.name} but not found": details.keys() - names,
        f"Not in {table.name}": names - details.keys(),
    }
    notes = [f"{what}: {', '.join(sorted(left))}." for what, left in left_over.items() if left]
    return ImportPlan(found, details, notes)


def import_case(
    found: FoundCase, cohort: str, scheme: Scheme | None = None, details: Mapping[str, Any] | None = None
) -> StoredCase:
    with tempfile.TemporaryDirectory() as scratch:
        files = found.on_disk(Path(scratch))
        return store_case(read_case(found.name, files, scheme), files, cohort, details)
