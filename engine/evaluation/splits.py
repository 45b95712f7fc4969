"""Which patients train, validate and test."""

from collections.abc import Iterable

import numpy as np


def split_patients(patients: Iterable[str], seed: int) -> dict[str, str]:
    """70 / 15 / 15 by patient, whatever their order. From two patients up, one always validates."""
    shuffled = np.random.default_rng(seed).permutation(sorted(set(patients))).tolist()
    held_out = round(0.15 * len(shuffled))
    splits = ["val"] * max(held_out, 1) + ["test"] * held_out + ["train"] * len(shuffled)
    return dict(zip(shuffled, splits, strict=False))
