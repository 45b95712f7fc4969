"""Inputs that many tests use."""

import json
import os
import signal
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from benchmarks.support.degrading import degrade, write_study
from engine.errors import InputError
from engine.evaluation.overlap import Overlap
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.loading.reading import read_found
from engine.imaging.phantom import make_phantom
from engine.segmenters.registry import ARCHITECTURES
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.run import import_case
from engine.workflows.segmentation.mask_import import import_mask

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
SAMPLE = SHARED / "sample" / "Brats18_CBICA_AWG_1"
THREE_LESIONS = (((-34, 14, 27), 0.7), ((32, -44, 22), 0.5), ((24, 46, 16), 0.35))
_TINY = {
    "supervoxel_gnn": {
        "first.layers": 2,
        "first.width": 16,
        "second.layers": 2,
        "second.width": 16,
        "supervoxels.count": 8000,
        "refined_supervoxels.count": 60000,
        "edges": "gaussian",
        "views": 2,
    },
    "cascade_unet": {
        "finder.widths": [8, 8, 8],
        "finder.patch": 24,
        "refiner.widths": [8, 8],
        "refiner.patch": 16,
        "recipe.batch": 2,
    },
    "vsa_gcnn": {"widths": [8, 8], "patch": [1, 48, 48], "recipe.batch": 3},
    "unet_2d": {"widths": [8] * 5, "patch": [1, 48, 48], "recipe.batch": 3},
    "dense_attention_unet": {
        "widths": [8, 8, 8],
        "growth": 8,
        "dense_layers": 1,
        "patch": [8, 32, 32],
        "voxel_mm": 2,
    },
}


def tiny_settings(name):
    """Changes that make a model train in moments."""
    family = ARCHITECTURES[name].module.rpartition(".")[2]
    return {**_TINY.get(family, {}), "recipe.learning_rate": 0.02, "recipe.rounds": 1}


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"the outside reference data {name} is not beside this checkout")
    return SHARED / name


@cache
def phantom(seed=0, spacing_mm=2.0, **lesions):
    return make_phantom(spacing_mm=spacing_mm, seed=seed, **lesions)


def dice(reference, mask):
    return Overlap.of(reference.region("WT"), mask.region("WT")).dice


def store_phantom(folder, name, seed=0, cohort="phantoms", **details):
    [found] = find_cases(write_case(folder / name, phantom(seed, 4.0)))
    return import_case(replace(found, details=details), cohort)


def store_mask(row, model, data, saw_case=None):
    with tempfile.TemporaryDirectory() as folder:
        path = save(Path(folder, "mask.nii.gz"), data, phantom(spacing_mm=4.0).grid.affine)
        import_mask(row, NamedFile(path, path.name), model, None, saw_case)


def store_phantoms(folder, *splits):
    """The cohort 'phantoms', with a case for each split."""
    return [
        store_phantom(folder, f"{split}-case", seed, split=split)
        for seed, split in enumerate(splits or ("train", "val"))
    ]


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


def read_folder(folder, scheme=None, **uses):
    [found] = find_cases(folder)
    return read_found(found.corrected(uses), scheme)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def write_table(path, classes="ab", count=30):
    """One feature tells the classes apart."""
    values = np.random.default_rng(0).normal(size=(count, 3))
    lines = [
        f"p{at},{classes[at % len(classes)]},{signal + 4 * (at % len(classes))},{noise},{1 + abs(volume)}"
        for at, (signal, noise, volume) in enumerate(values)
    ]
    path.write_text("\n".join(["patient,kind,signal,noise,volume", *lines]))
    return path


def write_decathlon(folder):
    case = phantom()
    channels = np.stack([case.sequences[role].data for role in ("flair", "t1", "t1ce", "t2")], -1)
    save(folder / "imagesTr/BRATS_001.nii.gz", channels.astype(np.float32), case.grid.affine)
    save(folder / "labelsTr/BRATS_001.nii.gz", np.uint8([0, 2, 1, 3])[case.reference.data], case.grid.affine)
    described = {
        "modality": {"0": "FLAIR", "1": "T1w", "2": "t1gd", "3": "T2w"},
        "labels": {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"},
    }
    (folder / "dataset.json").write_text(json.dumps(described))
    return folder


@cache
def clinic_scans():
    """The phantom with a skull, as a clinic would scan it. With each scan, its true place."""
    return degrade(phantom(), seed=0, pixel_mm=1.5)


def write_clinic_study(folder, roles=("t1", "t1ce", "t2", "flair"), **tags):
    return write_study(folder, {role: clinic_scans()[role][0] for role in roles}, **tags)


def fail_on_purpose(item, progress):
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "bad":
        raise InputError("bad")
    return item.upper()
