import datetime
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.command import upgrade
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, inspect, select, text

from db import jobs
from db.connection import transaction
from db.files import data_dir, whole_folder, write_whole
from db.schema import MIGRATIONS, SCHEMA_REVISION
from db.tables import Base, ScoreRow


def test_migrations_build_the_tables(home):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == SCHEMA_REVISION
    with transaction() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"
    assert home.stat().st_mode & 0o077 == 0


def test_an_upgrade_keeps_every_row(home):
    with create_engine(f"sqlite:///{data_dir() / 'tumorboard.sqlite'}").begin() as old:
        settings = Config(attributes={"connection": old})
        settings.set_main_option("script_location", str(MIGRATIONS))
        upgrade(settings, "0001")
        for table in ("cases", "predictions", "scores"):
            ones = ", ".join("1" for _ in inspect(old).get_columns(table))
            old.execute(text(f"INSERT INTO {table} VALUES ({ones})"))
    with transaction() as session:
        assert session.scalar(text("SELECT count(*) FROM scores")) == 1
        assert session.scalars(select(ScoreRow)).one().values["dice"] == 1
        session.execute(text("DELETE FROM cases"))
        assert session.scalar(text("SELECT count(*) FROM scores")) == 0
    with create_engine(f"sqlite:///{home / 'backups/schema-0001.sqlite'}").begin() as backup:
        assert backup.execute(text("SELECT version_num, dice FROM alembic_version, scores")).all() == [
            ("0001", 1)
        ]


def test_a_failed_write_leaves_nothing():
    write_whole(data_dir() / "file", b"old")
    with pytest.raises(TypeError):
        write_whole(data_dir() / "file", "not bytes")
    with pytest.raises(FileNotFoundError), whole_folder(data_dir() / "folder") as folder:
        (folder / "absent").read_bytes()
    assert {path.name: path.read_bytes() for path in data_dir().iterdir()} == {"file": b"old"}


def test_each_job_is_claimed_once_and_only_in_its_lane():
    submitted = [jobs.submit("kind", "interactive", {}) for _ in range(20)]
    assert jobs.claim("batch") is None
    with ThreadPoolExecutor(4) as pool:
        claimed = list(pool.map(jobs.claim, ["interactive"] * 30))
    assert sorted(job.id for job in claimed if job) == submitted


def test_an_abandoned_job_is_retried_then_failed(monkeypatch):
    job_id = jobs.submit("kind", "batch", {})
    first = jobs.claim("batch")
    assert jobs.claim("batch") is None
    monkeypatch.setattr(jobs, "STALE_AFTER", datetime.timedelta(seconds=-1))
    second = jobs.claim("batch")
    assert (jobs.report(first), jobs.report(second)) == (False, True)
    assert jobs.claim("batch") is None
    assert jobs.get(job_id).status == "failed"


def test_a_cancelled_job_stays_cancelled():
    jobs.submit("kind", "batch", {})
    job = jobs.claim("batch")
    jobs.cancel(job.id)
    assert not jobs.report(job, status="done")
    assert jobs.get(job.id).status == "cancelled"
