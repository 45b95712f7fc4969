"""Lesion-wise Dice and HD95, by the rules of BraTS 2023."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from engine.evaluation.metrics import MISS_MM
from engine.evaluation.overlap import Overlap
from engine.evaluation.surface import score_surfaces
from engine.imaging.grid import Box, bounding_box
from engine.imaging.tumour_types import TumourRules

_TOUCHING = np.ones((3, 3, 3), bool)


@dataclass(frozen=True)
class LesionScore:
    outcome: Literal["found", "missed", "false"]
    volume_ml: float
    """In the reference; of a false lesion, in the prediction."""
    dice: float = 0.0
    hd95_mm: float = MISS_MM


def match_lesions(
    reference: np.ndarray,
    prediction: np.ndarray,
    spacing_mm: np.ndarray,
    rules: TumourRules,
    whole_hd95_mm: float,
) -> list[LesionScore]:
    """The reference's lesions, then the false ones. `whole_hd95_mm` is that of the two masks as they are."""
    box = bounding_box(reference | prediction, margin=rules.dilations)
    if box is None:
        return []
    reference = np.ascontiguousarray(reference[box])
    prediction = np.ascontiguousarray(prediction[box])
    voxel_mm3 = float(spacing_mm.prod())
    near = dilated(reference, rules.dilations)
    lesions, lesion_count = ndimage.label(near, _TOUCHING)
    pieces, piece_count = ndimage.label(prediction, _TOUCHING)
    lesion_sizes = np.bincount(lesions[reference], minlength=lesion_count + 1)
    piece_sizes = np.bincount(pieces[prediction], minlength=piece_count + 1)

    # Each pair of a lesion and a piece that touches it, coded as one number.
    contact = near & prediction
    codes = lesions[contact].astype(np.int64) * (piece_count + 1) + pieces[contact]
    without_repeats = codes[np.diff(codes, prepend=-1) != 0]  # leaves less to sort
    owners, touching = np.divmod(np.unique(without_repeats), piece_count + 1)

    is_one_match = lesion_count == 1 and len(touching) == piece_count
    lesion_boxes = [] if is_one_match else ndimage.find_objects(lesions)
    piece_boxes = [] if is_one_match else ndimage.find_objects(pieces)
    scores = []
    for number in np.flatnonzero(lesion_sizes * voxel_mm3 > rules.ignored_up_to_mm3):
        its_pieces = touching[owners == number]
        volume_ml = float(lesion_sizes[number] * voxel_mm3 / 1000)
        if not its_pieces.size:
            scores.append(LesionScore("missed", volume_ml))
        elif is_one_match:
            dice = Overlap.of(reference, prediction).dice
            scores.append(LesionScore("found", volume_ml, dice, whole_hd95_mm))
        else:
            around = _box_around(
                [lesion_boxes[number - 1], *(piece_boxes[piece - 1] for piece in its_pieces)]
            )
            lesion = reference[around] & (lesions[around] == number)
            drawn = np.isin(np.arange(piece_count + 1), its_pieces).take(pieces[around])
            hd95_mm = score_surfaces(lesion, drawn, spacing_mm).hd95_mm
            scores.append(LesionScore("found", volume_ml, Overlap.of(lesion, drawn).dice, hd95_mm))
    false_sizes = np.delete(piece_sizes, np.append(touching, 0)).tolist()
    return scores + [LesionScore("false", size * voxel_mm3 / 1000) for size in false_sizes]


def _box_around(boxes: Sequence[Box]) -> Box:
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def count_lesions(mask: np.ndarray, voxel_ml: float, least_ml: float) -> int:
    """Counts the 26-connected pieces of at least this volume."""
    sizes = np.bincount(ndimage.label(mask, _TOUCHING)[0][mask])[1:]
    return int(np.count_nonzero(sizes * voxel_ml >= least_ml * (1 - 1e-4)))  # a header's 1 mm may be 0.99999


def dilated(mask: np.ndarray, times: int) -> np.ndarray:
    """Dilates by the 18-neighbour element, as three 3 x 3 squares: far faster than SciPy's general way."""
    for _ in range(times):
        first = _widened(mask, 0)
        mask = _widened(first, 1) | _widened(first | _widened(mask, 1), 2)
    return mask


def _widened(mask: np.ndarray, axis: int) -> np.ndarray:
    wider = mask.copy()
    target = wider.swapaxes(0, axis)
    source = mask.swapaxes(0, axis)
    target[1:] |= source[:-1]
    target[:-1] |= source[1:]
    return wider
