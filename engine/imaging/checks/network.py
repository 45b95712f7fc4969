"""The network that tells a scan's sequence from its voxels, in NumPy so that any process can run it.

Each slice goes through 3 x 3 convolutions with ReLU. The last feature maps' means and maxima give the
slice's logits, and the slices' mean logits give the scan's. `benchmarks.recognition.train` trains it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.imaging.checks.slices import channels_of, sample_slices
from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import Volume

OTHER = "other"
CLASSES = (*SEQUENCES, OTHER)
LAYERS = ((16, 2), (24, 2), (32, 1), (48, 2), (48, 1), (64, 2))
"""Each convolution's channels and stride."""
FOLDER = Path(__file__).parents[2] / "pretrained" / "sequences"
WEIGHTS_FILE = "weights.npz"
_SLICES = 12
_AIR_HU = (-1100, -900)
_SOFT_TISSUE_HU = (-20, 100)


@dataclass(frozen=True)
class Appearance:
    """What one scan looks like."""

    probabilities: Mapping[str, float]
    """For each of `CLASSES`."""
    is_ct: bool = False

    @property
    def likeliest(self) -> str:
        return max(CLASSES, key=self.probabilities.__getitem__)

    @property
    def enhancement(self) -> float:
        """The log odds of T1ce against T1."""
        return float(np.log(self.probabilities["t1ce"] / self.probabilities["t1"]))

    def weighted_as(self, sequence: str) -> float:
        """The probability of a sequence, with T1 and T1ce taken as one."""
        if sequence in ("t1", "t1ce"):
            return self.probabilities["t1"] + self.probabilities["t1ce"]
        return self.probabilities[sequence]


def appearance_of(scan: Volume) -> Appearance | None:
    """None if the scan shows nothing the size of a brain."""
    slices = sample_slices(scan, _SLICES)
    if slices is None:
        return None
    if _is_in_hounsfield_units(scan):
        return Appearance(dict.fromkeys(SEQUENCES, 1e-9) | {OTHER: 1.0}, is_ct=True)
    logits = slice_logits(channels_of(slices), _shipped_weights()).mean(axis=0, dtype=np.float64)
    odds = np.exp((logits - logits.max()).clip(-50))
    return Appearance(dict(zip(CLASSES, (odds / odds.sum()).tolist(), strict=True)))


def slice_logits(channels: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """From (slice, y, x, channel) to (slice, class)."""
    maps = channels
    for layer, (_, stride) in enumerate(LAYERS):
        padded = np.pad(maps, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::stride, ::stride]
        maps = np.tensordot(np.moveaxis(windows, 3, 5), weights[f"kernel{layer}"], axes=3)
        maps = np.maximum(maps + weights[f"bias{layer}"], 0)
    pooled = np.concatenate([maps.mean(axis=(1, 2)), maps.max(axis=(1, 2))], axis=1)
    return np.asarray(pooled @ weights["head"] + weights["head_bias"])


@cache
def _shipped_weights() -> dict[str, np.ndarray]:
    with np.load(FOLDER / WEIGHTS_FILE) as stored:
        return dict(stored)


def _is_in_hounsfield_units(scan: Volume) -> bool:
    sample = scan.data[::6, ::6, ::6]
    air = np.mean((sample > _AIR_HU[0]) & (sample < _AIR_HU[1]))
    soft_tissue = np.mean((sample > _SOFT_TISSUE_HU[0]) & (sample < _SOFT_TISSUE_HU[1]))
    return bool(air > 0.1 and soft_tissue > 0.5 * np.mean(sample > _AIR_HU[1]) > 0)
