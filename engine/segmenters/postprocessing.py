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

_SURE = 0.85  # the mean probability over a piece
_PEAK = 0.97  # a real tumour has a middle of which the model is surer than this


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
    whole, core, enhancing = (
        _likely(probabilities[name], cleaning) if name in probabilities else np.False_ for name in REGIONS
    )
    whole &= brain
    if (cleaning.least_lesion_mm3 or cleaning.least_doubtful_mm3) and (box := bounding_box(whole)):
        pieces, _ = ndimage.label(whole[box], np.ones((3, 3, 3)))
        members = pieces[whole[box]]
        sizes = np.bincount(members)
        chances, enhances = probabilities["WT"][whole], np.bincount(members, (whole & enhancing)[whole]) > 0
        trusted = enhances | (np.bincount(members, chances) >= _SURE * sizes)
        if cleaning.least_doubtful_mm3:
            sizes *= trusted | (np.bincount(members, chances > _PEAK) > 0)
        least = np.where(
            trusted, cleaning.least_lesion_mm3, max(cleaning.least_lesion_mm3, cleaning.least_doubtful_mm3)
        )
        whole[box] &= (sizes >= least)[pieces]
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
