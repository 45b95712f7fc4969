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
_HARDLY_ENHANCING = 0.02  # of a lesion's volume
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
    inner_threshold: Annotated[float, Gt(0), Lt(1)] | None = None
    """For the core and the enhancing tumour. None is `threshold`."""
    least_speck_mm3: Annotated[int, Ge(0)] = 0
    """A smaller piece of core or of enhancing tumour goes, unless it is the largest in its lesion."""
    non_enhancing_threshold: Annotated[float, Gt(0), Lt(1)] | None = None
    """A higher one for lesions that hardly enhance, which a model draws too wide. It needs T1ce."""


def to_labels(probabilities: Mapping[str, np.ndarray], brain: np.ndarray, cleaning: Cleaning) -> np.ndarray:
    """`probabilities` are by region, and zero outside the brain. Only WT must be there."""
    whole = _likely(probabilities["WT"], cleaning.threshold, cleaning.smoothing_mm) & brain
    labels: np.ndarray = np.zeros(whole.shape, np.uint8)
    box = bounding_box(whole)
    if box is None:
        return labels

    def inner(region: str) -> np.ndarray:
        if region not in probabilities:
            return np.zeros_like(whole[box])
        threshold = cleaning.inner_threshold or cleaning.threshold
        return _likely(probabilities[region], threshold, cleaning.smoothing_mm)[box]

    core = inner("TC")
    enhancing = inner("ET")
    tumour = _without_doubtful_lesions(whole[box], enhancing, probabilities["WT"][box], cleaning)
    if cleaning.non_enhancing_threshold and "ET" in probabilities:
        is_surer = probabilities["WT"][box] > cleaning.non_enhancing_threshold
        tumour = _tightened(tumour, enhancing, is_surer, cleaning.least_doubtful_mm3)
    enhancing &= tumour
    core &= tumour
    if cleaning.least_speck_mm3:
        lesions, _ = ndimage.label(tumour, _CORNER_NEIGHBOURS)
        core = _without_specks(core | enhancing, lesions, cleaning.least_speck_mm3)
        enhancing = _without_specks(enhancing & core, lesions, cleaning.least_speck_mm3)

    tissues = labels[box]
    tissues[tumour] = Tissue.OEDEMA
    tissues[core] = Tissue.CORE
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


def _tightened(tumour: np.ndarray, enhancing: np.ndarray, is_surer: np.ndarray, least_mm3: int) -> np.ndarray:
    """Lesions that hardly enhance keep their surer part, without the crumbs that this breaks off."""
    lesions, count = ndimage.label(tumour, _CORNER_NEIGHBOURS)
    members = lesions[tumour]
    sizes = np.bincount(members, minlength=count + 1)
    enhancing_sizes = np.bincount(members, enhancing[tumour], minlength=count + 1)
    hardly_enhances = (enhancing_sizes < _HARDLY_ENHANCING * sizes)[lesions]
    surer_parts = _without_specks(hardly_enhances & is_surer, lesions, least_mm3)
    return np.asarray(np.where(hardly_enhances, surer_parts, tumour))


def _without_specks(region: np.ndarray, lesions: np.ndarray, least_mm3: int) -> np.ndarray:
    """A lesion keeps its largest piece, so that a small second focus keeps its enhancement."""
    pieces, count = ndimage.label(region, _CORNER_NEIGHBOURS)
    sizes = np.bincount(pieces[region], minlength=count + 1)
    lesion_of_piece = np.zeros(count + 1, np.intp)
    lesion_of_piece[pieces[region]] = lesions[region]
    largest = np.zeros(lesion_of_piece.max() + 1, np.intp)
    np.maximum.at(largest, lesion_of_piece, sizes)
    kept = (sizes >= least_mm3) | (sizes == largest[lesion_of_piece])
    return np.asarray(region & kept[pieces])


def _likely(probability: np.ndarray, threshold: float, smoothing_mm: float) -> np.ndarray:
    likely = probability > threshold
    radius = math.ceil(2 * smoothing_mm)
    # Smoothing changes nothing beyond one radius of what is likely, and reads one radius more.
    box = bounding_box(likely, 2 * radius) if radius else None
    if box:
        likely[box] = ndimage.gaussian_filter(probability[box], smoothing_mm, radius=radius) > threshold
    return likely
