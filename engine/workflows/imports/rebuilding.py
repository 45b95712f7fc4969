"""Gives a stored case newly prepared scans, to add sequences or to mend it, and carries its masks over."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from db import cases, predictions
from db.cases import CaseEdit
from db.files import new_name, write_whole
from db.tables import CaseRow, PredictionRow
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.formats.masks import read_mask
from engine.imaging.formats.origin_file import decode_origin
from engine.imaging.grid import Grid
from engine.imaging.naming import REFERENCE
from engine.imaging.volume import LabelMap
from engine.workflows.cases.damage import damaged_masks, is_sound
from engine.workflows.cases.store import warnings_of
from engine.workflows.cases.writing import (
    CaseFiles,
    add_case_mask,
    is_about_reference,
    same_mask,
    set_warnings,
    write_mask,
    write_reference,
    write_scans,
)
from engine.workflows.models.catalogue import CaseMaskKind

_Carry = Callable[[LabelMap], LabelMap]


def rebuild(edit: CaseEdit, files: CaseFiles, folder: Path) -> None:
    """Fills the empty `folder`, and makes it the case's. The old one stays whole until all is saved."""
    row = edit.row
    old_folder = cases.folder_of(row)
    old_listing = row.files.get(REFERENCE)
    old_reference = _old_reference(edit)
    if old_listing and not old_reference and not files.case.reference:
        raise InputError(
            f"{row.name}: Its stored reference mask is damaged, and these files have none. "
            "Import it again with its mask."
        )
    carry = _carrier(row, files.case)
    has_same_scans = row.scan_digest == files.scan_digest
    damaged = damaged_masks(row, edit.masks)

    write_scans(row, folder, files)
    edit.replace_folder(folder, new_name())
    for mask in list(edit.masks):
        if mask.model_version in predictions.NOT_OURS:
            mask.scan_digest = row.scan_digest
            if mask not in damaged:
                _carry_over(edit, mask, old_folder, carry)
        elif mask in damaged:
            edit.remove_mask(mask)
        else:
            _keep_or_drop_model_mask(edit, mask, old_folder, carry, has_same_scans=has_same_scans)

    warnings = [warning for warning in files.case.warnings if not is_about_reference(warning)]
    if old_listing and old_reference:
        write_reference(row, cases.folder_of(row), carry(old_reference), old_listing["uploaded"])
        warnings += filter(is_about_reference, warnings_of(row))
        if row.confirmed_mask == old_listing["stored"]:
            row.confirmed_mask = row.files[REFERENCE]["stored"]
    set_warnings(row, warnings)
    row.failures = None
    row.damage = None


def _old_reference(edit: CaseEdit) -> LabelMap | None:
    """A damaged one that was made from a correction is still there as that correction."""
    listing = edit.row.files.get(REFERENCE)
    if listing is None:
        return None
    copies = [mask.file for mask in edit.masks if mask.model == listing["uploaded"]]
    for name in (listing["stored"], *copies):
        path = cases.folder_of(edit.row) / name
        if is_sound(path):
            return read_mask(path)[0]
    return None


def _carrier(row: CaseRow, new: Case) -> _Carry:
    """Moves a mask from the old scans to the new, by way of an uploaded file that both were made from."""
    motion = np.eye(4)
    origin_path = cases.folder_of(row) / str(row.origin_file)
    if row.origin_file and new.origin and is_sound(origin_path):
        old = decode_origin(origin_path.read_bytes())
        motion = new.origin.uploads[old.output].motion @ np.linalg.inv(old.uploads[old.output].motion)

    def carry(mask: LabelMap) -> LabelMap:
        return replace(mask, grid=Grid(mask.grid.shape, motion @ mask.grid.affine)).on(new.grid)

    return carry


def _carry_over(edit: CaseEdit, mask: PredictionRow, old_folder: Path, carry: _Carry) -> None:
    old = read_mask(old_folder / mask.file)[0]
    carried = carry(old)
    if _is_unmoved(old, carried):
        _copy_files(edit.row, mask, old_folder)
        return
    file = write_mask(cases.folder_of(edit.row), carried)
    if edit.row.confirmed_mask == mask.file:
        edit.row.confirmed_mask = file
    mask.file = file
    mask.volumes_ml = carried.volumes_ml()
    edit.forget_scores(mask)


def _keep_or_drop_model_mask(
    edit: CaseEdit, mask: PredictionRow, old_folder: Path, carry: _Carry, *, has_same_scans: bool
) -> None:
    """A model draws its mask again from the new scans. One that a person has confirmed is that person's."""
    old = read_mask(old_folder / mask.file)[0]
    carried = carry(old)
    if has_same_scans and _is_unmoved(old, carried):
        _copy_files(edit.row, mask, old_folder)
        return
    edit.remove_mask(mask)
    if edit.row.confirmed_mask == mask.file:
        edit.row.confirmed_mask = add_case_mask(edit, CaseMaskKind.CONFIRMED, carried).file


def _is_unmoved(old: LabelMap, carried: LabelMap) -> bool:
    return same_mask(old, carried) and np.allclose(old.grid.affine, carried.grid.affine, atol=1e-3)


def _copy_files(row: CaseRow, mask: PredictionRow, old_folder: Path) -> None:
    for name in filter(None, (mask.file, mask.maps_file)):
        write_whole(cases.folder_of(row) / name, (old_folder / name).read_bytes())
