"""How long things take."""

import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def warm_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after one run that is not counted."""
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats + 1)[1:])


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)
