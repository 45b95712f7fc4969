"""From each region's probability to a mask at 1 mm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt
from scipy import ndimage

from engine.imaging.grid import bounding_box
from engine.imaging.volume import Tissue

_SURE = 0.85  # the mean probability over a piece
_PEAK = 0.97  # a real tumour has a middle of which the model is surer than this
_CORNER_NEIGHBOURS = np.ones((3, 3, 3))


@dataclass(frozen=True)
class Cleaning:
    smoothing_mm: Annotated[float, Ge(0)] = 0.0
    """The deviation of a Gaussian over the probabilities, which rounds off supervoxels' corners."""
    threshold: Annotated[float, Gt(0), Lt(1)] = 0.5
    least_lesion_mm3: Annotated[int, Ge(0)] = 0
    """Smaller pieces of tumour are dropped."""
    least_enhancing_mm3: Annotated[int, Ge(0)] = 0
    """Less enhancing tumour than this, in all, is called non-enhancing core."""
    least_doubtful_mm3: Annotated[int, Ge(0)] = 0
    """Smaller pieces are dropped if they do not enhance and the model is unsure of them.

    If this is set, so are those of any size that do not enhance and of which it is nowhere sure.
    """


def to_labels(probabilities: Mapping[str, np.ndarray], brain: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    """`probabilities` are by region, and zero outside the brain. Only WT must be there."""
    whole = _likely(probabilities["WT"], cleaning) & brain
    labels: np.ndarray = np.zeros(whole.shape, np.uint8)
    box = bounding_box(whole)
    if box is None:
        return labels

    def inner(region: str) -> np.ndarray:
        if region not in probabilities:
            return np.asarray(np.zeros_like(whole[box]))
        return _likely(probabilities[region], cleaning)[box]

    core = inner("TC")
    enhancing = inner("ET")
    tumour = _without_doubtful_lesions(whole[box], enhancing, probabilities["WT"][box], cleaning)
    enhancing &= tumour

    tissues = labels[box]
    tissues[tumour] = Tissue.OEDEMA
    tissues[tumour & core] = Tissue.CORE
    if np.count_nonzero(enhancing) >= cleaning.least_enhancing_mm3:
        tissues[enhancing] = Tissue.ENHANCING
    return labels


def _without_doubtful_lesions(
    tumour: np.ndarray, enhancing: np.ndarray, probability: np.ndarray, cleaning: Cleaning
) -> np.ndarray:
    if not (cleaning.least_lesion_mm3 or cleaning.least_doubtful_mm3):
        return tumour
    lesions, _ = ndimage.label(tumour, _CORNER_NEIGHBOURS)
    members = lesions[tumour]
    values = probability[tumour]
    sizes = np.bincount(members)
    kept = sizes >= cleaning.least_lesion_mm3
    if cleaning.least_doubtful_mm3:
        enhances = np.bincount(members, enhancing[tumour]) > 0
        is_sure = np.bincount(members, values) >= _SURE * sizes
        has_peak = np.bincount(members, values > _PEAK) > 0
        is_large = sizes >= cleaning.least_doubtful_mm3
        kept &= enhances | is_sure | (has_peak & is_large)
    return np.asarray(tumour & kept[lesions])


def _likely(probability: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    likely = probability > cleaning.threshold
    radius = math.ceil(2 * cleaning.smoothing_mm)
    # Smoothing changes nothing beyond one radius of what is likely, and reads one radius more.
    if radius and (box := bounding_box(likely, 2 * radius)):
        smooth = ndimage.gaussian_filter(probability[box], cleaning.smoothing_mm, radius=radius)
        likely[box] = smooth > cleaning.threshold
    return likely
