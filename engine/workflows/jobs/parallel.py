"""Runs one piece of work on many cases: in processes here, or on a Dask cluster. A crash costs one case."""

import gc
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import psutil

from db.files import home
from engine.errors import InputError
from engine.threads import thread_budget, thread_variables
from engine.workflows.home.scratch import keep_private_temp, private_temp
from engine.workflows.progress import Progress, part_of, silent

SCHEDULER = "TUMORBOARD_SCHEDULER"
PROCESSES = "TUMORBOARD_PROCESSES"
MOST_PROCESSES = 8
_BYTES_A_PROCESS = 2e9
_POLL_SECONDS = 0.5
_WATCH_SECONDS = 0.1
_AHEAD_ON_A_CLUSTER = 256

Item = TypeVar("Item")
Result = TypeVar("Result")


class CrashError(InputError):
    """The process that had a case ended without an answer."""


def spread(
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    name_of: Callable[[Item], str],
    doing: str,
    progress: Progress = silent,
    *,
    most_processes: int = MOST_PROCESSES,
) -> Iterator[tuple[Item, Result | InputError]]:
    """In order, each item with its result or with what was wrong with it. `work` and items must pickle.

    With one item or no processes the work is done in this process, and only then is its progress shown.
    """
    count = _process_count(len(items), most_processes)
    address = os.environ.get(SCHEDULER)
    if address:
        settings = {
            "TUMORBOARD_HOME": str(home()),
            "TUMORBOARD_DATABASE_URL": os.environ.get("TUMORBOARD_DATABASE_URL", ""),
        }
        with _cluster(address) as executor:
            places = [executor] * _AHEAD_ON_A_CLUSTER
            remote_work = partial(_outcome_on_cluster, work, settings)
            yield from _in_order(remote_work, items, places, name_of, doing, progress)
    elif count:
        threads = max(thread_budget() // count, 1)
        with ExitStack() as stack:
            places = [stack.enter_context(WarmProcess(threads)) for _ in range(count)]
            yield from _in_order(partial(_outcome, work), items, places, name_of, doing, progress)
    else:
        for index, item in enumerate(items):
            item_progress = part_of(progress, index, len(items))
            item_progress(0, f"{doing} {index + 1:,} of {len(items):,}")
            yield item, _outcome(work, item, item_progress)


def _process_count(items: int, most: int) -> int:
    asked = os.environ.get(PROCESSES, "")
    if asked and not asked.isdecimal():
        raise InputError(f"{PROCESSES} is '{asked}'. Give a whole number, or leave it unset.")
    if items <= 1:
        return 0
    if asked:
        return min(int(asked), items, most)
    fit_in_memory = max(int(psutil.virtual_memory().available / _BYTES_A_PROCESS), 1)
    return min(thread_budget(), fit_in_memory, items, most)


def _outcome_on_cluster(
    work: Callable[[Item, Progress], Result], settings: dict[str, str], item: Item
) -> Result | InputError:
    os.environ.update(settings)
    with private_temp():
        return _outcome(work, item)


def _outcome(
    work: Callable[[Item, Progress], Result], item: Item, progress: Progress = silent
) -> Result | InputError:
    try:
        return work(item, progress)
    except InputError as error:
        return InputError(str(error))  # without its traceback, which holds the case's voxels


def _in_order(
    work: Callable[[Item], Any],
    items: Sequence[Item],
    places: list[Executor],
    name_of: Callable[[Item], str],
    doing: str,
    progress: Progress,
) -> Iterator[tuple[Item, Any]]:
    """Each place has one item at a time, so a crash there is that item's."""
    waiting = deque(items)
    started: deque[tuple[Item, Future[Any]]] = deque()
    running: dict[Future[Any], Executor] = {}
    done = 0
    while waiting or started:
        while waiting and places:
            item = waiting.popleft()
            place = places.pop()
            future = place.submit(work, item)
            started.append((item, future))
            running[future] = place
        progress(done / len(items), f"{doing} {min(done + 1, len(items)):,} of {len(items):,}")
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            places.append(running.pop(future))
            done += 1
        while started and started[0][1] not in running:
            item, future = started.popleft()
            yield item, _result_or_crash(future, name_of(item))


def _result_or_crash(future: Future[Any], name: str) -> Any:
    error = future.exception()
    # Dask's error is known by name, since Dask may not be installed.
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return CrashError(f"{name} stopped the process that worked on it. It may have run out of memory.")
    return future.result()


class WarmProcess(Executor):
    """One new process, which stays warm between items and is replaced if it dies."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._start()

    def _start(self) -> None:
        # Unlike multiprocessing, loky does not run a user's script again in the new process.
        from joblib.externals.loky import ProcessPoolExecutor

        # loky renews a process whose memory has grown, and warns though no work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        self._pool: Any = ProcessPoolExecutor(
            max_workers=1, initializer=_set_up, initargs=(os.getpid(),), env=thread_variables(self._threads)
        )

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            future: Future[Any] = self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._start()
            future = self._pool.submit(fn, *args, **kwargs)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        # What it stores is whole or absent, so there is nothing to wait for, even on a cancel.
        self._pool.shutdown(wait, kill_workers=True)


def end_with(parent_pid: int) -> None:
    """Make this process end when its parent does, however that ends, and leave Ctrl-C to the parent."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _set_up(parent_pid: int) -> None:
    end_with(parent_pid)
    keep_private_temp()
    gc.set_threshold(100_000)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            'A scheduler needs Dask. In Tumorboard\'s folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check its address, and that it is running."
        ) from error
    with client:
        threads = client.nthreads()
        if not threads or max(threads.values()) > 1:
            raise InputError(
                f"The scheduler at {address} needs workers of one thread each. "
                "Start them with: dask worker --nthreads 1"
            )
        yield client.get_executor(pure=False)
