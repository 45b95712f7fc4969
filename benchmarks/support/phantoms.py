"""Synthetic cases as files."""

from pathlib import Path

from engine.imaging.case import Case
from engine.imaging.formats.masks import encode_mask
from engine.imaging.formats.nifti import encode_nifti


def write_phantom(folder: Path, case: Case) -> Path:
    folder.mkdir(parents=True)
    for role, scan in case.sequences.items():
        (folder / f"{role}.nii.gz").write_bytes(encode_nifti(scan.data, scan.grid))
    if case.reference:
        (folder / "seg.nii.gz").write_bytes(encode_mask(case.reference))
    return folder
