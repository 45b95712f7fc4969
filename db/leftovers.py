"""Removes what a process has left half made. Run as a script, it waits for that process to end first.

It imports nothing of ours, so that the script starts in milliseconds.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NOTE_SUFFIX = ".also"
PARTIAL_SUFFIX = ".partial"
_TRIES = 3
_PAUSE_SECONDS = 0.5

own_folder: Path | None = None
"""This process's temporary folder, while it has one."""


@contextmanager
def removed_if_killed(partial: Path) -> Iterator[None]:
    """Notes a half-made file that lies outside the temporary folder, so that it goes with that folder."""
    note = own_folder / f"{partial.name}{NOTE_SUFFIX}" if own_folder else None
    if note:
        with suppress(OSError):  # the disk is full, or the home was removed
            note.write_bytes(os.fsencode(partial))
    try:
        yield
    finally:
        if note:
            note.unlink(missing_ok=True)


def remove_leftovers(folder: Path) -> None:
    """Removes a process's temporary folder, and the half-made files that are noted in it."""
    for note in folder.glob(f"*{NOTE_SUFFIX}"):
        with suppress(OSError):
            partial = Path(os.fsdecode(note.read_bytes()))
            if partial.suffix != PARTIAL_SUFFIX:
                continue
            if partial.is_dir():
                shutil.rmtree(partial)
            else:
                partial.unlink()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()  # it ends when the process that holds the pipe does, however that ends
    watched = Path(sys.argv[1])
    for _ in range(_TRIES):  # a converter that the process started may still be writing
        remove_leftovers(watched)
        if not watched.exists():
            break
        time.sleep(_PAUSE_SECONDS)
    watched.with_suffix(".lock").unlink(missing_ok=True)
