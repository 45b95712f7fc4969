"""Queries over many cases at once. They give plain rows, since objects would cost ten times as much."""

from collections import namedtuple
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Select, Table, delete, func, insert, select

from db.connection import changing, transaction
from db.predictions import is_current
from db.tables import CaseRow, LesionRow, PredictionRow, ScoreRow

Rows = Sequence[Any]
RESULT_TABLES: dict[str, Any] = {
    row.__tablename__: row.__table__ for row in (PredictionRow, ScoreRow, LesionRow)
}
_CASE_COLUMNS = (
    *("id", "name", "patient", "scan_group", "fingerprint", "split", "tumour_type", "treatment_status"),
    *("attributes", "synthetic", "files", "reference_digest", "reference_volumes_ml", "failures"),
)


def _all(query: Select[Any]) -> Rows:
    """As named tuples, whose fields are read many times faster than those of SQLAlchemy's rows."""
    with transaction() as session:
        result = session.connection().execute(query)
        return list(map(_row_type(tuple(result.keys()))._make, result.all()))


@cache
def _row_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("Row", fields)


def cohorts_with_references() -> list[str]:
    """The one that was added to last comes first."""
    query = select(CaseRow.cohort).where(CaseRow.reference_digest.is_not(None)).group_by(CaseRow.cohort)
    return [cohort for (cohort,) in _all(query.order_by(func.max(CaseRow.id).desc()))]


def cases_of(cohort: str) -> Rows:
    columns = [getattr(CaseRow, name) for name in _CASE_COLUMNS]
    return _all(select(*columns).filter_by(cohort=cohort).order_by(CaseRow.name))


def _of_cohort(cohort: str, preparation_version: int, *columns: Any) -> Select[Any]:
    query = select(*columns).select_from(CaseRow).join(PredictionRow)
    return query.where(CaseRow.cohort == cohort, is_current(preparation_version))


def predictions_of(cohort: str, preparation_version: int) -> Rows:
    """`rules` are those that each was scored by against the present reference, if it has been."""
    present = (ScoreRow.prediction_id == PredictionRow.id) & (
        ScoreRow.reference_digest == CaseRow.reference_digest
    )
    rules = select(ScoreRow.rules).where(present).limit(1).scalar_subquery().label("rules")
    names = ("id", "case_id", "model", "model_version", "seconds", "memory_gb", "device", "saw_case")
    return _all(
        _of_cohort(cohort, preparation_version, *(getattr(PredictionRow, name) for name in names), rules)
    )


def scores_of(cohort: str, region: str, columns: Sequence[str]) -> Rows:
    """A prediction's id, then `columns`, for the present references."""
    query = select(ScoreRow.prediction_id, *(getattr(ScoreRow, name) for name in columns))
    present = (ScoreRow.reference_digest == CaseRow.reference_digest, ScoreRow.region == region)
    return _all(
        query.select_from(CaseRow)
        .join(PredictionRow)
        .join(ScoreRow)
        .where(CaseRow.cohort == cohort, *present)
    )


def lesions_of(cohort: str, region: str) -> Rows:
    query = select(
        *(getattr(LesionRow, name) for name in ("prediction_id", "outcome", "volume_ml", "dice", "hd95_mm"))
    )
    present = (LesionRow.reference_digest == CaseRow.reference_digest, LesionRow.region == region)
    joined = query.select_from(CaseRow).join(PredictionRow).join(LesionRow)
    return _all(joined.where(CaseRow.cohort == cohort, *present).order_by(LesionRow.id))


def results_of(prediction_id: int) -> dict[str, list[dict[str, Any]]]:
    """By table, every row of one prediction."""
    keys = {name: table.c.get("prediction_id", table.c.get("id")) for name, table in RESULT_TABLES.items()}
    return {
        name: [row._asdict() for row in _all(select(table).where(keys[name] == prediction_id))]
        for name, table in RESULT_TABLES.items()
    }


def scan_digests(cohort: str) -> Collection[str]:
    return {digest for (digest,) in _all(select(CaseRow.scan_digest).filter_by(cohort=cohort))}


def replace_cohort(cohort: str, tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """From rows whose `case_id` and `prediction_id` are positions among the given cases and predictions."""
    case_table: Any = CaseRow.__table__
    with changing() as session:

        def add(table: Table, key: str = "", ids: Sequence[int] = ()) -> Sequence[int]:
            rows = [{**row, key: ids[row[key]]} if key else row for row in tables[table.name]]
            if not rows:
                return ()
            if table.name not in ("cases", "predictions"):
                session.execute(insert(table), rows)
                return ()
            return session.scalars(
                insert(table).returning(table.c.id, sort_by_parameter_order=True), rows
            ).all()

        session.execute(delete(CaseRow).filter_by(cohort=cohort))
        prediction_ids = add(RESULT_TABLES["predictions"], "case_id", add(case_table))
        for name in ("scores", "lesions"):
            add(RESULT_TABLES[name], "prediction_id", prediction_ids)
