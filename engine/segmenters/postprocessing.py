"""From each region's probability to a mask at 1 mm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Lt
from scipy import ndimage

from engine.imaging.grid import bounding_box
from engine.imaging.volume import REGIONS, Tissue


@dataclass(frozen=True)
class Cleaning:
    smoothing_mm: Annotated[float, Ge(0)] = 0.0
    """The deviation of a Gaussian over the probabilities, which rounds off supervoxels' corners."""
    threshold: Annotated[float, Gt(0), Lt(1)] = 0.5
    least_lesion_mm3: Annotated[int, Ge(0)] = 0
    """Smaller pieces of tumour are dropped."""
    least_enhancing_mm3: Annotated[int, Ge(0)] = 0
    """Less enhancing tumour than this, in all, is called non-enhancing core."""


def to_labels(probabilities: Mapping[str, np.ndarray], brain: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    """`probabilities` are by region, and zero outside the brain. Only WT must be there."""
    whole, core, enhancing = (
        _likely(probabilities[name], cleaning) if name in probabilities else np.False_ for name in REGIONS
    )
    whole &= brain
    if cleaning.least_lesion_mm3 and (box := bounding_box(whole)):
        pieces, _ = ndimage.label(whole[box], np.ones((3, 3, 3)))
        whole[box] &= (np.bincount(pieces.ravel()) >= cleaning.least_lesion_mm3)[pieces]
    labels = whole * np.uint8(Tissue.OEDEMA)
    labels[whole & core] = Tissue.CORE
    if np.count_nonzero(whole & enhancing) >= cleaning.least_enhancing_mm3:
        labels[whole & enhancing] = Tissue.ENHANCING
    return np.asarray(labels)


def _likely(probability: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    likely = probability > cleaning.threshold
    radius = math.ceil(2 * cleaning.smoothing_mm)
    # Smoothing changes nothing beyond one radius of what is likely, and reads one radius more.
    if radius and (box := bounding_box(likely, 2 * radius)):
        smooth = ndimage.gaussian_filter(probability[box], cleaning.smoothing_mm, radius=radius)
        likely[box] = smooth > cleaning.threshold
    return likely
