"""Keeps the rows and the files in step."""

import time
from contextlib import suppress

from sqlalchemy import Engine, delete, select

from db.connection import transaction
from db.files import data_dir, remove_folder
from db.tables import CaseRow, JobRow, PredictionRow


def referenced_files(engine: Engine) -> set[str]:
    """By their paths in the home."""
    stored = CaseRow.folder != ""
    with engine.connect() as connection:
        cases = connection.execute(
            select(CaseRow.folder, CaseRow.origin_file, CaseRow.files).where(stored)
        ).all()
        masks = connection.execute(
            select(CaseRow.folder, PredictionRow.file, PredictionRow.maps_file).join(CaseRow).where(stored)
        ).all()
    listed = [
        *masks,
        *((folder, origin, *(file["stored"] for file in files.values())) for folder, origin, files in cases),
    ]
    return {f"cases/{folder}/{name}" for folder, *names in listed for name in names if name}


def forget_jobs(engine: Engine) -> None:
    with engine.begin() as connection:
        connection.execute(delete(JobRow))


def sweep(older_than_seconds: float) -> None:
    """Remove what a killed process has left half made or half deleted.

    Only marked folders go: any other that has no row may be another database's.
    """
    patterns = ("cases/*.unfinished", "*/.*.partial", "*/*/.*.partial")
    for path in [path for pattern in patterns for path in data_dir().glob(pattern)]:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime < older_than_seconds:
                continue
            if path.suffix == ".unfinished":
                with transaction() as session:
                    if session.scalar(select(CaseRow.id).filter_by(folder=path.stem)) is None:
                        remove_folder(path.with_suffix(""))
            remove_folder(path) if path.is_dir() else path.unlink()
