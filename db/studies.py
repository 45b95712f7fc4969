"""Queries on classification studies."""

from sqlalchemy import delete, select, update

from db.connection import transaction
from db.tables import StudyRow


def add(name: str, record: bytes) -> int:
    with transaction() as session:
        row = StudyRow(name=name, record=record)
        session.add(row)
    return row.id


def list_all() -> list[StudyRow]:
    """Newest first, without their records."""
    with transaction() as session:
        return list(session.scalars(select(StudyRow).order_by(StudyRow.id.desc())))


def record_of(study_id: int) -> bytes | None:
    with transaction() as session:
        return session.scalar(select(StudyRow.record).filter_by(id=study_id))


def replace_record(study_id: int, old: bytes, new: bytes) -> bool:
    """False if someone else changed or removed it first."""
    with transaction() as session:
        change = update(StudyRow).filter_by(id=study_id, record=old).values(record=new).returning(StudyRow.id)
        return session.scalar(change) is not None


def remove(study_id: int) -> None:
    with transaction() as session:
        session.execute(delete(StudyRow).filter_by(id=study_id))
