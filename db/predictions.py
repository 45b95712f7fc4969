"""Queries on models' masks and their scores."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.exc import IntegrityError

from db.connection import changing, transaction
from db.files import data_dir
from db.tables import CaseRow, LesionRow, PredictionRow, ScoreRow

IMPORTED = "imported"
"""The model version of a mask that was made elsewhere. No change of our preparation outdates it."""


def is_current(preparation_version: int) -> ColumnElement[bool]:
    """For a query that joins predictions to their cases."""
    prepared = (PredictionRow.preparation_version == preparation_version) | (
        PredictionRow.model_version == IMPORTED
    )
    shipped = CaseRow.folder == ""
    return (PredictionRow.scan_digest == CaseRow.scan_digest) & (prepared | shipped)


def of_case(case: CaseRow, preparation_version: int) -> dict[tuple[str, str], PredictionRow]:
    """Those made from the case's present scans, by model and model version."""
    query = select(PredictionRow).join(CaseRow).where(CaseRow.id == case.id, is_current(preparation_version))
    with transaction() as session:
        return {(row.model, row.model_version): row for row in session.scalars(query)}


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
    query = (
        select(PredictionRow.case_id, PredictionRow.file)
        .filter_by(model=model_key[0], model_version=model_key[1])
        .join(CaseRow)
        .where(
            is_current(preparation_version), CaseRow.id == case_id if case_id else CaseRow.cohort == cohort
        )
    )
    with transaction() as session:
        return {one.case_id: one.file for one in session.execute(query)}


def add(row: PredictionRow) -> bool:
    """False if another worker has stored the same result, or the case has been deleted."""
    try:
        with changing() as session:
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


def replace(row: PredictionRow) -> None:
    """Store `row` in place of what its model had for its case."""
    same = (PredictionRow.case_id == row.case_id) & (PredictionRow.model == row.model)
    _remove(same, instead=[row])


def remove_model(model: str) -> None:
    _remove(PredictionRow.model == model)


def imported_names() -> list[str]:
    """Oldest first."""
    query = select(PredictionRow.model).filter_by(model_version=IMPORTED).group_by(PredictionRow.model)
    with transaction() as session:
        return list(session.scalars(query.order_by(func.min(PredictionRow.id))))


def imported_counts(model: str) -> list[tuple[str, bool | None, int]]:
    """Cohort, what was declared of training overlap, and the number of masks."""
    groups = (CaseRow.cohort, PredictionRow.saw_case)
    query = select(*groups, func.count()).join(CaseRow).where(PredictionRow.model == model).group_by(*groups)
    with transaction() as session:
        return [
            (cohort, saw, count) for cohort, saw, count in session.execute(query.order_by(CaseRow.cohort))
        ]


def declare_overlap(model: str, cohort: str, saw_cases: bool | None) -> None:
    in_cohort = PredictionRow.case_id.in_(select(CaseRow.id).filter_by(cohort=cohort))
    imported = update(PredictionRow).filter_by(model=model, model_version=IMPORTED)
    with changing() as session:
        session.execute(imported.where(in_cohort).values(saw_case=saw_cases))


def _remove(which: ColumnElement[bool], instead: Iterable[PredictionRow] = ()) -> None:
    """The rows go first, so that none is left pointing at a missing file."""
    files = select(CaseRow.folder, PredictionRow.file, PredictionRow.maps_file).join(CaseRow).where(which)
    with changing() as session:
        removed = session.execute(files).all()
        session.execute(delete(PredictionRow).where(which))
        session.add_all(instead)
    for folder, *names in removed:
        for name in filter(None, names):
            (data_dir("cases") / folder / name).unlink(missing_ok=True)
