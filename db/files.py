"""The file store. Files and folders appear whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from db.leftovers import PARTIAL_SUFFIX, removed_if_killed

_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def home() -> Path:
    """Where the database, scans, masks and trained models are. Nothing is created here."""
    named = os.environ.get("TUMORBOARD_HOME")
    return Path(named).expanduser().absolute() if named else platformdirs.user_data_path("tumorboard", False)


def data_dir(name: str = "") -> Path:
    """A folder of the home, made if need be, that only this user can reach."""
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    (home() / name).mkdir(mode=0o700, exist_ok=True)
    return home() / name


def new_name() -> str:
    return uuid.uuid4().hex


def write_whole(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout must be written to, not replaced
        path.write_bytes(content)
        return
    with whole_file(path) as partial:
        partial.write_bytes(content)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A file to write, which takes the name `path` once the block has ended well."""
    path = path.resolve()
    partial = path.with_name(_partial_name())
    with removed_if_killed(partial):
        try:
            yield partial
            _flush(partial)
            partial.replace(path)
        except OSError as error:
            if error.errno in _NO_SPACE:
                raise OSError(f"There is no space left for {path}. Free some, and run this again.") from error
            raise
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` once the block has ended well."""
    with partial_folder(path.parent) as partial:
        yield partial
        for file in filter(Path.is_file, partial.rglob("*")):
            _flush(file)
        partial.rename(path)


@contextmanager
def partial_folder(parent: Path) -> Iterator[Path]:
    """A new folder, which is removed after the block unless it has been renamed."""
    partial = parent / _partial_name()
    with removed_if_killed(partial):
        partial.mkdir()
        try:
            yield partial
        finally:
            remove_folder(partial)


def remove_folder(path: Path) -> None:
    while path.exists():
        with suppress(FileNotFoundError):  # another process is removing it too
            shutil.rmtree(path)


def _partial_name() -> str:
    return f".{new_name()}{PARTIAL_SUFFIX}"


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
