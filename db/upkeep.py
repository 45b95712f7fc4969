"""Keeps the rows and the files in step, and leaves no trace of what was deleted."""

import glob
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from sqlalchemy import Connection, Engine, MetaData, Table, delete, select
from sqlalchemy.exc import DatabaseError

from db import cases
from db.connection import current_engine
from db.files import data_dir, remove_folder
from db.schema import sqlite_at
from db.tables import Base, CaseRow, PredictionRow


def referenced_files(engine: Engine) -> set[str]:
    """The files that rows point at, by their paths in the home."""
    has_scans = CaseRow.folder != ""
    of_cases = select(CaseRow.folder, CaseRow.origin_file, CaseRow.files).where(has_scans)
    of_masks = select(CaseRow.folder, PredictionRow.file, PredictionRow.maps_file).join(CaseRow)
    named: list[tuple[str, str | None]] = []
    with engine.connect() as connection:
        for folder, origin, files in connection.execute(of_cases):
            named.append((folder, origin))
            named += [(folder, file["stored"]) for file in files.values()]
        for folder, mask, maps in connection.execute(of_masks.where(has_scans)):
            named += [(folder, mask), (folder, maps)]
    return {f"cases/{folder}/{name}" for folder, name in named if name}


def forget_passing_rows(engine: Engine) -> None:
    """For a backup, which carries neither jobs nor logins."""
    with engine.begin() as connection:
        _erase_what_is_deleted(connection)
        for name in {"jobs", "logins"} & Base.metadata.tables.keys():
            connection.execute(delete(Base.metadata.tables[name]))


def forget_in_schema_backups(case_ids: Collection[int], names_them: Callable[[bytes], bool]) -> None:
    """Removes the cases, all jobs, and each study whose record `names_them`."""
    for path in data_dir("backups").glob("schema-*.sqlite"):
        try:
            with sqlite_at(path) as engine, engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA foreign_keys = ON")
                _erase_what_is_deleted(connection)
                schema = MetaData()
                schema.reflect(connection)
                _forget_in(connection, schema.tables, case_ids, names_them)
        except DatabaseError:  # a damaged copy is of no use, and cannot be cleaned
            path.unlink()


def _forget_in(
    connection: Connection,
    tables: dict[str, Table],
    case_ids: Collection[int],
    names_them: Callable[[bytes], bool],
) -> None:
    connection.execute(delete(tables["cases"]).where(tables["cases"].c.id.in_(case_ids)))
    connection.execute(delete(tables["jobs"]))
    if (studies := tables.get("studies")) is not None:
        for study_id, record in connection.execute(select(studies.c.id, studies.c.record)).all():
            if names_them(record):
                connection.execute(delete(studies).where(studies.c.id == study_id))


def _erase_what_is_deleted(connection: Connection) -> None:
    connection.exec_driver_sql("PRAGMA secure_delete = ON")


def empty_write_log() -> None:
    """SQLite's log keeps deleted rows until it is written back and cut."""
    if current_engine().dialect.name == "sqlite":
        with current_engine().connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def sweep(older_than_seconds: float) -> None:
    """Removes what a killed process has left half made or half deleted."""
    cases.settle_marked_folders()
    for pattern in (".*.partial", "*/.*.partial", "*/*/.*.partial"):
        # Path.glob fails if another process removes a folder meanwhile.
        for name in glob.glob(pattern, root_dir=data_dir(), include_hidden=True):  # noqa: PTH207
            path = data_dir() / name
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime < older_than_seconds:
                    continue
                if path.is_dir():
                    remove_folder(path)
                else:
                    path.unlink()
