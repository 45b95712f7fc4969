"""The supervoxel algorithms by name, behind one call. Importing this loads none of them."""

import importlib
from dataclasses import dataclass

import numpy as np

from engine.errors import unknown_name

METHODS = {
    "vccs": "VCCS",
    "slic": "SLIC",
    "watershed": "Watershed",
    "mean-shift": "Mean shift",
    "felzenszwalb": "Felzenszwalb",
    "region-growing": "Region growing",
}
"""Each is the module of its name, with a function `cut(channels, mask, target)`."""
METHODS_VERSION = 1
"""Part of each stored result's key: raise it when an algorithm or a measure changes."""
STANDARD_VOLUME_MM3 = 240 * 240 * 155
DEFAULT_K = 30_000
LEAST_K = 1000
MOST_K = 500_000


@dataclass(frozen=True)
class Target:
    count: float
    """How many supervoxels the mask is to have."""
    alpha: float = 0.4
    iterations: int = 3
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    """Of the lattice of seeds, in voxels. This, `alpha` and `iterations` are for VCCS."""

    def spacing(self, mask: np.ndarray) -> float:
        """The side of a cube of the mean size, in voxels."""
        return max(float(np.count_nonzero(mask) / self.count) ** (1 / 3), 1.0)


@dataclass(frozen=True)
class Cut:
    """A way to cut any brain."""

    method: str
    k: int = DEFAULT_K
    alpha: float = Target.alpha
    count: int | None = None
    """In the brain, in place of `k`."""

    @property
    def key(self) -> str:
        return f"{self.method}-{self.k}-{self.alpha:g}-{self.count}"


def seed_spacing_mm(k: int) -> float:
    """The spacing of K seeds over a whole BraTS volume, whatever the scan's own field of view."""
    return float((STANDARD_VOLUME_MM3 / k) ** (1 / 3))


def count_for(k: int, mask: np.ndarray) -> float:
    """How many of K seeds fall in a mask at 1 mm."""
    return float(k * np.count_nonzero(mask) / STANDARD_VOLUME_MM3)


def require_method(method: str) -> None:
    if method not in METHODS:
        raise unknown_name("supervoxel method", method, METHODS)


def supervoxels(method: str, channels: np.ndarray, mask: np.ndarray, target: Target) -> np.ndarray:
    """6-connected supervoxels numbered from 0, and -1 outside the mask, which is not empty.

    `channels` is (at most 4, z, y, x) float32, in standard deviations.
    """
    require_method(method)
    module = importlib.import_module(f"engine.graphs.algorithms.{method.replace('-', '_')}")
    labels: np.ndarray = module.cut(np.ascontiguousarray(channels), np.ascontiguousarray(mask), target)
    return labels
