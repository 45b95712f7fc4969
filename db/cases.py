"""Queries on the cases that have scans."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, update

from db.connection import changing, transaction
from db.files import data_dir, remove_folder
from db.tables import CaseRow
from engine.errors import InputError

_HAS_SCANS = CaseRow.folder != ""
_FINGERPRINTS = (
    select(CaseRow.id, CaseRow.scan_group, CaseRow.fingerprint)
    .where(_HAS_SCANS, CaseRow.scan_group.is_not(None))
    .order_by(CaseRow.id)
)


def folder_of(case: CaseRow) -> Path:
    return data_dir("cases") / case.folder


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
    with transaction() as session:
        return session.execute(_FINGERPRINTS).all()


def sharing_scans(case: CaseRow) -> Sequence[Any]:
    """The name and cohort of each other case of its scan group."""
    query = select(CaseRow.name, CaseRow.cohort).where(CaseRow.id != case.id, CaseRow.scan_group.is_not(None))
    with transaction() as session:
        return session.execute(query.filter_by(scan_group=case.scan_group)).all()


def earlier_scan(case: CaseRow) -> CaseRow | None:
    """The patient's last in the cohort before this one."""
    if case.scan_date is None:
        return None
    query = (
        select(CaseRow)
        .filter_by(cohort=case.cohort, patient=case.patient)
        .where(CaseRow.scan_date < case.scan_date)
    )
    with transaction() as session:
        return session.scalar(query.order_by(CaseRow.scan_date.desc(), CaseRow.id).limit(1))


def set_columns(case_id: int, **values: Any) -> None:
    with changing() as session:
        session.execute(update(CaseRow).filter_by(id=case_id).values(**values))


def add(case: CaseRow, scan_group: Callable[[Any, Sequence[Any]], str]) -> CaseRow:
    """`scan_group` is given its fingerprint and all stored ones, while no other case can be added."""
    with changing() as session:
        case.scan_group = scan_group(case.fingerprint, session.execute(_FINGERPRINTS).all())
        if session.scalar(select(CaseRow.id).filter_by(cohort=case.cohort, name=case.name)):
            raise InputError(f"Another import has just stored a case named {case.name} in '{case.cohort}'.")
        session.add(case)
    return case


def save(case: CaseRow) -> CaseRow:
    with changing() as session:
        return session.merge(case)


def remove(case: CaseRow) -> None:
    """The row goes first, so that none is left pointing at a missing file."""
    with unfinished(case):
        with changing() as session:
            session.execute(delete(CaseRow).filter_by(id=case.id))
        remove_folder(folder_of(case))


@contextmanager
def unfinished(case: CaseRow) -> Iterator[None]:
    """Marks the case's folder meanwhile. If the process is killed, a sweep removes it unless it has a row."""
    (marker := folder_of(case).with_suffix(".unfinished")).touch()
    yield
    marker.unlink(missing_ok=True)
