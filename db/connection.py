"""Opens the database, and brings its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, select, update
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlalchemy.orm import Session

from db.files import data_dir, new_name
from db.schema import SCHEMA_REVISION, migrate, revision_of, snapshot
from db.tables import StateRow
from engine.errors import InputError

DATABASE_FILE = "tumorboard.sqlite"


def current_engine() -> Engine:
    return _engine(
        os.environ.get("TUMORBOARD_DATABASE_URL")
        or URL.create("sqlite", database=str(data_dir() / DATABASE_FILE))
    )


@contextmanager
def transaction() -> Iterator[Session]:
    """Rows stay readable after the block."""
    with _explained(), Session(current_engine(), expire_on_commit=False) as session, session.begin():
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
def _explained() -> Iterator[None]:
    """As an OSError, since it is no fault of the case at hand. SQLAlchemy's own would quote rows."""
    try:
        yield
    except DatabaseError as error:
        if type(error) not in (OperationalError, DatabaseError):
            raise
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
    with FileLock(data_dir() / "migration.lock"):
        if (revision := revision_of(engine, "The database")) != SCHEMA_REVISION:
            if revision is not None:
                snapshot(engine, data_dir("backups") / f"schema-{revision}.sqlite")
            migrate(engine)
        if engine.dialect.name == "sqlite":
            engine.dispose()
            event.listen(engine, "connect", _configure_sqlite)
            engine.connect().close()  # the change to WAL needs the database to itself
    return engine


def _configure_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
