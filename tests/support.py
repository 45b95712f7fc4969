"""Inputs that many tests use."""

from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from engine.imaging.discovery import find_cases
from engine.imaging.phantom import make_phantom
from engine.imaging.reading import read_case

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
SAMPLE = SHARED / "sample" / "Brats18_CBICA_AWG_1"
TINY = {
    "first.layers": 2,
    "first.width": 16,
    "second.layers": 2,
    "second.width": 16,
    "supervoxels.count": 8000,
    "refined_supervoxels.count": 60000,
    "views": 2,
}
"""Changes that make a graph network train in moments."""


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the outside reference data {name} is not beside this checkout")
    return SHARED / name


@cache
def phantom(seed=0, spacing_mm=2.0):
    return make_phantom(spacing_mm=spacing_mm, seed=seed)


def save(path, data, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(data, np.eye(4) if affine is None else affine), path)
    return path


def load(path):
    return np.asanyarray(nib.load(path).dataobj)


def reorient(path, codes):
    """Store a file in another axis order, by nibabel's arithmetic and not ours."""
    image = nib.load(path)
    turn = nib.orientations.ornt_transform(
        nib.io_orientation(image.affine), nib.orientations.axcodes2ornt(codes)
    )
    turned = image.as_reoriented(turn)
    return save(path, np.asanyarray(turned.dataobj).copy(), turned.affine)


def write_case(folder, case=None, *, reference=True):
    case = case or phantom()
    for name, scan in case.sequences.items():
        save(folder / f"{name}.nii.gz", scan.data, case.grid.affine)
    if reference:
        save(folder / "seg.nii.gz", case.reference.data, case.grid.affine)
    return folder


def read_folder(folder, scheme=None):
    [found] = find_cases(folder)
    return read_case(found.name, found.on_disk(folder.parent), scheme)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
