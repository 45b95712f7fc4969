"""Brings scans as a hospital makes them to the form that the models learnt from.

The steps are those of the radiomics paper's section 2.2. N4 comes after brain extraction and not first,
since it estimates the field better from the brain alone.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.naming import ROLE_TITLES, titles
from engine.imaging.origin import Origin, Step, Upload
from engine.imaging.preprocessing.bias import bias_field
from engine.imaging.preprocessing.brain_extraction import extract_brain
from engine.imaging.preprocessing.registration import centre_mm, coarse, moved_mm, register
from engine.imaging.skull import has_skull
from engine.imaging.thumbnails import middle_slice, strip, tinted
from engine.imaging.volume import Volume

_MOST_EXTENT_MM = 520
_BRIGHT = 1000
_LEAST_SHARED = 100  # voxels, 3 mm apart
_FLAT = 0.03  # a field that varies less is left in
_FOR_EXTRACTION = ("t1", "t1ce", "flair", "t2")
_MARGIN_VOXELS = 4

Scans = dict[str, Volume]


@dataclass(frozen=True)
class _Correction:
    scan: Volume
    field: Volume
    spread: float
    """How much the field varies across the brain."""


def take_in(
    name: str, given: Mapping[str, Volume], leading: str, extractor: str | None, tell: Callable[[str], None]
) -> Case:
    """On a 1 mm grid along the axes of `leading`. With no extractor, the scans are only aligned."""
    for role, scan in given.items():
        extent = (scan.grid.spacing_mm * scan.grid.shape).max()
        if extent > _MOST_EXTENT_MM:
            raise InputError(
                f"{ROLE_TITLES[role]} spans {extent:,.0f} mm, which is no head. Check its voxel size."
            )
    with ThreadPoolExecutor() as pool:
        scans = dict(zip(given, pool.map(_standard, given.values()), strict=True))
        tell("Aligning the sequences")
        motions, registering = _register(scans, leading, pool)
        grid = scans[leading].grid.respaced(1.0)

        def placed(role: str) -> Volume:
            moved = Upload(scans[role].grid, motions[role]).placed
            return Volume(regrid(scans[role].data, moved, grid, smooth=True), grid)

        aligned = dict(zip(scans, pool.map(placed, scans), strict=True))
        _require_overlap(aligned)
        steps = [registering, _resampling(given, aligned[leading])]
        if extractor:
            tell("Finding the brain")
            stripped = [role for role, scan in given.items() if not has_skull(scan)]
            brain, extracting = _brain(aligned, stripped, extractor)
            tell("Evening out the brightness")
            aligned, correcting = _corrected(aligned, brain, grid, pool)
            scaling = f"In each sequence, the brain's 99th percentile is set to {_BRIGHT:,}."
            steps += [extracting, correcting, Step("Normalisation", scaling, _side_by_side(aligned))]
    uploads = {
        role: Upload(
            scan.grid, motions[role] @ scans[role].grid.affine @ np.linalg.inv(scan.grid.axial().affine)
        )
        for role, scan in given.items()
    }
    return Case(name, _as_stored(aligned), origin=Origin(uploads, leading, tuple(steps)))


def _as_stored(scans: Scans) -> Scans:
    """With positions in NIfTI's single precision, so that a case measures the same once it is stored."""
    grid = next(iter(scans.values())).grid
    rounded = Grid(grid.shape, grid.affine.astype(np.float32).astype(np.float64))
    return {role: Volume(scan.data, rounded) for role, scan in scans.items()}


def _standard(scan: Volume) -> Volume:
    """The same whole numbers in the same order, whatever the file's axes and intensity scale."""
    axial = scan.grid.axial()
    data = regrid(scan.data, scan.grid, axial)
    sample = data[::2, ::2, ::2].astype(np.float64)
    # Air's noise leaves the corners unequal, so a shift in intensity shows only in the lowest values.
    low = float(scan.background) or float(np.percentile(sample, 1))
    bright = np.percentile(sample[sample > low], 99, method="nearest") if sample.max() > low else low + 1
    levels = (data - np.float64(low)) * (_BRIGHT / (bright - low)) + 0.4999  # ties must not hang on rounding
    # Formats differ in a header's last digits. This rounding moves no voxel by more than 0.03 mm.
    steps = np.array([2.0**-14] * 3 + [2.0**-6])
    grid = Grid(axial.shape, np.rint(axial.affine / steps) * steps)
    return Volume(np.ascontiguousarray(levels.clip(0, 32767), np.int16), grid)


def _register(scans: Scans, leading: str, pool: ThreadPoolExecutor) -> tuple[dict[str, np.ndarray], Step]:
    motions = {role: np.eye(4) for role in scans}
    others = [role for role in scans if role != leading]
    if not others:
        return motions, Step("Co-registration", "Not needed: there is one sequence.")
    small = dict(zip(scans, pool.map(coarse, scans.values()), strict=True))
    fixed = small[leading]
    motions.update(zip(others, pool.map(lambda role: register(small[role], fixed), others), strict=True))

    notes = []
    pictures = []
    for role in others:
        distance = moved_mm(motions[role], centre_mm(small[role]))
        if distance:
            notes.append(f"{ROLE_TITLES[role]} by {distance:.1f} mm")
            pictures.append((f"{ROLE_TITLES[role]} before", _overlay(fixed, small[role], np.eye(4))))
            pictures.append((f"{ROLE_TITLES[role]} after", _overlay(fixed, small[role], motions[role])))
    if not notes:
        return motions, Step("Co-registration", "Not needed: the head did not move between the sequences.")
    note = f"Moved onto {ROLE_TITLES[leading]} (orange): {', '.join(notes)}."
    return motions, Step("Co-registration", note, strip(pictures))


def _overlay(fixed: Volume, moving: Volume, motion: np.ndarray) -> Image:
    moved = regrid(moving.data, Upload(moving.grid, motion).placed, fixed.grid, smooth=True)
    return tinted(middle_slice(fixed), middle_slice(Volume(moved, fixed.grid)))


def _require_overlap(aligned: Scans) -> None:
    """Whether what overlaps is the same head is judged later, on the brain alone."""
    signals = {role: scan.data[::3, ::3, ::3] > 0 for role, scan in aligned.items()}
    for role, signal in signals.items():
        others = [other for other in signals if other != role]
        if others and all(np.count_nonzero(signal & signals[other]) < _LEAST_SHARED for other in others):
            raise InputError(
                f"{ROLE_TITLES[role]} cannot be aligned with {titles(others)}. "
                "Check that they show the same head, and that their headers have the right orientation."
            )


def _resampling(given: Mapping[str, Volume], result: Volume) -> Step:
    sizes = {
        role: scan.grid.spacing_mm
        for role, scan in given.items()
        if not np.allclose(scan.grid.spacing_mm, 1, atol=1e-3)
    }
    if not sizes:
        return Step("Resampling", "Not needed: the voxels are 1 mm already.")
    listed = "; ".join(
        f"{ROLE_TITLES[role]} {' x '.join(f'{step:.2g}' for step in mm)} mm" for role, mm in sizes.items()
    )
    views = [
        (title, middle_slice(result, axis)) for axis, title in enumerate(("Axial", "Coronal", "Sagittal"))
    ]
    return Step("Resampling", f"To 1 mm, from {listed}.", strip(views, range(3)))


def _brain(aligned: Scans, stripped: list[str], extractor: str) -> tuple[np.ndarray, Step]:
    if len(stripped) == len(aligned):
        step = Step("Brain extraction", "Not needed: the scans have no skull.")
        return np.logical_or.reduce([aligned[role].data > 0.1 * _BRIGHT for role in stripped]), step
    source = next(role for role in _FOR_EXTRACTION if role in aligned and role not in stripped)
    head = aligned[source]
    if stripped:
        brain = np.logical_or.reduce([aligned[role].data > 0 for role in stripped])
        how = f"as in {titles(stripped)}"
    else:
        brain = extract_brain(head, extractor, ROLE_TITLES[source])
        how = f"by {extractor} on {ROLE_TITLES[source]}"
    kept = Volume(head.data * brain, head.grid)
    views = [("", tinted(middle_slice(head, axis), middle_slice(kept, axis))) for axis in range(3)]
    note = (
        f"{brain.sum() * head.grid.voxel_ml:,.0f} ml of brain and fluid, {how}. What is orange was removed."
    )
    return brain, Step("Brain extraction", note, strip(views, range(3)))


def _corrected(
    aligned: Scans, brain: np.ndarray, whole: Grid, pool: ThreadPoolExecutor
) -> tuple[Scans, Step]:
    box = bounding_box(brain, _MARGIN_VOXELS) or ()
    grid = whole.cropped(box)
    inside = brain[box]

    def correct(role: str) -> _Correction:
        data = aligned[role].data[box] * inside.astype(np.float32)
        covered = data > 0
        if np.count_nonzero(covered) < 0.05 * np.count_nonzero(inside):
            raise InputError(f"{ROLE_TITLES[role]} shows almost none of the brain. Leave it out.")
        field = bias_field(data, inside, grid)
        low, high = np.percentile(field[::4, ::4, ::4][inside[::4, ::4, ::4]], [1, 99])
        spread = float(high - low)
        if spread > _FLAT:
            data /= field
        data *= _BRIGHT / np.percentile(data[::2, ::2, ::2][covered[::2, ::2, ::2]], 99)
        levels = np.ceil(data).clip(0, 32767).astype(np.int16)
        shown_field = np.where(inside, field - low + 0.02, 0)
        return _Correction(Volume(levels, grid), Volume(shown_field, grid), spread)

    results = dict(zip(aligned, pool.map(correct, aligned), strict=True))
    scans = {role: result.scan for role, result in results.items()}
    fields = {role: result.field for role, result in results.items() if result.spread > _FLAT}
    if not fields:
        return scans, Step("Bias correction", "Not needed: the brightness is even.")
    listed = ", ".join(f"{results[role].spread:.0%} in {ROLE_TITLES[role]}" for role in fields)
    return scans, Step(
        "Bias correction", f"N4 removed a change across the brain of {listed}.", _side_by_side(fields)
    )


def _side_by_side(scans: Scans) -> str:
    return strip([(ROLE_TITLES[role], middle_slice(scan)) for role, scan in scans.items()])
