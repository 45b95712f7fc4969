"""The file store. Files and folders appear whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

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
    partial = path.with_name(f".{new_name()}.partial")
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


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` once the block has ended well."""
    partial = path.with_name(f".{new_name()}.partial")
    partial.mkdir()
    try:
        yield partial
        for file in filter(Path.is_file, partial.rglob("*")):
            _flush(file)
        partial.rename(path)
    finally:
        remove_folder(partial)


def remove_folder(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path)
