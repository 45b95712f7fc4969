"""Puts a mask file on a case: it follows the series that it was drawn on, and is checked."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import HOW_TO_NAME, Scheme
from engine.imaging.formats.masks import align_mask, read_mask, require_oedema_outside
from engine.imaging.grid import bounding_box
from engine.imaging.naming import ROLE_TITLES, leading_of, sequence_in, titles
from engine.imaging.origin import Upload
from engine.imaging.volume import LabelMap, Tissue, Volume


def read_case_mask(
    file: NamedFile,
    case: Case,
    scheme: Scheme | None,
    drawn_on: str | None = None,
    *,
    trust: Collection[str] = (),
) -> tuple[LabelMap, tuple[Caution, ...], str | None]:
    """As `read_mask`, but on the case's grid."""
    given, warnings, assumed = read_mask(file.path, scheme, file.name)
    mask = _placed(given, file.name, case, drawn_on)
    if assumed:
        require_oedema_outside(mask, file.name)
    return mask, warnings, assumed


def with_reference(
    case: Case,
    file: NamedFile,
    scheme: Scheme | None,
    drawn_on: str | None = None,
    *,
    trust: Collection[str] = (),
) -> Case:
    mask, warnings, assumed = read_case_mask(file, case, scheme, drawn_on)
    leading = leading_of(case.sequences)
    scan = case.sequences[leading]
    if box := bounding_box(mask.data):
        outside = np.mean(scan.data[box][mask.data[box] > 0] == scan.background)
        if outside > 0.25:
            raise InputError(
                f"{outside:.0%} of {file.name} lies outside the brain in {ROLE_TITLES[leading]}. "
                "Check that it is this patient's mask, exported on this scan's grid."
            )
        if outside > 0.05 and case.origin and case.origin.steps:
            text = f"{outside:.0%} of {file.name} lies outside the brain that was extracted."
            warnings += (Caution(Concern.MASK_OUTSIDE_BRAIN, text),)
    if assumed and leading == "t1ce":
        _require_enhancement(mask, file.name, scan)
    return replace(
        case, reference=mask, warnings=tuple(dict.fromkeys(case.warnings + warnings)), assumed_scheme=assumed
    )


def _placed(mask: LabelMap, name: str, case: Case, drawn_on: str | None) -> LabelMap:
    if not (case.origin and case.origin.steps):
        return align_mask(mask, name, case.grid, "the scans")
    uploads = case.origin.uploads
    if drawn_on and drawn_on not in uploads:
        raise InputError(f"{name} is said to be drawn on {ROLE_TITLES[drawn_on]}, and there is no such scan.")
    fitting = [role for role, upload in uploads.items() if mask.grid.lattice_step(upload.grid) is not None]
    if not fitting and mask.grid.lattice_step(case.grid) is not None:
        return align_mask(mask, name, case.grid, "the prepared scans")
    role = next((one for one in (drawn_on, sequence_in(name)) if one in fitting), None)
    if not role and any(
        not np.allclose(
            uploads[one].placed.affine, (uploads[fitting[0]].motion @ uploads[one].grid.affine), atol=0.05
        )
        for one in fitting
    ):
        raise InputError(
            f"{name} fits the grids of {titles(fitting)}, and the head moved between them. "
            f"Say which it was drawn on (--use drawn-on={fitting[0]})."
        )
    role = role or next(iter(fitting), drawn_on or case.origin.output)
    aligned = align_mask(mask, name, uploads[role].grid, ROLE_TITLES[role])
    placed = replace(aligned, grid=Upload(aligned.grid, uploads[role].motion).placed).on(case.grid)
    before, after = (np.count_nonzero(one.data) * one.grid.voxel_ml for one in (aligned, placed))
    if before - after > max(0.1 * before, 0.1):
        raise InputError(
            f"Only {after:.1f} of the {before:.1f} ml of {name} lie near the brain. "
            "Check that it is this patient's mask, exported on this scan's grid."
        )
    return placed


def _require_enhancement(mask: LabelMap, name: str, t1ce: Volume) -> None:
    box = bounding_box(mask.data)
    if box is None:
        return
    values = {tissue: t1ce.data[box][mask.data[box] == int(tissue)] for tissue in Tissue}
    enhancing = values.pop(Tissue.ENHANCING)
    for tissue, other in values.items():
        if min(enhancing.size, other.size) > 100 and np.median(enhancing) < np.percentile(other, 15):
            raise InputError(
                f"In {name}, the label read as enhancing tumour is darker on T1ce than label "
                f"{int(tissue)}. Check that this scan is the T1ce. If it is, the labels are not "
                f"BraTS's. {HOW_TO_NAME}"
            )
