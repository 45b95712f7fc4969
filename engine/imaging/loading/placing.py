"""Puts a mask file on a case: it follows the series that it was drawn on, and is checked."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.mask_fit import check_mask_fits
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import GivenMask, align_mask
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.masks.opening import open_mask
from engine.imaging.masks.settling import settled
from engine.imaging.naming import ROLE_TITLES, leading_of, sequence_in, titles
from engine.imaging.origin import Upload
from engine.imaging.volume import LabelMap

_SAME_PLACE_MM = 0.1
_MOST_UNASKED_MM = 2.0


def with_reference(
    case: Case,
    file: NamedFile,
    scheme: Scheme | None,
    drawn_on: str | None = None,
    *,
    trust: Collection[str] = (),
) -> Case:
    mask, warnings, assumed = read_case_mask(file, case, scheme, drawn_on, trust=trust)
    all_warnings = tuple(dict.fromkeys(case.warnings + warnings))
    return replace(case, reference=mask, warnings=all_warnings, assumed_scheme=assumed)


def read_case_mask(
    file: NamedFile,
    case: Case,
    scheme: Scheme | None,
    drawn_on: str | None = None,
    *,
    trust: Collection[str] = (),
) -> tuple[LabelMap, tuple[Caution, ...], str | None]:
    """Reads a mask that is taken for the truth about a case, so it must fit the scans.

    Returns it on the case's grid, with warnings, and with how its labels were read if nobody said.
    """
    given = place_mask(file, case, scheme, drawn_on)
    warnings = given.warnings + _check_inside_brain(case, given)
    warnings += check_mask_fits(case, given.mask, file.name, trust)
    given = settled(given, case.sequences.get("t1ce"))
    return given.mask, warnings, given.assumed


def place_mask(file: NamedFile, case: Case, scheme: Scheme | None, drawn_on: str | None) -> GivenMask:
    """Reads a mask onto the case's grid. Its labels are not settled, nor is it held against the scans."""
    uploads = case.origin.uploads if case.origin and case.origin.steps else {}
    if not uploads:
        given = open_mask(file, scheme, [case.grid])
        return replace(given, mask=align_mask(given.mask, file.name, case.grid, "the scans"))
    if drawn_on and drawn_on not in uploads:
        raise InputError(
            f"{file.name} is said to be drawn on {ROLE_TITLES[drawn_on]}, and there is no such scan."
        )
    likeliest_first = sorted(uploads, key=lambda role: role != drawn_on)
    given = open_mask(file, scheme, [uploads[role].grid for role in likeliest_first])

    grid = given.mask.grid
    fitting = {role: upload for role, upload in uploads.items() if grid.lattice_step(upload.grid) is not None}
    if not fitting and grid.lattice_step(case.grid) is not None:
        return replace(given, mask=align_mask(given.mask, file.name, case.grid, "the prepared scans"))
    for role in (drawn_on, sequence_in(file.name)):
        if role in fitting:
            return _moved_with(given, role, fitting[role], case.grid)
    if fitting:
        return _on_likeliest_series(given, case, fitting)
    role = drawn_on or leading_of(uploads)
    return _moved_with(given, role, uploads[role], case.grid)  # raises, naming both grids


def _moved_with(given: GivenMask, role: str, upload: Upload, grid: Grid) -> GivenMask:
    aligned = align_mask(given.mask, given.name, upload.grid, ROLE_TITLES[role])
    placed = replace(aligned, grid=upload.placed).on(grid)
    before_ml = np.count_nonzero(aligned.data) * aligned.grid.voxel_ml
    after_ml = np.count_nonzero(placed.data) * grid.voxel_ml
    if before_ml - after_ml > max(0.1 * before_ml, 0.1):
        raise InputError(
            f"Only {after_ml:.1f} of the {before_ml:.1f} ml of {given.name} lie near the brain. "
            "Check that it is this patient's mask, exported on this scan's grid."
        )
    return replace(given, mask=placed)


def _on_likeliest_series(given: GivenMask, case: Case, fitting: Mapping[str, Upload]) -> GivenMask:
    """For a mask on a grid that several series share. The head may have moved between them."""
    apart_mm = _most_apart_mm(given.mask, list(fitting.values()))
    moved = f"{given.name} fits the grids of {titles(fitting)}, and the head moved between them"
    usual = ("t1ce", "t1", "flair", "t2")
    if given.mask.regions == ("WT",):
        usual = ("flair", "t2", "t1ce", "t1")
    role = min(fitting, key=usual.index)
    if apart_mm > _MOST_UNASKED_MM:
        raise InputError(f"{moved}. Say which it was drawn on (--use drawn-on={role}).")
    placed = _moved_with(given, role, fitting[role], case.grid)
    if apart_mm <= _SAME_PLACE_MM:
        return placed
    text = (
        f"{moved} by {apart_mm:.1f} mm at the tumour. It is taken as drawn on {ROLE_TITLES[role]}, "
        "as such masks usually are (--use drawn-on=SEQUENCE)."
    )
    return replace(placed, warnings=(*given.warnings, Caution(Concern.GEOMETRY, text)))


def _most_apart_mm(mask: LabelMap, uploads: list[Upload]) -> float:
    """The mean distance between a labelled voxel's places, for the two series that differ most."""
    cropped = mask.cropped()
    indices = np.argwhere(cropped.data)
    if not indices.size:
        return 0.0
    sample = indices[:: 1 + len(indices) // 1000]
    points = cropped.grid.affine @ np.column_stack([sample, np.ones(len(sample))]).T
    return max(
        float(np.linalg.norm((first.motion - second.motion) @ points, axis=0).mean())
        for first in uploads
        for second in uploads
    )


def _check_inside_brain(case: Case, given: GivenMask) -> tuple[Caution, ...]:
    box = bounding_box(given.mask.data)
    if box is None:
        return ()
    leading = leading_of(case.sequences)
    scan = case.sequences[leading]
    outside = np.mean(scan.data[box][given.mask.data[box] > 0] == scan.background)
    if outside > 0.25:
        raise InputError(
            f"{outside:.0%} of {given.name} lies outside the brain in {ROLE_TITLES[leading]}. "
            "Check that it is this patient's mask, exported on this scan's grid."
        )
    if outside > 0.05 and case.origin and case.origin.steps:
        text = f"{outside:.0%} of {given.name} lies outside the brain that was extracted."
        return (Caution(Concern.MASK_OUTSIDE_BRAIN, text),)
    return ()
