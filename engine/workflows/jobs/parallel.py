"""Runs one piece of work on many cases: in processes here, or on a Dask cluster. A crash costs one case."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

import psutil

from db.files import home
from engine.errors import InputError
from engine.workflows.progress import Progress, part_of, silent

SCHEDULER, PROCESSES = "TUMORBOARD_SCHEDULER", "TUMORBOARD_PROCESSES"
_MOST_PROCESSES = 8
_BYTES_A_PROCESS = 2e9
_POLL_SECONDS = 0.5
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
    most_processes: int = _MOST_PROCESSES,
) -> Iterator[tuple[Item, Result | InputError]]:
    """In order, each item with its result or with what was wrong with it. `work` and items must pickle.

    With one item or no processes the work is done in this process, and only then is its progress shown.
    """
    count = _process_count(len(items), most_processes)
    if address := os.environ.get(SCHEDULER):
        with _cluster(address) as executor:
            settings = {
                "TUMORBOARD_HOME": str(home()),
                "TUMORBOARD_DATABASE_URL": os.environ.get("TUMORBOARD_DATABASE_URL", ""),
            }
            yield from _in_order(
                partial(_outcome, work, settings=settings),
                items,
                [executor] * _AHEAD_ON_A_CLUSTER,
                name_of,
                doing,
                progress,
            )
    elif count:
        with ExitStack() as stack:
            pools: list[Executor] = [
                stack.enter_context(WarmProcess(max(_cores() // count, 1))) for _ in range(count)
            ]
            yield from _in_order(partial(_outcome, work), items, pools, name_of, doing, progress)
    else:
        for index, item in enumerate(items):
            (within := part_of(progress, index, len(items)))(0, f"{doing} {index + 1:,} of {len(items):,}")
            yield item, _outcome(work, item, within)


def _cores() -> int:
    own = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else ()
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or len(own) or os.cpu_count() or 1)


def _process_count(items: int, most: int) -> int:
    if not (asked := os.environ.get(PROCESSES, "")).isdecimal() and asked:
        raise InputError(f"{PROCESSES} is '{asked}'. Give a whole number, or leave it unset.")
    fitting = max(min(_cores(), int(psutil.virtual_memory().available / _BYTES_A_PROCESS)), 1)
    return min(int(asked or fitting), items, most) if items > 1 else 0


def _outcome(
    work: Callable[[Item, Progress], Result],
    item: Item,
    progress: Progress = silent,
    settings: dict[str, str] | None = None,
) -> Result | InputError:
    os.environ.update(settings or {})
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
    waiting, started, done = deque(items), deque[tuple[Item, Future[Any]]](), 0
    running: dict[Future[Any], Executor] = {}
    while waiting or started:
        while waiting and places:
            item, place = waiting.popleft(), places.pop()
            started.append((item, future := place.submit(work, item)))
            running[future] = place
        progress(done / len(items), f"{doing} {min(done + 1, len(items)):,} of {len(items):,}")
        for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
            places.append(running.pop(future))
            done += 1
        while started and started[0][1] not in running:
            item, future = started.popleft()
            # Dask's error is known by name, since Dask may not be installed.
            if (
                isinstance(error := future.exception(), BrokenExecutor)
                or type(error).__name__ == "KilledWorker"
            ):
                yield (
                    item,
                    CrashError(
                        f"{name_of(item)} stopped the process that worked on "
                        "it. It may have run out of memory."
                    ),
                )
            else:
                yield item, future.result()


class WarmProcess(Executor):
    """One spawned process, which stays warm between items and is replaced if it dies."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_up, (self._threads,))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._start()
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        # What it stores is whole or absent, so there is nothing to wait for, even on a cancel.
        for process in list((self._pool._processes or {}).values()):
            process.kill()
        self._pool.shutdown(wait, cancel_futures=True)


def _set_up(threads: int) -> None:
    from threadpoolctl import threadpool_limits

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(
        dict.fromkeys(
            ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), str(threads)
        )
    )
    threadpool_limits(threads)
    gc.set_threshold(100_000)
    threading.Thread(target=end_with_parent, daemon=True).start()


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
        if not (threads := client.nthreads()) or max(threads.values()) > 1:
            raise InputError(
                f"The scheduler at {address} needs workers of one thread each. "
                "Start them with: dask worker --nthreads 1"
            )
        yield client.get_executor(pure=False)
