"""Opens the database, and brings its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, select, update
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlalchemy.orm import Session

from db.files import data_dir, home, new_name
from db.schema import SCHEMA_REVISION, migrate, revision_of, snapshot
from db.tables import StateRow
from engine.errors import InputError

DATABASE_FILE = "tumorboard.sqlite"
RESTORE_MARKER = "restore.unfinished"
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_HOW_TO_RESTORE = (
    "Nothing was changed. Keep this home, set TUMORBOARD_HOME to a new folder, and bring your last backup "
    "into it with `tumorboard restore`."
)


def current_engine() -> Engine:
    return _engine(
        os.environ.get("TUMORBOARD_DATABASE_URL")
        or URL.create("sqlite", database=str(data_dir() / DATABASE_FILE))
    )


@contextmanager
def transaction() -> Iterator[Session]:
    """Rows stay readable after the block."""
    with explained(), Session(current_engine(), expire_on_commit=False) as session, session.begin():
        yield session


@contextmanager
def changing() -> Iterator[Session]:
    """A transaction that changes cases or results. Only one runs at a time."""
    with transaction() as session:
        session.execute(update(StateRow).values(token=new_name()))
        yield session


def state_token() -> str:
    with transaction() as session:
        return session.scalars(select(StateRow.token)).one()


@contextmanager
def explained(if_damaged: str | None = None) -> Iterator[None]:
    """Raises an OSError, since it is no fault of the case at hand. SQLAlchemy's own would quote rows."""
    try:
        yield
    except DatabaseError as error:
        if type(error) not in (OperationalError, DatabaseError):
            raise
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES:
            raise OSError(if_damaged or f"{home() / DATABASE_FILE} is damaged. {_HOW_TO_RESTORE}") from None
        advice = "Check that its disk has space, or that its server is running. What was stored is kept."
        raise OSError(f"The database cannot be used: {error.orig}. {advice}") from None


@cache
def _engine(url: str | URL) -> Engine:
    try:
        engine = create_engine(url, pool_pre_ping=not str(url).startswith("sqlite"), max_overflow=-1)
    except (ArgumentError, ImportError) as error:
        raise InputError(
            "TUMORBOARD_DATABASE_URL cannot be used. Give it as postgresql://user:password@host/database, "
            'and in Tumorboard\'s folder run: pip install ".[cluster]"'
        ) from error
    with explained(), FileLock(data_dir() / "migration.lock"):
        if isinstance(url, URL):
            _require_not_lost()
        revision = revision_of(engine, "The database")
        if revision != SCHEMA_REVISION:
            if revision is not None:
                snapshot(engine, data_dir("backups") / f"schema-{revision}.sqlite")
            migrate(engine)
        if engine.dialect.name == "sqlite":
            engine.dispose()
            event.listen(engine, "connect", _configure_sqlite)
            engine.connect().close()  # the change to WAL needs the database to itself
    return engine


def _require_not_lost() -> None:
    """A new, empty database beside stored scans would look as if all cases had been deleted."""
    path = home() / DATABASE_FILE
    if path.exists() and path.stat().st_size > 0:
        return
    if any(home().glob("cases/[!.]*/")) and not (home() / RESTORE_MARKER).exists():
        raise OSError(
            f"{path} is missing or empty, though the home has cases. If their records are in PostgreSQL, "
            f"set TUMORBOARD_DATABASE_URL. {_HOW_TO_RESTORE}"
        )


def _configure_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
