"""The schema. A change here needs a migration in `migrations/versions/`."""

import datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


def now() -> datetime.datetime:
    """UTC, without the zone, which SQLite does not keep."""
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


class Base(DeclarativeBase):
    # SQLite's migrations can alter only those constraints that have names.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {dict[str, Any]: JSON, list[str]: JSON, float: Double}


class CaseRow(Base):
    __tablename__ = "cases"
    # Links hold a case's id, so a deleted one's must never pass to another patient.
    __table_args__ = (UniqueConstraint("cohort", "name"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    cohort: Mapped[str]
    name: Mapped[str]
    patient: Mapped[str]
    scan_date: Mapped[datetime.date | None]
    tumour_type: Mapped[str | None]
    treatment_status: Mapped[str | None]
    split: Mapped[str | None]
    attributes: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The other columns of the cohort's table."""
    edited: Mapped[list[str] | None]
    """The details that a person has edited, which no import changes."""
    former_cohorts: Mapped[list[str] | None]
    """Those that it was moved from. Their studies may still name it."""
    damage: Mapped[str | None]
    """What was wrong with its files when they were last read."""
    synthetic: Mapped[bool]
    folder: Mapped[str]
    """Empty for a case of the shipped results, which has no scans."""
    files: Mapped[dict[str, Any]]
    """By role: `stored`, the file's name in the folder, and `uploaded`, the name it came with. Since schema
    0006 also `checksum`, of the stored file, and for a scan `source`, the digest of what was uploaded."""
    origin_file: Mapped[str | None]
    """In the folder: the way back to the uploaded grids, and the steps of preparation."""
    confirmed_mask: Mapped[str | None]
    """The file of the mask that someone has checked."""
    scan_digest: Mapped[str]
    fingerprint: Mapped[dict[str, Any] | None]
    scan_group: Mapped[str | None]
    """Shared by the cases whose fingerprints match."""
    failures: Mapped[dict[str, Any] | None]
    """The reason, by the name and version of each model that a benchmark could not run on it."""
    reference_digest: Mapped[str | None]
    assumed_scheme: Mapped[str | None]
    reference_volumes_ml: Mapped[dict[str, Any]] = mapped_column(default=dict)
    warnings: Mapped[list[dict[str, str]]] = mapped_column(JSON)
    """Each has a `concern` and a `text`."""
    created: Mapped[datetime.datetime] = mapped_column(default=now)


class PredictionRow(Base):
    __tablename__ = "predictions"
    __table_args__ = (
        UniqueConstraint("case_id", "scan_digest", "preparation_version", "model", "model_version"),
        Index(None, "model_version", "model"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"))
    scan_digest: Mapped[str]
    preparation_version: Mapped[int]
    model: Mapped[str]
    model_version: Mapped[str]
    """A digest of the weights and the settings, or `IMPORTED` or `CORRECTION` of `db.predictions`."""
    file: Mapped[str]
    maps_file: Mapped[str | None]
    saw_case: Mapped[bool | None]
    """What the user declared of an imported mask's model."""
    sequences: Mapped[list[str]]
    volumes_ml: Mapped[dict[str, Any]]
    seconds: Mapped[float | None]
    memory_gb: Mapped[float | None]
    device: Mapped[str | None]
    created: Mapped[datetime.datetime] = mapped_column(default=now)
    scores: Mapped[list["ScoreRow"]] = relationship(lazy="selectin", passive_deletes=True)
    lesions: Mapped[list["LesionRow"]] = relationship(passive_deletes=True)


class ScoreRow(Base):
    __tablename__ = "scores"

    prediction_id: Mapped[int] = mapped_column(
        ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True
    )
    reference_digest: Mapped[str] = mapped_column(primary_key=True)
    region: Mapped[str] = mapped_column(primary_key=True)
    rules: Mapped[str | None]
    """The name of the lesion rules."""
    version: Mapped[str]
    """Of the metrics' code. Scores of any other version are computed again."""
    values: Mapped[dict[str, Any]]
    """By the metrics' names."""


class LesionRow(Base):
    __tablename__ = "lesions"
    __table_args__ = (Index(None, "prediction_id", "region"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    prediction_id: Mapped[int] = mapped_column(ForeignKey("predictions.id", ondelete="CASCADE"))
    reference_digest: Mapped[str]
    region: Mapped[str]
    outcome: Mapped[str]
    """found, missed or false."""
    volume_ml: Mapped[float]
    dice: Mapped[float]
    hd95_mm: Mapped[float]


class CaseResultRow(Base):
    __tablename__ = "case_results"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    settings: Mapped[str] = mapped_column(primary_key=True)
    inputs: Mapped[str]
    """The digests and versions that it was computed from."""
    values: Mapped[dict[str, Any]]


class StudyRow(Base):
    __tablename__ = "studies"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    record: Mapped[bytes] = mapped_column(deferred=True)
    """Gzipped JSON, with a format number of its own."""
    created: Mapped[datetime.datetime] = mapped_column(default=now)


class MeaningRow(Base):
    """What the user has said that some words in a table of cases mean."""

    __tablename__ = "meanings"

    detail: Mapped[str] = mapped_column(primary_key=True)
    words: Mapped[str] = mapped_column(primary_key=True)
    meaning: Mapped[str]


class StateRow(Base):
    """One row, whose token is new after each change to cases or results. Readers key their caches by it."""

    __tablename__ = "state"

    token: Mapped[str] = mapped_column(primary_key=True)


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "lane"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    lane: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    status: Mapped[str] = mapped_column(default="queued")
    """queued, running, done, failed or cancelled."""
    attempts: Mapped[int] = mapped_column(default=0)
    heartbeat: Mapped[datetime.datetime | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="")
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    created: Mapped[datetime.datetime] = mapped_column(default=now)
