"""Queries on cases and their results."""

from collections import defaultdict
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from db.connection import transaction
from db.files import remove_folder, room
from db.tables import CaseRow, PredictionRow, ScoreRow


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


def save(case: CaseRow) -> CaseRow:
    with transaction() as session:
        return session.merge(case)


def remove(case: CaseRow) -> None:
    """The row goes first, so that none is left pointing at a missing file."""
    with transaction() as session:
        session.execute(delete(CaseRow).filter_by(id=case.id))
    remove_folder(folder_of(case))


def predictions(case: CaseRow, preparation_version: int) -> dict[tuple[str, str], PredictionRow]:
    """Those made from the case's present scans, by model and model version."""
    query = select(PredictionRow).filter_by(
        case_id=case.id, scan_digest=case.scan_digest, preparation_version=preparation_version
    )
    with transaction() as session:
        return {(row.model, row.model_version): row for row in session.scalars(query)}


def models_run(preparation_version: int) -> dict[int, set[tuple[str, str]]]:
    """For each case's id, the models and versions that have a prediction for its present scans."""
    query = (
        select(PredictionRow.case_id, PredictionRow.model, PredictionRow.model_version)
        .join(CaseRow)
        .where(PredictionRow.scan_digest == CaseRow.scan_digest)
        .where(PredictionRow.preparation_version == preparation_version)
    )
    found = defaultdict(set)
    with transaction() as session:
        for case_id, model, version in session.execute(query):
            found[case_id].add((model, version))
    return dict(found)


def add_results(*rows: PredictionRow | ScoreRow) -> None:
    try:
        with transaction() as session:
            session.add_all(rows)
    except IntegrityError:
        return  # another worker has stored the same result, or the case has been deleted
