"""Queries on what the user has said that words in tables mean."""

from sqlalchemy import select

from db.connection import transaction
from db.tables import MeaningRow


def save(detail: str, words: str, meaning: str) -> None:
    with transaction() as session:
        session.merge(MeaningRow(detail=detail, words=words, meaning=meaning))


def list_all() -> dict[tuple[str, str], str]:
    with transaction() as session:
        return {(row.detail, row.words): row.meaning for row in session.scalars(select(MeaningRow))}
