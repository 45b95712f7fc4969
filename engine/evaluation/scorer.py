"""What a family of scores is given, and what it declares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.evaluation.metrics import Metric
from engine.evaluation.overlap import Overlap
from engine.imaging.grid import Box
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import LabelMap, Volume

if TYPE_CHECKING:
    from engine.evaluation.lesions import LesionScore
    from engine.evaluation.surface import SurfaceScores


@dataclass(frozen=True, eq=False)
class RegionPair:
    """One region of a reference and of a prediction. What several scores need is computed once."""

    region: str
    reference: np.ndarray
    """Booleans, cropped to `box`. The axes may be in any order, which `spacing_mm` follows."""
    prediction: np.ndarray
    spacing_mm: np.ndarray
    rules: TumourRules
    whole_reference: LabelMap
    box: Box
    """The part of the whole reference that holds both masks."""
    probability: Volume | None

    @property
    def voxel_count(self) -> int:
        """The number of voxels before cropping."""
        return math.prod(self.whole_reference.grid.shape)

    @cached_property
    def overlap(self) -> Overlap:
        return Overlap.of(self.reference, self.prediction)

    @cached_property
    def surface(self) -> "SurfaceScores":
        # Imported late, since pages read the registry and must not load numba.
        from engine.evaluation.surface import score_surfaces

        return score_surfaces(self.reference, self.prediction, self.spacing_mm)

    @cached_property
    def lesions(self) -> list["LesionScore"]:
        from engine.evaluation.lesions import match_lesions

        return match_lesions(
            self.reference, self.prediction, self.spacing_mm, self.rules, self.surface.hd95_mm
        )


@dataclass(frozen=True)
class Scorer:
    score: Callable[[RegionPair], Mapping[str, float]]
    """Gives values by name. It leaves out what cannot be assessed."""
    metrics: Mapping[str, Metric]
    """Those of its values that models can be ranked by."""
    version: int = 1
    """Raise it when a value is corrected, and stored masks are scored again."""
