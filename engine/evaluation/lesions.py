"""Lesion-wise Dice and HD95, by the rules of BraTS 2023."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.evaluation.overlap import Overlap
from engine.evaluation.surface import MISS_MM, hd95_mm
from engine.imaging.grid import bounding_box


@dataclass(frozen=True)
class LesionRules:
    dilations: int
    ignored_up_to_mm3: float


RULES = {"glioma": LesionRules(3, 50), "metastasis": LesionRules(1, 2)}


@dataclass(frozen=True)
class LesionScores:
    lesion_dice: float = 1.0
    lesion_hd95_mm: float = 0.0
    lesions_found: int = 0
    lesions_false: int = 0
    lesions_missed: int = 0


def score_lesions(
    reference: np.ndarray, prediction: np.ndarray, spacing_mm: np.ndarray, rules: LesionRules
) -> LesionScores:
    box = bounding_box(reference | prediction, margin=rules.dilations)
    if box is None:
        return LesionScores()
    reference, prediction = np.ascontiguousarray(reference[box]), np.ascontiguousarray(prediction[box])
    near = ndimage.binary_dilation(reference, ndimage.generate_binary_structure(3, 2), rules.dilations)
    lesions, _ = ndimage.label(near, np.ones((3, 3, 3)))
    pieces, piece_count = ndimage.label(prediction, np.ones((3, 3, 3)))
    piece_boxes = ndimage.find_objects(pieces)

    dices, distances, missed = [], [], 0
    for number, lesion_box in enumerate(ndimage.find_objects(lesions), 1):
        reach = lesions[lesion_box] == number
        if np.count_nonzero(reference[lesion_box] & reach) * spacing_mm.prod() <= rules.ignored_up_to_mm3:
            continue
        touching = np.unique(pieces[lesion_box][reach & prediction[lesion_box]])
        boxes = [lesion_box, *(piece_boxes[piece - 1] for piece in touching)]
        around = tuple(
            slice(min(side.start for side in sides), max(side.stop for side in sides))
            for sides in zip(*boxes, strict=True)
        )
        lesion = reference[around] & (lesions[around] == number)
        found = np.isin(pieces[around], touching)
        dices.append(Overlap.of(lesion, found).dice)
        distances.append(hd95_mm(lesion, found, spacing_mm))
        missed += not touching.size

    false = piece_count - len(np.unique(pieces[near & prediction]))
    count = len(dices) + false
    if not count:
        return LesionScores()
    distance = (sum(distances) + false * MISS_MM) / count
    return LesionScores(sum(dices) / count, distance, len(dices) - missed, false, missed)
