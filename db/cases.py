"""Queries on the cases that have scans."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update

from db.connection import changing, transaction
from db.files import remove_folder, room
from db.tables import CaseRow

_HAS_SCANS = CaseRow.folder != ""


def folder_of(case: CaseRow) -> Path:
    return room("cases") / case.folder


def get(case_id: int) -> CaseRow | None:
    with transaction() as session:
        return session.scalar(select(CaseRow).filter_by(id=case_id).where(_HAS_SCANS))


def find(cohort: str, name: str) -> CaseRow | None:
    with transaction() as session:
        return session.scalar(select(CaseRow).filter_by(cohort=cohort, name=name))


def list_all(cohort: str | None = None) -> list[CaseRow]:
    """Newest first."""
    query = select(CaseRow).where(_HAS_SCANS).order_by(CaseRow.id.desc())
    with transaction() as session:
        return list(session.scalars(query if cohort is None else query.filter_by(cohort=cohort)))


def cohorts() -> list[str]:
    with transaction() as session:
        return sorted(session.scalars(select(CaseRow.cohort).where(_HAS_SCANS).distinct()))


def fingerprints() -> Sequence[Any]:
    """Oldest first."""
    columns = (CaseRow.id, CaseRow.scan_group, CaseRow.fingerprint)
    query = select(*columns).where(_HAS_SCANS, CaseRow.scan_group.is_not(None)).order_by(CaseRow.id)
    with transaction() as session:
        return session.execute(query).all()


def sharing_scans(case: CaseRow) -> Sequence[Any]:
    """The name and cohort of each other case of its scan group."""
    query = select(CaseRow.name, CaseRow.cohort).where(CaseRow.id != case.id, CaseRow.scan_group.is_not(None))
    with transaction() as session:
        return session.execute(query.filter_by(scan_group=case.scan_group)).all()


def set_columns(case_id: int, **values: Any) -> None:
    with changing() as session:
        session.execute(update(CaseRow).filter_by(id=case_id).values(**values))


def save(case: CaseRow) -> CaseRow:
    with changing() as session:
        return session.merge(case)


def remove(case: CaseRow) -> None:
    """The row goes first, so that none is left pointing at a missing file."""
    with changing() as session:
        session.execute(delete(CaseRow).filter_by(id=case.id))
    remove_folder(folder_of(case))
