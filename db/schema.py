"""A database as a whole: its schema's revision, migrating it, and copying it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, MetaData, create_engine, delete, insert, inspect, select, text

from db.files import whole_file
from engine.errors import InputError

MIGRATIONS = Path(__file__).with_name("migrations")
SCHEMA_REVISION = "0006"
"""The newest migration. Knowing it spares every start the import of Alembic."""
_ROWS_AT_ONCE = 500


def revision_of(engine: Engine, name: str) -> str | None:
    """Gives None for an empty database. It only reads, so a newer one is refused untouched."""
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision > SCHEMA_REVISION:
        engine.dispose()
        raise InputError(
            f"{name} has schema {revision}, and this Tumorboard knows up "
            f"to {SCHEMA_REVISION}. Upgrade Tumorboard."
        )
    return revision


def migrate(engine: Engine, revision: str = "head") -> None:
    """Migrates all the way or not at all. Foreign keys must be off: SQLite alters a table by dropping it."""
    from alembic import command, config

    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # sqlite3 would commit each table by itself
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, revision)


@contextmanager
def sqlite_at(path: Path) -> Iterator[Engine]:
    engine = create_engine(URL.create("sqlite", database=str(path)))
    try:
        yield engine
    finally:
        engine.dispose()


def snapshot(engine: Engine, path: Path) -> None:
    """Copies the database as it is at one moment into an SQLite file, whatever its own kind."""
    with whole_file(path) as partial:
        if engine.dialect.name == "sqlite":
            with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as source:
                source.execute(text("VACUUM INTO :path"), {"path": str(partial)})
            return
        with (
            sqlite_at(partial) as copy,
            engine.connect().execution_options(isolation_level="REPEATABLE READ") as source,
        ):
            migrate(copy, str(revision_of(engine, "The database")))
            with copy.begin() as target:
                copy_rows(source, target)


def copy_rows(source: Connection, target: Connection) -> None:
    """Replaces the target's rows with the source's. Both have the same schema."""
    source_schema = MetaData()
    source_schema.reflect(source)
    target_schema = MetaData()
    target_schema.reflect(target)
    tables = [table for table in target_schema.sorted_tables if table.name in source_schema.tables]
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        query = select(source_schema.tables[table.name]).execution_options(yield_per=_ROWS_AT_ONCE)
        for rows in source.execute(query).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and "id" in table.columns:
            name = target.dialect.identifier_preparer.format_table(table)
            target.execute(
                text(f"SELECT setval(pg_get_serial_sequence(:name, 'id'), max(id)) FROM {name}"),
                {"name": name},
            )
