"""What a mask's arrangement and the T1ce show of its labels, when nobody has said what they mean."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from engine.imaging.grid import bounding_box
from engine.imaging.volume import LabelMap, Tissue, Volume

_LEAST_VOXELS = 20  # fewer have no arrangement and no typical brightness
_CLEARLY_MORE_EXPOSED = 0.1
_LEAST_HOLLOW_SHARE = 0.05
_HOLE = len(Tissue) + 1


@dataclass(frozen=True)
class LabelEvidence:
    """Labels go by the tissue that they were first read as."""

    exposure: Mapping[Tissue, float]
    """The share of a label's surface that is the tumour's outer surface."""
    is_oedema_hollow: bool
    """The label encloses unmarked voxels, as HD-GLIO's enhancing rim encloses necrosis."""
    brightness: Mapping[Tissue, float]
    """By how many interquartile ranges a label's median lies above the brain's on T1ce, if there is one."""
    brighter_than_enhancing: tuple[Tissue, ...]
    """The labels of which nearly all is brighter on T1ce than the enhancing label's median."""

    def is_inside(self, inner: Tissue, outer: Tissue) -> bool:
        if inner not in self.exposure or outer not in self.exposure:
            return False
        return self.exposure[outer] - self.exposure[inner] > _CLEARLY_MORE_EXPOSED


def gather_evidence(mask: LabelMap, t1ce: Volume | None) -> LabelEvidence:
    """The scan, if there is one, is on the mask's grid."""
    box = bounding_box(mask.data) or (slice(0, 1),) * 3
    labels = np.ascontiguousarray(mask.data[box])
    voxels = {tissue: labels == int(tissue) for tissue in Tissue}
    voxels = {
        tissue: inside for tissue, inside in voxels.items() if np.count_nonzero(inside) >= _LEAST_VOXELS
    }
    intensities = {tissue: t1ce.data[box][inside] for tissue, inside in voxels.items()} if t1ce else {}
    may_be_hd_glio = voxels.keys() == {Tissue.CORE, Tissue.OEDEMA}
    return LabelEvidence(
        exposure=_exposure(labels, voxels),
        is_oedema_hollow=may_be_hd_glio and _is_hollow(voxels[Tissue.OEDEMA], labels),
        brightness=_brightness(intensities, t1ce) if t1ce else {},
        brighter_than_enhancing=_brighter_than_enhancing(intensities),
    )


def _exposure(labels: np.ndarray, tissues: Collection[Tissue]) -> dict[Tissue, float]:
    """Unmarked voxels inside the tumour count as a label of their own, since they are no outside."""
    kinds = _HOLE + 1
    marked = labels != 0
    padded = np.pad(np.where(_enclosed_by(marked) & ~marked, np.uint8(_HOLE), labels), 1)
    faces = np.zeros((kinds, kinds), int)
    for axis in range(3):
        along = np.moveaxis(padded, axis, 0)
        differ = along[1:] != along[:-1]
        pairs = along[1:][differ] * kinds + along[:-1][differ]
        faces += np.bincount(pairs, minlength=faces.size).reshape(kinds, kinds)
    shared = faces + faces.T
    return {tissue: float(shared[tissue, 0] / shared[tissue].sum()) for tissue in tissues}


def _is_hollow(shell: np.ndarray, labels: np.ndarray) -> bool:
    holes = _enclosed_by(shell) & (labels == 0)
    return bool(np.count_nonzero(holes) > _LEAST_HOLLOW_SHARE * np.count_nonzero(shell))


def _enclosed_by(shell: np.ndarray) -> np.ndarray:
    """The voxels that have the shell on both sides, along every axis."""
    enclosed = np.ones(shell.shape, bool)
    for axis in range(3):
        enclosed &= np.logical_or.accumulate(shell, axis)
        enclosed &= np.flip(np.logical_or.accumulate(np.flip(shell, axis), axis), axis)
    return enclosed


def _brightness(intensities: Mapping[Tissue, np.ndarray], t1ce: Volume) -> dict[Tissue, float]:
    sample = t1ce.data[::4, ::4, ::4]
    brain = sample[sample != t1ce.background]
    if not brain.size:
        return {}
    low, middle, high = np.percentile(brain, [25, 50, 75])
    if high == low:
        return {}
    return {
        tissue: float((np.median(values) - middle) / (high - low)) for tissue, values in intensities.items()
    }


def _brighter_than_enhancing(intensities: Mapping[Tissue, np.ndarray]) -> tuple[Tissue, ...]:
    sizeable = {tissue: values for tissue, values in intensities.items() if values.size > 100}
    if Tissue.ENHANCING not in sizeable:
        return ()
    enhancing = np.median(sizeable.pop(Tissue.ENHANCING))
    return tuple(tissue for tissue, values in sizeable.items() if enhancing < np.percentile(values, 15))
