"""What a clinician asks of a mask: how much, how many, on which side, and how wide."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from engine.clinical.diameters import MEASURABLE_MM, Diameters, diameters_of
from engine.clinical.midline import Plane
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.volume import LabelMap

LEAST_LESION_ML = {"glioma": 0.1, "metastasis": 0.002}
BILATERAL_SHARE = 0.25
_BEYOND_MM = 2.0  # the midline is not known better than this
_LEAST_CROSSING_ML = 0.1
_TARGETS = {"glioma": 3, "metastasis": 5}


@dataclass(frozen=True)
class Lesion:
    volumes_ml: dict[str, float]
    side: str
    centre_mm: tuple[float, ...]
    diameters: Diameters | None
    """Of its widest enhancing part."""


@dataclass(frozen=True)
class Measurements:
    rules: str
    volumes_ml: dict[str, float]
    """Of the regions that the mask can speak of."""
    lesions: list[Lesion]
    """Largest first."""
    side: str | None
    left_share: float | None
    crosses_midline: bool | None
    targets: list[Diameters]
    """Of the largest enhancing lesions, as many as RANO follows."""

    @property
    def lesion_count(self) -> int:
        return len(self.lesions)

    def is_measurable(self, target: Diameters) -> bool:
        width = target.longest_mm if self.rules == "metastasis" else target.perpendicular_mm
        return round(width) >= MEASURABLE_MM


def measure(mask: LabelMap, midline: Plane, rules: str = "glioma") -> Measurements:
    volumes, axial = mask.volumes_ml(), mask.on(mask.grid.axial())
    if (box := bounding_box(axial.data, 1)) is None:
        return Measurements(rules, volumes, [], None, None, None, [])
    mask = replace(axial, data=np.ascontiguousarray(axial.data[box]), grid=axial.grid.cropped(box))
    whole, least_ml = mask.region(mask.regions[0]), LEAST_LESION_ML[rules]
    # Metastases share their oedema, so they are counted without it.
    counted = mask.region("TC") if rules == "metastasis" and "TC" in mask.regions else whole
    enhancing = [
        (one, _places(piece, grid)[0])
        for piece, grid, _ in (
            _pieces(mask.region("ET"), mask.grid, least_ml) if "ET" in mask.regions else ()
        )
        if (one := diameters_of(piece, grid))
    ]
    enhancing.sort(key=lambda pair: -(pair[0].longest_mm if rules == "metastasis" else pair[0].product_mm2))
    lesions, crosses = [], False
    for piece, grid, within in _pieces(counted, mask.grid, least_ml):
        places = _places(piece, grid)
        offsets = midline.right_of(places)
        crosses |= (
            min((sign * offsets > _BEYOND_MM).sum() for sign in (-1, 1)) * grid.voxel_ml >= _LEAST_CROSSING_ML
        )
        own = LabelMap(mask.data[within] * piece, grid, mask.regions).volumes_ml()
        widest = next(
            (one for one, place in enhancing if np.isclose(places, place, atol=1e-3).all(axis=1).any()), None
        )
        centre = tuple(places.mean(axis=0).round(1).tolist())
        lesions.append(Lesion(own, side_of(_left_share(offsets)), centre, widest))
    lesions.sort(key=lambda lesion: -max(lesion.volumes_ml.values()))
    if not lesions:
        return Measurements(rules, volumes, [], None, None, None, [])
    left_share = _left_share(midline.right_of(_places(whole, mask.grid)))
    targets = [one for one, _ in enhancing[: _TARGETS[rules]]]
    return Measurements(rules, volumes, lesions, side_of(left_share), left_share, bool(crosses), targets)


def side_of(left_share: float) -> str:
    return (
        "bilateral"
        if BILATERAL_SHARE <= left_share <= 1 - BILATERAL_SHARE
        else "left"
        if left_share > 0.5
        else "right"
    )


def _left_share(offsets_mm: np.ndarray) -> float:
    return float((0.5 - offsets_mm).clip(0, 1).mean())  # a voxel on the midline is shared


def _places(inside: np.ndarray, grid: Grid) -> np.ndarray:
    return np.asarray(np.argwhere(inside) @ grid.affine[:3, :3].T + grid.affine[:3, 3])


def _pieces(
    inside: np.ndarray, grid: Grid, least_ml: float
) -> Iterator[tuple[np.ndarray, Grid, tuple[slice, ...]]]:
    """26-connected, each cropped with a margin."""
    numbers, _ = ndimage.label(inside, np.ones((3, 3, 3)))
    sizes = np.bincount(numbers[inside])
    for number, tight in enumerate(ndimage.find_objects(numbers), 1):
        if sizes[number] * grid.voxel_ml >= least_ml - 1e-9:
            box = tuple(
                slice(max(side.start - 1, 0), min(side.stop + 1, size))
                for side, size in zip(tight, grid.shape, strict=True)
            )
            yield numbers[box] == number, grid.cropped(box), box
