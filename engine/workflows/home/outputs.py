"""Files that a user asks for. They replace our own earlier outputs, and nothing else.

The home keeps a digest of what was last written to each path, so an output that someone has edited since
is theirs. A file that this home has no record of is ours only if its content shows it.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from db.files import data_dir, home, write_whole
from engine.errors import InputError
from engine.reporting.signatures import has_our_signature

_RECORDS = "outputs"


def save_text(path: Path, text: str) -> None:
    save_bytes(path, text.encode())


def save_bytes(path: Path, content: bytes) -> None:
    require_replaceable([path])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, content)
    with suppress(OSError):  # a home that cannot be written to must not cost the result
        (data_dir(_RECORDS) / _record_name(path)).write_text(_digest(content))


def require_replaceable(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Call it before any work, with all that will be written and all that will be read."""
    read = [path for path in inputs if path.is_file()]
    named: set[Path] = set()
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path.exists() and not path.is_file():  # a pipe, or /dev/stdout
            continue
        if path.resolve() in named:
            raise InputError(f"{path} is named for two outputs. Give each a name of its own.")
        named.add(path.resolve())
        if not path.exists():
            continue
        if any(map(path.samefile, read)):
            raise InputError(
                f"{path} is also an input, and would be lost. Choose another name for the output."
            )
        _require_ours(path)


def _require_ours(path: Path) -> None:
    content = path.read_bytes()
    if not content:
        return
    advice = "Choose another name or folder, or move that file away."
    record = home() / _RECORDS / _record_name(path)
    if record.exists():
        if record.read_text() != _digest(content):
            raise InputError(
                f"{path} has been changed since Tumorboard wrote it, and would be lost. {advice}"
            )
    elif not has_our_signature(content):
        raise InputError(f"{path} was not written by Tumorboard, and would be lost. {advice}")


def _record_name(path: Path) -> str:
    """A digest, since a path may hold a patient's name."""
    return _digest(bytes(path.resolve()))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
