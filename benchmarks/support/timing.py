"""How long things take."""

import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def warm_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after one run that is not counted."""
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats + 1)[1:])


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)


def time_command(what: str, arguments: Sequence[str | Path]) -> None:
    """Of `tumorboard` in a new process, with the peak memory of it and its children."""
    started, peak = time.perf_counter(), 0
    command = psutil.Popen(
        [Path(sys.executable).with_name("tumorboard"), *arguments], stdout=subprocess.DEVNULL
    )
    while command.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (command, *command.children())))
        time.sleep(0.02)
    if command.wait():
        raise RuntimeError(f"{what} failed.")
    print(f"Cold {what}: {time.perf_counter() - started:.2f} s, peak {peak / 1e9:.2f} GB")
