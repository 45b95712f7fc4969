"""What a clinician asks of a mask: how much, how many, on which side, and how wide."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from engine.clinical.diameters import Diameters
from engine.clinical.foci import Component, Focus, components_of, measured_foci
from engine.clinical.lines import Plane, positions_of
from engine.imaging.case import Case
from engine.imaging.details import Treatment
from engine.imaging.grid import bounding_box, regrid
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import LabelMap

BILATERAL_SHARE = 0.25
_BEYOND_MM = 2.0  # the midline is not known better than this
_LEAST_CROSSING_ML = 0.1
_MEASURABLE_MM = 10.0
_MEASURABLE_WIDTH_MM = 5.0  # of a lesion that is judged by its longest diameter alone


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


@dataclass(frozen=True)
class Criteria:
    """How the lesions of one scan are measured."""

    rules: TumourRules
    slice_mm: float = 1.0
    """The thickness that the T1ce was scanned at, before any resampling."""
    treated: bool = False

    @classmethod
    def of(cls, case: Case) -> "Criteria":
        scanned = case.origin.uploads.get("t1ce", case.output) if case.origin else case.output
        return cls(
            case.details.tumour_type.rules,
            slice_mm=float(scanned.grid.spacing_mm.max()),
            treated=case.details.treatment is Treatment.TREATED,
        )

    @property
    def least_longest_mm(self) -> float:
        return max(_MEASURABLE_MM, round(2 * self.slice_mm))

    @property
    def least_perpendicular_mm(self) -> float:
        return self.least_longest_mm if self.rules.bidimensional else _MEASURABLE_WIDTH_MM

    def is_measurable(self, diameters: Diameters | None) -> bool:
        """By whole millimetres, as they are reported."""
        if diameters is None:
            return False
        is_long = round(diameters.longest_mm) >= self.least_longest_mm
        return is_long and round(diameters.perpendicular_mm) >= self.least_perpendicular_mm

    def size(self, diameters: Diameters | None) -> float:
        """What is summed over the targets: the product of the diameters, or the longest."""
        if diameters is None:
            return 0.0
        return diameters.product_mm2 if self.rules.bidimensional else diameters.longest_mm


@dataclass(frozen=True)
class Lesion:
    volumes_ml: dict[str, float]
    side: Side
    centre_mm: tuple[float, ...]
    diameters: Diameters | None
    """Of its largest enhancing focus."""


@dataclass(frozen=True)
class Measurements:
    criteria: Criteria
    volumes_ml: dict[str, float]
    """Of the regions that the mask can speak of."""
    lesions: list[Lesion]
    """Largest first."""
    foci: list[Focus]
    """Those that enhance: the measurable ones first, and then by size."""
    left_share: float | None = None
    crosses_midline: bool | None = None

    @property
    def lesion_count(self) -> int:
        return len(self.lesions)

    @property
    def side(self) -> Side | None:
        """Of the tumour as a whole, by volume. A small lesion may be on the other."""
        return None if self.left_share is None else side_of(self.left_share)

    @property
    def targets(self) -> list[Diameters]:
        """The diameters of the first foci, as many as RANO follows."""
        diameters = [focus.diameters for focus in self.foci if focus.diameters]
        return diameters[: self.criteria.rules.most_targets]

    def is_measurable(self, target: Diameters) -> bool:
        return self.criteria.is_measurable(target)


def assessable(mask: LabelMap, case: Case) -> LabelMap:
    """Without a T1ce, a mask with no enhancing tumour or no core does not show that there is none."""
    if "t1ce" in case.sequences:
        return mask
    outermost, *inner = mask.regions
    return replace(mask, regions=(outermost, *(region for region in inner if mask.region(region).any())))


def measure(mask: LabelMap, midline: Plane, criteria: Criteria) -> Measurements:
    mask = cropped_axial(mask)
    rules = criteria.rules
    counted_region = rules.counted_region if rules.counted_region in mask.regions else mask.regions[0]
    components = list(components_of(mask, counted_region, rules.least_lesion_ml))
    if not components:
        return Measurements(criteria, mask.volumes_ml(), lesions=[], foci=[])

    foci = foci_of(mask, "ET", criteria) if "ET" in mask.regions else []
    lesions = []
    crosses_midline = False
    for component in components:
        grid = component.mask.grid
        positions = positions_of(component.inside, grid)
        offsets = midline.right_of(positions)
        on_lesser_side = min(np.count_nonzero(offsets > _BEYOND_MM), np.count_nonzero(offsets < -_BEYOND_MM))
        if on_lesser_side * grid.voxel_ml >= _LEAST_CROSSING_ML:
            crosses_midline = True
        own = replace(component.mask, data=np.where(component.inside, component.mask.data, 0))
        lesion = Lesion(
            volumes_ml=own.volumes_ml(),
            side=side_of(_left_share(offsets)),
            centre_mm=tuple(positions.mean(axis=0).round(1).tolist()),
            diameters=next((focus.diameters for focus in foci if _holds(component, focus)), None),
        )
        lesions.append(lesion)
    lesions.sort(key=lambda lesion: -max(lesion.volumes_ml.values()))

    whole = positions_of(mask.region(mask.regions[0]), mask.grid)
    return Measurements(
        criteria,
        mask.volumes_ml(),
        lesions=lesions,
        foci=foci,
        left_share=_left_share(midline.right_of(whole)),
        crosses_midline=crosses_midline,
    )


def cropped_axial(mask: LabelMap) -> LabelMap:
    """What is labelled, with a margin of one voxel."""
    axial = mask.on(mask.grid.axial())
    box = bounding_box(axial.data, 1) or (slice(0, 1),) * 3
    return replace(axial, data=np.ascontiguousarray(axial.data[box]), grid=axial.grid.cropped(box))


def foci_of(mask: LabelMap, region: str, criteria: Criteria) -> list[Focus]:
    """The measurable ones first, and then by size."""
    components = components_of(mask, region, criteria.rules.least_lesion_ml)
    foci = measured_foci(components, treated=criteria.treated)
    return sorted(
        foci,
        key=lambda focus: (criteria.is_measurable(focus.diameters), criteria.size(focus.diameters)),
        reverse=True,
    )


def side_of(left_share: float) -> Side:
    if left_share > 1 - BILATERAL_SHARE:
        return Side.LEFT
    if left_share < BILATERAL_SHARE:
        return Side.RIGHT
    return Side.BILATERAL


def side_at(positions_mm: np.ndarray, midline: Plane) -> Side:
    return side_of(_left_share(midline.right_of(positions_mm)))


def _left_share(offsets_mm: np.ndarray) -> float:
    return float((0.5 - offsets_mm).clip(0, 1).mean())  # a voxel on the midline is shared


def _holds(lesion: Component, focus: Focus) -> bool:
    part = focus.component
    return bool(regrid(lesion.inside, lesion.mask.grid, part.mask.grid)[part.inside].any())
