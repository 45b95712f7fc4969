"""How a workflow tells its caller how far it is."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

Progress = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and what is being done. It raises to cancel the work."""


Log = Callable[[str], None]


def unlogged(line: str) -> None:
    """For callers who keep no log."""


def silent(share: float, message: str) -> None:
    """For callers who do not show progress."""


def part_of(progress: Progress, index: float, count: float) -> Progress:
    """Progress within one of `count` equal parts."""
    return lambda share, message: progress((index + share) / count, message)


def quietly(work: Callable[[Any], T], item: Any, progress: Progress) -> T:
    """For `spread`, of work that tells of no progress."""
    return work(item)
