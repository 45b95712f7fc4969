"""Queries over many cases at once. They give plain rows, since objects would cost ten times as much."""

from collections import namedtuple
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Executable, delete, func, insert, select
from sqlalchemy.orm import Session

from db.connection import changing, transaction
from db.predictions import is_current
from db.tables import CaseRow, LesionRow, PredictionRow, ScoreRow

Rows = Sequence[Any]
RESULT_TABLES: dict[str, Any] = {
    row.__tablename__: row.__table__ for row in (PredictionRow, ScoreRow, LesionRow)
}
_CASE_COLUMNS = (
    *("id", "name", "patient", "scan_group", "fingerprint", "split", "tumour_type", "treatment_status"),
    *("attributes", "synthetic", "files", "reference_digest", "reference_volumes_ml", "failures", "damage"),
)
_PREDICTION_COLUMNS = (
    "id",
    "case_id",
    "model",
    "model_version",
    "seconds",
    "memory_gb",
    "device",
    "saw_case",
)


def _all(query: Executable) -> Rows:
    """Returns named tuples, whose fields are read many times faster than those of SQLAlchemy's rows."""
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


def predictions_of(cohort: str, preparation_version: int, scores_version: str) -> Rows:
    """`rules` are those that each was scored by, if it has scores of this version and reference."""
    scored = select(ScoreRow.rules).where(
        ScoreRow.prediction_id == PredictionRow.id,
        ScoreRow.reference_digest == CaseRow.reference_digest,
        ScoreRow.version == scores_version,
    )
    rules = scored.limit(1).scalar_subquery().label("rules")
    columns = [getattr(PredictionRow, name) for name in _PREDICTION_COLUMNS]
    query = select(*columns, rules).select_from(CaseRow).join(PredictionRow)
    return _all(query.where(CaseRow.cohort == cohort, is_current(preparation_version)))


def volumes_of(cohort: str) -> Rows:
    query = select(PredictionRow.id, PredictionRow.volumes_ml).join(CaseRow)
    return _all(query.where(CaseRow.cohort == cohort))


def imported_masks(model: str, cohort: str) -> Rows:
    query = select(PredictionRow.case_id, PredictionRow.saw_case).filter_by(model=model)
    return _all(query.join(CaseRow).where(CaseRow.cohort == cohort))


def scores_of(cohort: str, region: str, names: Sequence[str]) -> Rows:
    """Each row is a prediction's id, then these scores against the present reference."""
    values = [ScoreRow.values[name].as_float().label(f"score_{index}") for index, name in enumerate(names)]
    query = select(ScoreRow.prediction_id, *values).select_from(CaseRow).join(PredictionRow).join(ScoreRow)
    is_present = ScoreRow.reference_digest == CaseRow.reference_digest
    return _all(query.where(CaseRow.cohort == cohort, ScoreRow.region == region, is_present))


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
    """Takes rows whose `case_id` and `prediction_id` are positions among the given cases and predictions."""
    with changing() as session:
        session.execute(delete(CaseRow).filter_by(cohort=cohort))
        case_ids = _insert(session, CaseRow.__table__, tables["cases"])
        predictions = [{**row, "case_id": case_ids[row["case_id"]]} for row in tables["predictions"]]
        prediction_ids = _insert(session, PredictionRow.__table__, predictions)
        for name in ("scores", "lesions"):
            rows = [{**row, "prediction_id": prediction_ids[row["prediction_id"]]} for row in tables[name]]
            if rows:
                session.execute(insert(RESULT_TABLES[name]), rows)


def _insert(session: Session, table: Any, rows: Sequence[Mapping[str, Any]]) -> Sequence[int]:
    """Returns the new ids, in the rows' order."""
    if not rows:
        return ()
    return session.scalars(insert(table).returning(table.c.id, sort_by_parameter_order=True), rows).all()
