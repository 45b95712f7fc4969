"""All that a user has stored, as one zip file and back."""

import shutil
import tempfile
import zipfile
from pathlib import Path

from db import cases, studies
from db.connection import DATABASE_FILE, changing, current_engine
from db.files import data_dir, home, remove_folder, whole_file
from db.schema import copy_rows, migrate, revision_of, snapshot, sqlite_at
from db.upkeep import forget_jobs, referenced_files
from engine.errors import InputError
from engine.imaging.formats.archives import explained_archive
from engine.workflows.home.secret import SECRET_FILE
from engine.workflows.progress import Progress, silent

_ROOMS = ("cases", "models", "classifiers", "training", "searches")
_LEFT_OUT = ("*.lock", "*.partial", "*.unfinished", "example-*.safetensors")


def back_up(path: Path, progress: Progress = silent) -> int:
    """The dashboard may be running. Gives the number of files."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose a new name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data_dir("uploads")) as scratch, whole_file(path) as partial:
        # The database comes first: a file never changes, and is there before any row points at it.
        snapshot(current_engine(), database := Path(scratch, DATABASE_FILE))
        with sqlite_at(database) as copy:
            forget_jobs(copy)
            needed = referenced_files(copy)
        files = [file for name in _ROOMS for file in sorted(data_dir(name).rglob("*")) if _is_kept(file)]
        files += [file for file in [home() / SECRET_FILE] if file.exists()]
        if lost := needed - {file.relative_to(home()).as_posix() for file in files}:
            raise InputError(
                f"{min(lost)} is missing from {home()}. If its case was being deleted, "
                "run this again; if not, delete that case."
            )
        partial.touch(0o600)
        with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.write(database, DATABASE_FILE, zipfile.ZIP_DEFLATED)
            for index, file in enumerate(files):
                progress(index / len(files), "Backing up")
                archive.write(file, file.relative_to(home()))
    return len(files) + 1


def restore(path: Path, progress: Progress = silent) -> None:
    """Into a home, and a database, that hold nothing of a user's. It can be run again if it is cut off."""
    marker = data_dir() / "restore.unfinished"
    own = [file for name in _ROOMS for file in data_dir(name).glob("*/")]
    if cases.list_all() or studies.list_all() or (own and not marker.exists()):
        raise InputError(
            f"{home()} holds cases, models or studies already. Set TUMORBOARD_HOME to a new folder."
        )
    with tempfile.TemporaryDirectory(dir=data_dir("uploads")) as scratch:
        with explained_archive(str(path)), zipfile.ZipFile(path) as archive:
            if DATABASE_FILE not in (names := archive.namelist()):
                raise InputError(f"{path} is not a Tumorboard backup: it has no {DATABASE_FILE}.")
            for index, name in enumerate(names):
                progress(index / len(names), "Restoring")
                archive.extract(name, scratch)
        with sqlite_at(Path(scratch, DATABASE_FILE)) as copy:
            revision_of(copy, str(path))
            migrate(copy)
            marker.touch()
            for name in _ROOMS:
                if Path(scratch, name).exists():
                    remove_folder(data_dir(name))
                    shutil.move(Path(scratch, name), home() / name)
            if Path(scratch, SECRET_FILE).exists():
                Path(scratch, SECRET_FILE).replace(home() / SECRET_FILE)
            with copy.connect() as source, changing() as session:
                copy_rows(source, session.connection())
    marker.unlink()


def _is_kept(file: Path) -> bool:
    parts = file.relative_to(home()).parts
    return file.is_file() and not any(Path(part).match(pattern) for part in parts for pattern in _LEFT_OUT)
