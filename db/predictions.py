"""Queries on models' masks and their scores."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from db.connection import changing, transaction
from db.files import data_dir
from db.tables import CaseRow, LesionRow, PredictionRow, ScoreRow

IMPORTED = "imported"
"""The model version of a mask that was made elsewhere. No change of our preparation outdates it."""
CORRECTION = "correction"
"""The model version of a mask that belongs to its case alone, and is no model's."""
NOT_OURS = (IMPORTED, CORRECTION)


def is_current(preparation_version: int) -> ColumnElement[bool]:
    """For a query that joins predictions to their cases."""
    prepared = PredictionRow.preparation_version == preparation_version
    made_elsewhere = PredictionRow.model_version.in_(NOT_OURS)
    shipped = CaseRow.folder == ""
    return (PredictionRow.scan_digest == CaseRow.scan_digest) & (prepared | made_elsewhere | shipped)


def of_case(case: CaseRow, preparation_version: int) -> dict[tuple[str, str], PredictionRow]:
    """Those made from the case's present scans, by model and model version."""
    query = select(PredictionRow).join(CaseRow).where(CaseRow.id == case.id, is_current(preparation_version))
    with transaction() as session:
        return {(row.model, row.model_version): row for row in session.scalars(query)}


def all_of_case(case_id: int) -> list[PredictionRow]:
    """Outdated ones too, oldest first."""
    query = select(PredictionRow).filter_by(case_id=case_id).order_by(PredictionRow.id)
    with transaction() as session:
        return list(session.scalars(query))


def correction_names(case_id: int) -> list[str]:
    """Gives the oldest first."""
    query = select(PredictionRow.model).filter_by(case_id=case_id, model_version=CORRECTION)
    with transaction() as session:
        return list(session.scalars(query.order_by(PredictionRow.id)))


def models_run(preparation_version: int) -> dict[int, set[tuple[str, str]]]:
    """For each case's id, the models and versions that have a prediction for its present scans."""
    query = (
        select(PredictionRow.case_id, PredictionRow.model, PredictionRow.model_version)
        .join(CaseRow)
        .where(is_current(preparation_version), CaseRow.folder != "")
    )
    found = defaultdict(set)
    with transaction() as session:
        for case_id, model, version in session.execute(query):
            found[case_id].add((model, version))
    return dict(found)


def mask_files(
    model_key: tuple[str, str], preparation_version: int, cohort: str, case_id: int | None
) -> dict[int, str]:
    """By case id, the files of a model's masks: of one case, or else of the whole cohort."""
    name, version = model_key
    in_scope = CaseRow.id == case_id if case_id else CaseRow.cohort == cohort
    query = (
        select(PredictionRow.case_id, PredictionRow.file)
        .filter_by(model=name, model_version=version)
        .join(CaseRow)
        .where(is_current(preparation_version), in_scope)
    )
    with transaction() as session:
        return {mask.case_id: mask.file for mask in session.execute(query)}


def add(row: PredictionRow) -> bool:
    """False if another worker has stored the same result, or the case was deleted or got other scans."""
    try:
        with changing() as session:
            if not _file_is_in_case(session, row):
                return False
            session.add(row)
    except IntegrityError:
        return False
    return True


def rescore(prediction_id: int, scores: list[ScoreRow], lesions: list[LesionRow]) -> None:
    """In place of the prediction's other scores."""
    with suppress(IntegrityError), changing() as session:  # it may just have been deleted
        for table in (ScoreRow, LesionRow):
            session.execute(delete(table).filter_by(prediction_id=prediction_id))
        rows: list[ScoreRow | LesionRow] = [*scores, *lesions]
        for row in rows:
            row.prediction_id = prediction_id
        session.add_all(rows)


def replace(row: PredictionRow) -> bool:
    """Stores it in place of what its model had for its case. False if the case is no longer as it was."""
    with changing() as session:
        if not _file_is_in_case(session, row):
            return False
        files = _delete(session, _of_model(row.model) & (PredictionRow.case_id == row.case_id))
        session.add(row)
    _unlink(files)
    return True


def remove_model(model: str) -> None:
    _remove(_of_model(model))


def remove(prediction_id: int) -> None:
    _remove(PredictionRow.id == prediction_id)


def imported_names() -> list[str]:
    """Gives the oldest first."""
    query = select(PredictionRow.model).filter_by(model_version=IMPORTED).group_by(PredictionRow.model)
    with transaction() as session:
        return list(session.scalars(query.order_by(func.min(PredictionRow.id))))


def imported_counts(model: str) -> list[tuple[str, bool | None, int]]:
    """Cohort, what was declared of training overlap, and the number of masks."""
    groups = (CaseRow.cohort, PredictionRow.saw_case)
    query = select(*groups, func.count()).join(CaseRow).where(_of_model(model)).group_by(*groups)
    with transaction() as session:
        return [
            (cohort, saw, count) for cohort, saw, count in session.execute(query.order_by(CaseRow.cohort))
        ]


def declare_overlap(model: str, cohort: str, saw_cases: bool | None) -> None:
    in_cohort = PredictionRow.case_id.in_(select(CaseRow.id).filter_by(cohort=cohort))
    imported = update(PredictionRow).filter_by(model=model, model_version=IMPORTED)
    with changing() as session:
        session.execute(imported.where(in_cohort).values(saw_case=saw_cases))


def _of_model(model: str) -> ColumnElement[bool]:
    return (PredictionRow.model == model) & (PredictionRow.model_version != CORRECTION)


def _file_is_in_case(session: Session, row: PredictionRow) -> bool:
    folder = session.scalar(select(CaseRow.folder).filter_by(id=row.case_id))
    return folder is not None and (data_dir("cases") / folder / row.file).exists()


def _remove(which: ColumnElement[bool]) -> None:
    """The rows go first, so that none is left pointing at a missing file."""
    with changing() as session:
        files = _delete(session, which)
    _unlink(files)


def _delete(session: Session, which: ColumnElement[bool]) -> list[Path]:
    """Deletes the rows, and gives their files."""
    query = select(CaseRow.folder, PredictionRow.file, PredictionRow.maps_file).join(CaseRow).where(which)
    removed = session.execute(query).all()
    session.execute(delete(PredictionRow).where(which))
    return [data_dir("cases") / folder / name for folder, *names in removed for name in names if name]


def _unlink(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
