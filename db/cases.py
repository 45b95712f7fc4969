"""Queries on cases."""

from pathlib import Path

from sqlalchemy import delete, select

from db.connection import transaction
from db.files import remove_folder, room
from db.tables import CaseRow


def folder_of(case: CaseRow) -> Path:
    return room("cases") / case.folder


def get(case_id: int) -> CaseRow | None:
    with transaction() as session:
        return session.get(CaseRow, case_id)


def find(cohort: str, name: str) -> CaseRow | None:
    with transaction() as session:
        return session.scalar(select(CaseRow).filter_by(cohort=cohort, name=name))


def list_all(cohort: str | None = None) -> list[CaseRow]:
    """Newest first."""
    query = select(CaseRow).order_by(CaseRow.id.desc())
    with transaction() as session:
        return list(session.scalars(query if cohort is None else query.filter_by(cohort=cohort)))


def cohorts() -> list[str]:
    with transaction() as session:
        return sorted(session.scalars(select(CaseRow.cohort).distinct()))


def save(case: CaseRow) -> CaseRow:
    with transaction() as session:
        return session.merge(case)


def remove(case: CaseRow) -> None:
    """The row goes first, so that none is left pointing at a missing file."""
    with transaction() as session:
        session.execute(delete(CaseRow).filter_by(id=case.id))
    remove_folder(folder_of(case))
