"""Imports all the cases at a path, for the command and the Python API."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path

from db import cases
from engine.errors import InputError
from engine.imaging.discovery.found import FoundCase
from engine.imaging.discovery.search import members_at
from engine.imaging.formats.labels import Scheme
from engine.workflows.cases.store import StoredCase, repeats_of, require_name, warnings_of
from engine.workflows.imports.plan import ImportPlan, plan_import
from engine.workflows.imports.run import import_found
from engine.workflows.jobs.parallel import spread
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.run import ensure_scores


@dataclass(frozen=True)
class ImportOutcome:
    """What became of one case. It has either a row or an error."""

    name: str
    row: StoredCase | None = None
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def plan_at(path: Path, uses: Mapping[str, str] | None = None) -> ImportPlan:
    return plan_import(members_at(path), str(path), uses, path=path)


def import_all(
    found: Sequence[FoundCase], cohort: str, scheme: Scheme | None = None, progress: Progress = silent
) -> Iterator[ImportOutcome]:
    """Gives each case's outcome as it comes. A bad case fails alone."""
    require_name("cohort", cohort)
    cases.settle_marked_folders()
    work = partial(_import_one, cohort=cohort, scheme=scheme)
    for case, outcome in spread(work, found, attrgetter("name"), "Importing", progress):
        yield ImportOutcome(case.name, error=str(outcome)) if isinstance(outcome, InputError) else outcome


def _import_one(found: FoundCase, progress: Progress, cohort: str, scheme: Scheme | None) -> ImportOutcome:
    imported = import_found(found, cohort, scheme)
    row = imported.row
    ensure_scores(row, imported.case.reference)  # of the masks that it has, if the reference is new
    warnings = [f"{row.name}: {warning}" for warning in warnings_of(row)]
    if repeats := repeats_of(row):
        warnings.append(repeats)
    return ImportOutcome(row.name, row, imported.changes, warnings)
