"""Which patients train, validate and test."""

from collections.abc import Iterable, Sequence

import numpy as np


def split_patients(patients: Iterable[str], seed: int) -> dict[str, str]:
    """70 / 15 / 15 by patient, whatever their order. From two patients up, one always validates."""
    shuffled = np.random.default_rng(seed).permutation(sorted(set(patients))).tolist()
    held_out = round(0.15 * len(shuffled))
    splits = ["val"] * max(held_out, 1) + ["test"] * held_out + ["train"] * len(shuffled)
    return dict(zip(shuffled, splits, strict=False))


def patient_folds(patients: Sequence[str], labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. A patient's rows stay together, and each class is dealt evenly among the folds.

    A patient with several classes is dealt with the rarest. The order of the rows does not matter.
    """
    names, owners = np.unique(patients, return_inverse=True)
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    classes = np.full(len(names), len(rarity))
    np.minimum.at(classes, owners, rarity[labels])
    folds = np.empty(len(names), int)
    shuffled_within_class = np.lexsort((np.random.default_rng(seed).random(len(names)), classes))
    folds[shuffled_within_class] = np.arange(len(names)) % count
    return np.asarray(folds[owners])
