"""A temporary folder in the home for each process. Patients' files pass through it, so none may outlive it.

It is removed when its block ends; on SIGTERM; by a small watching process after SIGKILL; and by the next
start after a power cut.
"""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from db import leftovers
from db.files import data_dir, home, new_name

SCRATCH = "tmp"

_guard = threading.Lock()
_users = 0
_held = ExitStack()


@contextmanager
def private_temp() -> Iterator[None]:
    """Meanwhile `tempfile` uses this process's own folder. Blocks may nest, and overlap in threads."""
    global _users
    with _guard:
        if _users == 0:
            _held.enter_context(_own_folder())
        _users += 1
    try:
        yield
    finally:
        with _guard:
            _users -= 1
            if _users == 0:
                _held.close()


def keep_private_temp() -> None:
    """As `private_temp`, for the rest of this process's life."""
    global _users
    with private_temp(), _guard:
        _users += 1


def sweep_scratch() -> None:
    """Removes the temporary folders of dead processes. A live one holds its folder's lock."""
    for folder in (home() / SCRATCH).glob("*/"):
        lock = folder.with_suffix(".lock")
        with suppress(Timeout):
            with FileLock(lock, timeout=0):
                leftovers.remove_leftovers(folder)
            lock.unlink(missing_ok=True)


@contextmanager
def _own_folder() -> Iterator[None]:
    with ExitStack() as stack:
        folder = _parent_folder() / f"tumorboard-{new_name()[:12]}"
        lock = folder.with_suffix(".lock")
        stack.callback(lock.unlink, missing_ok=True)
        stack.enter_context(FileLock(lock, thread_local=False))
        stack.enter_context(_watched(folder))
        folder.mkdir(mode=0o700)
        stack.callback(leftovers.remove_leftovers, folder)
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        stack.callback(setattr, leftovers, "own_folder", None)
        tempfile.tempdir = str(folder)
        leftovers.own_folder = folder
        stack.enter_context(_removed_on_sigterm(folder))
        yield


def _parent_folder() -> Path:
    """Commands on files also work where the home cannot be written, as on many clusters."""
    with suppress(OSError):
        if os.access(data_dir(SCRATCH), os.W_OK):
            sweep_scratch()
            return data_dir(SCRATCH)
    return Path(tempfile.gettempdir())


@contextmanager
def _watched(folder: Path) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-I", "-S", leftovers.__file__, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that a signal to the whole group spares it
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


@contextmanager
def _removed_on_sigterm(folder: Path) -> Iterator[None]:
    def remove_and_end(*_: object) -> None:
        leftovers.remove_leftovers(folder)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    # Only the main thread may set a handler, and a program that has its own keeps it.
    if _in_main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, remove_and_end)
    try:
        yield
    finally:
        if _in_main_thread() and signal.getsignal(signal.SIGTERM) == remove_and_end:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
