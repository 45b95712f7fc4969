"""Queries on the supervoxel lab's results."""

from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from db.connection import transaction
from db.tables import CaseRow, SupervoxelRow


def save(row: SupervoxelRow) -> None:
    with suppress(IntegrityError), transaction() as session:  # the case may just have been deleted
        session.merge(row)


def find(kind: str, settings: Collection[str], cohort: str, case_id: int | None) -> list[SupervoxelRow]:
    """Of one case, or else of the whole cohort."""
    query = (
        select(SupervoxelRow).filter_by(kind=kind).where(SupervoxelRow.settings.in_(settings)).join(CaseRow)
    )
    with transaction() as session:
        return list(
            session.scalars(query.where(CaseRow.id == case_id if case_id else CaseRow.cohort == cohort))
        )
