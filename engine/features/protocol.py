"""What a feature set gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np


class UnmeasurableError(Exception):
    """A sound case has no such features. They are missing, and this is the reason."""


@dataclass(frozen=True, eq=False)
class Features:
    values: np.ndarray
    """In the order of the settings' columns. NaN is missing."""
    slices: Sequence[dict[str, Any]] = ()
    """A row for each slice, from a set that works on slices."""
    reason: str | None = None
    """Why values are missing."""


@dataclass(frozen=True, eq=False)
class Panel:
    """One small picture. A slice is as radiologists see it, with NaN outside the region."""

    group: str
    title: str
    pixels: np.ndarray
    kind: Literal["slice", "matrix"] = "slice"
    aspect: float = 1.0
    """A pixel's height over its width."""
    nodes: np.ndarray | None = None
    """(count, 2): rows and columns."""
    links: np.ndarray | None = None
    """(count, 2): pairs of nodes."""
