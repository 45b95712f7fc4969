"""Lesion-wise Dice and HD95, by the rules of BraTS 2023."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from engine.evaluation.metrics import MISS_MM
from engine.evaluation.overlap import Overlap
from engine.evaluation.surface import score_surfaces
from engine.imaging.grid import bounding_box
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
    reference, prediction = np.ascontiguousarray(reference[box]), np.ascontiguousarray(prediction[box])
    near, voxel_mm3 = dilated(reference, rules.dilations), float(spacing_mm.prod())
    lesions, lesion_count = ndimage.label(near, _TOUCHING)
    pieces, piece_count = ndimage.label(prediction, _TOUCHING)
    piece_sizes = np.bincount(pieces[prediction], minlength=piece_count + 1)
    lesion_sizes = np.bincount(lesions[reference], minlength=lesion_count + 1)
    contact = near & prediction
    codes = lesions[contact].astype(np.int64) * (piece_count + 1) + pieces[contact]
    owners, touching = np.divmod(np.unique(codes[np.diff(codes, prepend=-1) != 0]), piece_count + 1)

    found, boxes = [], None
    for number in np.flatnonzero(lesion_sizes * voxel_mm3 > rules.ignored_up_to_mm3):
        its_pieces, volume_ml = touching[owners == number], float(lesion_sizes[number] * voxel_mm3 / 1000)
        if not its_pieces.size:
            found.append(LesionScore("missed", volume_ml))
        elif lesion_count == 1 and len(its_pieces) == piece_count:
            found.append(
                LesionScore("found", volume_ml, Overlap.of(reference, prediction).dice, whole_hd95_mm)
            )
        else:
            boxes = boxes or (ndimage.find_objects(lesions), ndimage.find_objects(pieces))
            parts = [boxes[0][number - 1], *(boxes[1][piece - 1] for piece in its_pieces)]
            around = tuple(
                slice(min(side.start for side in sides), max(side.stop for side in sides))
                for sides in zip(*parts, strict=True)
            )
            lesion = reference[around] & (lesions[around] == number)
            drawn = np.isin(np.arange(piece_count + 1), its_pieces).take(pieces[around])
            distance = score_surfaces(lesion, drawn, spacing_mm).hd95_mm
            found.append(LesionScore("found", volume_ml, Overlap.of(lesion, drawn).dice, distance))
    false_sizes = np.delete(piece_sizes, np.append(touching, 0)).tolist()
    return found + [LesionScore("false", size * voxel_mm3 / 1000) for size in false_sizes]


def lesion_scores(lesions: Sequence[LesionScore]) -> dict[str, float]:
    outcomes = [lesion.outcome for lesion in lesions]
    return {
        "lesion_dice": float(np.mean([lesion.dice for lesion in lesions] or 1)),
        "lesion_hd95_mm": float(np.mean([lesion.hd95_mm for lesion in lesions] or 0)),
        **{f"lesions_{outcome}": outcomes.count(outcome) for outcome in ("found", "false", "missed")},
    }


def count_lesions(mask: np.ndarray, voxel_ml: float, least_ml: float) -> int:
    """The 26-connected pieces of at least this volume."""
    sizes = np.bincount(ndimage.label(mask, _TOUCHING)[0][mask])[1:]
    return int(np.count_nonzero(sizes * voxel_ml >= least_ml * (1 - 1e-4)))  # a header's 1 mm may be 0.99999


def dilated(mask: np.ndarray, times: int) -> np.ndarray:
    """By the 18-neighbour element, which is three 3 x 3 squares. Far faster than SciPy's general way."""
    for _ in range(times):
        first = _widened(mask, 0)
        mask = _widened(first, 1) | _widened(first | _widened(mask, 1), 2)
    return mask


def _widened(mask: np.ndarray, axis: int) -> np.ndarray:
    wider = mask.copy()
    ours, given = wider.swapaxes(0, axis), mask.swapaxes(0, axis)
    ours[1:] |= given[:-1]
    ours[:-1] |= given[1:]
    return wider
