"""Whether a mask was drawn on these scans: its outline then follows edges in them. No model is asked."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from scipy import ndimage

from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.checks.overruling import stop_unless_trusted
from engine.imaging.grid import bounding_box, regrid
from engine.imaging.skull import is_whole_head
from engine.imaging.volume import LabelMap

_VOXEL_MM = 2.0
_LEAST_ML = 1.0  # a smaller mask has too little outline to judge
_LEAST_OUTLINE_VOXELS = 50
_GOOD_FIT = 0.5
_LEAST_FIT = 0.33
_MIRROR_ADVANTAGE = 0.2
_BRIGHT_PERCENTILE = 85
_LEAST_BRIGHT_SHARE = 0.6
_BRIGHT_IN = ("flair", "t2", "t1ce")
_SHOW_WHOLE_TUMOUR = ("flair", "t2")
# By the axes of an axial grid. The last is what a mix-up of LPS and RAS does.
_OTHER_FLIPS = {
    "top and bottom": (0,),
    "front and back": (1,),
    "both left and right and front and back": (1, 2),
}

Arrays = Mapping[str, np.ndarray]


def check_mask_fits(
    case: Case, mask: LabelMap, name: str, trust: Collection[str] = ()
) -> tuple[Caution, ...]:
    """Stops at a mask that is mirrored or another patient's, unless `trust` has 'mask'.

    It is for masks that are taken as true. A poor prediction should be scored, not refused.
    """
    finding = _misfit(case, mask, name)
    if finding is None:
        return ()
    advice = "Export it again from this patient's scans, or confirm that it belongs to them"
    return (stop_unless_trusted(finding, advice, "mask", trust),)


def _misfit(case: Case, mask: LabelMap, name: str) -> str | None:
    axial = case.grid.axial()
    steps = np.maximum(np.rint(_VOXEL_MM / axial.spacing_mm), 1).astype(int)
    sparse = tuple(slice(None, None, step) for step in steps)
    marked = regrid(mask.data, mask.grid, axial)[sparse] > 0
    if np.count_nonzero(marked) * steps.prod() * axial.voxel_ml < _LEAST_ML:
        return None
    sequences = {role: case.sequences[role] for role in _BRIGHT_IN if role in case.sequences}
    scans = {}
    for role, scan in sequences.items():
        scans[role] = regrid(scan.data, scan.grid, axial)[sparse]
        if scan.background:
            scans[role] = np.subtract(scans[role], scan.background, dtype=np.float32)

    fit = outline_fit(marked, scans)
    if fit is None or fit >= _GOOD_FIT:
        return None
    if case.has_skull and not all(map(is_whole_head, sequences.values())):
        return None  # a stack of unrelated slices has no edges across them
    mirrored_fit = max(outline_fit(mirrored, scans) or 0 for mirrored in _mirror_images(marked, scans))
    clearly_better = max(_GOOD_FIT, fit + _MIRROR_ADVANTAGE)
    if mirrored_fit >= clearly_better:
        return f"{name} looks mirrored: it fits the scans only with left and right exchanged."
    for sides, axes in _OTHER_FLIPS.items():
        if (outline_fit(np.flip(marked, axes), scans) or 0) >= clearly_better:
            return f"{name} looks turned over: it fits the scans only with {sides} exchanged."
    # Without these, a tumour that does not enhance may show no edge at all.
    revealing = [scans[role] for role in _SHOW_WHOLE_TUMOUR if role in scans]
    if fit >= _LEAST_FIT or not revealing or any(_is_bright(marked, scan) for scan in revealing):
        return None
    return (
        f"{name} does not fit the scans: what it marks does not stand out from the tissue around it. "
        "It may be another patient's, or turned over."
    )


def outline_fit(marked: np.ndarray, scans: Arrays) -> float | None:
    """The mean cosine between the outline's inward normal and the gradient, in the sequence that fits best.

    It is about 0.8 for a tumour's own outline, and 0.1 for any other. None if there is too little to judge.
    """
    box = bounding_box(marked, 4)
    if box is None or min(marked[box].shape) < 2:
        return None
    inward = np.array(np.gradient(ndimage.gaussian_filter(marked[box].astype(np.float32), 1)))
    steepness = np.linalg.norm(inward, axis=0)
    fits = []
    for scan in scans.values():
        # The brain's own surface is an edge in every patient.
        outline = (steepness > 0.12) & ndimage.minimum_filter(scan[box] != 0, 3)
        if np.count_nonzero(outline) < _LEAST_OUTLINE_VOXELS:
            continue
        gradient = np.array(np.gradient(ndimage.gaussian_filter(scan[box].astype(np.float32), 0.6)))[
            :, outline
        ]
        lengths = steepness[outline] * np.linalg.norm(gradient, axis=0)
        fits.append(float(np.mean((gradient * inward[:, outline]).sum(axis=0) / (lengths + 1e-12))))
        if fits[-1] >= _GOOD_FIT:
            break
    return max(fits, default=None)


def _mirror_images(marked: np.ndarray, scans: Arrays) -> Iterator[np.ndarray]:
    """About the middle of the grid, and about planes near the middle of the brain."""
    flipped = marked[:, :, ::-1]
    yield flipped
    columns = np.count_nonzero(next(iter(scans.values())), axis=(0, 1))
    middle = np.average(np.arange(len(columns)), weights=columns)
    to_brain = round(2 * middle - (len(columns) - 1))
    for nudge in (-4, -2, 0, 2, 4):
        yield np.roll(flipped, to_brain + nudge, axis=2)


def _is_bright(marked: np.ndarray, scan: np.ndarray) -> bool:
    """A mask may lie well inside a tumour, away from its edges."""
    bright = np.percentile(scan[scan != 0], _BRIGHT_PERCENTILE)
    return bool(np.mean(scan[marked] > bright) > _LEAST_BRIGHT_SHARE)
