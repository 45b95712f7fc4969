"""The file store. Files and folders appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


def home() -> Path:
    """Where the database, scans, masks and trained models are. Nothing is created here."""
    named = os.environ.get("TUMORBOARD_HOME")
    return Path(named).expanduser().absolute() if named else platformdirs.user_data_path("tumorboard", False)


def room(name: str = "") -> Path:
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
    path = path.resolve()
    partial = path.with_name(f".{new_name()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which takes the name `path` once the block has ended well."""
    partial = path.with_name(f".{new_name()}.partial")
    partial.mkdir()
    try:
        yield partial
        partial.rename(path)
    finally:
        remove_folder(partial)


def remove_folder(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path)
