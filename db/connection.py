"""Opens the database, and brings its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, inspect, select, text, update
from sqlalchemy.orm import Session

from db.files import new_name, room
from db.tables import StateRow
from engine.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
SCHEMA_REVISION = "0005"
"""The newest migration. Knowing it spares every start the import of Alembic."""


@contextmanager
def transaction() -> Iterator[Session]:
    """Rows stay readable after the block."""
    url = os.environ.get("TUMORBOARD_DATABASE_URL") or URL.create(
        "sqlite", database=str(room() / "tumorboard.sqlite")
    )
    with Session(_engine(url), expire_on_commit=False) as session, session.begin():
        yield session


@contextmanager
def changing() -> Iterator[Session]:
    """A transaction that changes cases or results."""
    with transaction() as session:
        session.execute(update(StateRow).values(token=new_name()))
        yield session


def state_token() -> str:
    with transaction() as session:
        return session.scalars(select(StateRow.token)).one()


@cache
def _engine(url: str | URL) -> Engine:
    engine = create_engine(url)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _configure_sqlite)
    with FileLock(room() / "migration.lock"), engine.begin() as connection:
        revision = None
        if inspect(connection).has_table("alembic_version"):
            revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision is not None and revision > SCHEMA_REVISION:
            raise InputError(
                f"The database has schema {revision}, and this Tumorboard knows up to "
                f"{SCHEMA_REVISION}. Upgrade Tumorboard."
            )
        if revision != SCHEMA_REVISION:
            from alembic import command, config

            if engine.dialect.name == "sqlite":
                # SQLite alters a table by dropping it, which would take the rows that point at it.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN")  # sqlite3 would commit each table by itself
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")
    if revision != SCHEMA_REVISION:
        engine.dispose()  # new connections have their foreign keys on again
    return engine


def _configure_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
