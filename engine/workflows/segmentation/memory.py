"""How much memory a piece of work takes."""

import threading
from collections.abc import Callable
from typing import TypeVar

import psutil

T = TypeVar("T")
_SAMPLE_SECONDS = 0.005


def with_memory_gb(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and the most by which this process's resident memory grew meanwhile."""
    process = psutil.Process()
    ended = threading.Event()
    if hasattr(psutil, "heap_trim"):  # memory that earlier work freed would be used again unseen
        psutil.heap_trim()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        return work(), (max(samples) - samples[0]) / 1e9
    finally:
        ended.set()
