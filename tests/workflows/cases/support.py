"""Small cases, and masks that differ from their references by a few voxels."""

from dataclasses import replace

import numpy as np

from engine.workflows.cases import store
from engine.workflows.segmentation.store import stored_results
from tests.support import phantom, save

ALL = ("t1", "t1ce", "t2", "flair")
TWO = ("t1ce", "flair")


def variant(number, seed=0):
    """The phantom's reference without `number` voxels of oedema."""
    reference = phantom(seed, 4.0).reference
    data = reference.data.copy()
    data[tuple(np.argwhere(data == 2)[:number].T)] = 0
    return replace(reference, data=data)


def variant_of(mask, seed=0):
    number = int(np.count_nonzero(phantom(seed, 4.0).reference.data) - np.count_nonzero(mask.data))
    assert np.array_equal(mask.data, variant(number, seed).data)
    return number


def write(folder, roles=TWO, mask=0, seed=0, suffix=".nii.gz"):
    case = phantom(seed, 4.0)
    for role in roles:
        save(folder / f"{role}{suffix}", case.sequences[role].data, case.grid.affine)
    if mask is not None:
        save(folder / "seg.nii.gz", variant(mask, seed).data, case.grid.affine)
    return folder


def stored(name, cohort="mine"):
    return next(row for row in store.cohort_cases(cohort) if row.name == name)


def masks_of(row, seed=0):
    """Each mask's variant, by the name under which pages offer it."""
    results = stored_results(row)
    return {
        name: variant_of(store.load_mask(row, result.mask_file), seed) for name, result in results.items()
    }


def holding(folder, text):
    """The files that hold this text, as they lie on the disk."""
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
