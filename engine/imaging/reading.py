"""From a case's files to a checked `Case`."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.grid import bounding_box, regrid
from engine.imaging.labels import HOW_TO_NAME, Scheme
from engine.imaging.masks import align_mask, read_mask, require_oedema_outside
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES
from engine.imaging.nifti import open_nifti
from engine.imaging.preparation import background_of
from engine.imaging.volume import LabelMap, Tissue, Volume

_SPARSE = (slice(None, None, 4),) * 3
_LEAST_SHARED_BRAIN = 0.85


@dataclass(frozen=True)
class NamedFile:
    path: Path
    name: str
    """What the user calls it, which a copy's path no longer shows."""


def read_case(name: str, files: Mapping[str, NamedFile], scheme: Scheme | None = None) -> Case:
    """Read files, keyed by role, onto the grid of T1ce, or else of the first sequence."""
    try:
        return _read_case(name, files, scheme)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error  # every case may have a t1.nii.gz


def _read_case(name: str, files: Mapping[str, NamedFile], scheme: Scheme | None) -> Case:
    roles = [role for role in SEQUENCES if role in files]
    if not roles:
        raise InputError(
            "No file is named as a T1, T1ce, T2 or FLAIR scan. "
            "Name the files like t1.nii.gz, t1ce.nii.gz, t2.nii.gz and flair.nii.gz."
        )
    with ThreadPoolExecutor() as pool:
        read = dict(zip(roles, pool.map(_read_scan, (files[role] for role in roles)), strict=True))
    warnings = tuple(warning for _, noted in read.values() for warning in noted)
    grids = {role: scan.grid for role, (scan, _) in read.items()}
    leading = "t1ce" if "t1ce" in roles else roles[0]
    grid, grid_name = grids[leading], files[leading].name

    sequences = {}
    for role, (scan, _) in read.items():
        if scan.grid.lattice_step(grid) is None:
            raise InputError(
                f"{files[role].name} has {scan.grid.describe()}, but {grid_name} has "
                f"{grid.describe()}. Register the sequences and resample them to one grid."
            )
        sequences[role] = Volume(regrid(scan.data, scan.grid, grid), grid)
    signal = {role: scan.data[_SPARSE] != background_of(scan) for role, scan in sequences.items()}
    _require_one_head(sequences, signal, files)
    case = Case(name, sequences, uploaded_grids=grids, warnings=warnings)
    if REFERENCE not in files:
        return case

    mask_name = files[REFERENCE].name
    uploaded, noted, assumed = read_mask(files[REFERENCE].path, scheme, mask_name)
    mask = align_mask(uploaded, mask_name, grid, grid_name)
    _require_inside_head(mask, mask_name, sequences[leading], grid_name)
    if assumed:
        require_oedema_outside(mask, mask_name)
        if "t1ce" in sequences:
            _require_enhancement(mask, mask_name, sequences["t1ce"], grid_name)
    grids[REFERENCE] = uploaded.grid
    return replace(
        case, reference=mask, uploaded_grids=grids, warnings=(*warnings, *noted), assumed_scheme=assumed
    )


def read_case_mask(
    file: NamedFile, case: Case, scheme: Scheme | None
) -> tuple[LabelMap, tuple[str, ...], str | None]:
    """As `read_mask`, for a model's mask of a case. It is put on the case's grid."""
    given, warnings, assumed = read_mask(file.path, scheme, file.name)
    mask = align_mask(given, file.name, case.grid, "the case's scans")
    if assumed:
        require_oedema_outside(mask, file.name)
    return mask, warnings, assumed


def _read_scan(file: NamedFile) -> tuple[Volume, tuple[str, ...]]:
    opened = open_nifti(file.path, file.name)
    data, warnings = opened.voxels()
    if len(np.unique(data[:, :, data.shape[2] // 2])) <= 8:  # one slice settles it for real scans
        levels = len(np.unique(data))
        if levels == 1:
            raise InputError(f"{file.name} is blank: every voxel is {data.flat[0]:g}. Export it again.")
        if levels <= 8:
            raise InputError(
                f"{file.name} has only {levels} different values, so it is a mask, not a scan. "
                "Give it as the reference mask, or leave it out."
            )
    return Volume(data, opened.grid), warnings


def _require_one_head(
    sequences: Mapping[str, Volume], signal: Mapping[str, np.ndarray], files: Mapping[str, NamedFile]
) -> None:
    for one, other in combinations(sequences, 2):
        names = f"{files[one].name} ({ROLE_TITLES[one]}) and {files[other].name} ({ROLE_TITLES[other]})"
        if np.array_equal(sequences[one].data[_SPARSE], sequences[other].data[_SPARSE]):
            raise InputError(f"{names} are the same scan. Give each sequence its own scan.")
        # Of the smaller, since a sequence may cover only part of the brain.
        shared = (signal[one] & signal[other]).sum() / max(min(signal[one].sum(), signal[other].sum()), 1)
        if shared < _LEAST_SHARED_BRAIN:
            raise InputError(
                f"{names} share only {shared:.0%} of their non-blank voxels. "
                "Check that they are registered, and skull-stripped alike."
            )


def _require_inside_head(mask: LabelMap, name: str, scan: Volume, scan_name: str) -> None:
    if box := bounding_box(mask.data):
        outside = np.mean(scan.data[box][mask.data[box] > 0] == background_of(scan))
        if outside > 0.25:
            raise InputError(
                f"{outside:.0%} of {name} lies outside the brain in {scan_name}. "
                "Check that it is this patient's mask, exported on this scan's grid."
            )


def _require_enhancement(mask: LabelMap, name: str, t1ce: Volume, scan_name: str) -> None:
    box = bounding_box(mask.data)
    if box is None:
        return
    values = {tissue: t1ce.data[box][mask.data[box] == int(tissue)] for tissue in Tissue}
    enhancing = values.pop(Tissue.ENHANCING)
    for tissue, other in values.items():
        if min(enhancing.size, other.size) > 100 and np.median(enhancing) < np.percentile(other, 15):
            raise InputError(
                f"In {name}, the label read as enhancing tumour is darker on {scan_name} than label "
                f"{int(tissue)}. Check that this scan is the T1ce. If it is, the labels are not "
                f"BraTS's. {HOW_TO_NAME}"
            )
