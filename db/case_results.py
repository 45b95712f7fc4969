"""Queries on what is kept of a case under a kind and settings: supervoxel measures, and features."""

from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from db.connection import transaction
from db.tables import CaseResultRow, CaseRow


def save(row: CaseResultRow) -> None:
    with suppress(IntegrityError), transaction() as session:  # the case may just have been deleted
        session.merge(row)


def find(kind: str, settings: Collection[str], cohort: str, case_id: int | None) -> list[CaseResultRow]:
    """The results of one case, or else of the whole cohort."""
    in_scope = CaseRow.id == case_id if case_id else CaseRow.cohort == cohort
    query = select(CaseResultRow).filter_by(kind=kind).where(CaseResultRow.settings.in_(settings))
    with transaction() as session:
        return list(session.scalars(query.join(CaseRow).where(in_scope)))
