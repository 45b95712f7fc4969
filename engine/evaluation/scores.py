"""All scores of one mask against its reference."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from engine.evaluation.lesions import LesionScore
from engine.evaluation.registry import SCORERS
from engine.evaluation.scorer import RegionPair
from engine.imaging.grid import bounding_box
from engine.imaging.tumour_types import TumourRules
from engine.imaging.volume import LabelMap, Volume


@dataclass(frozen=True)
class Scores:
    values: dict[str, float]
    lesions: list[LesionScore]


def score_mask(
    reference: LabelMap,
    prediction: LabelMap,
    rules: TumourRules,
    probabilities: Mapping[str, Volume] | None = None,
    *,
    with_tissues: bool = False,
) -> dict[str, Scores]:
    """Scores each region that both masks speak of. The masks are on one grid."""
    box = bounding_box(reference.data | prediction.data, rules.dilations) or (slice(0, 1),) * 3
    cropped_reference = reference.on(reference.grid.cropped(box))
    cropped_prediction = prediction.on(cropped_reference.grid)
    # Scores do not depend on the order of the axes, so they are taken as they lie in memory.
    axes = np.argsort(reference.data.strides)[::-1]

    def score(region: str) -> Scores:
        pair = RegionPair(
            region=region,
            reference=np.ascontiguousarray(cropped_reference.region(region).transpose(axes)),
            prediction=np.ascontiguousarray(cropped_prediction.region(region).transpose(axes)),
            spacing_mm=reference.grid.spacing_mm[axes],
            rules=rules,
            whole_reference=reference,
            box=box,
            probability=(probabilities or {}).get(region),
        )
        values: dict[str, float] = {}
        for scorer in SCORERS.values():
            for name, value in scorer.score(pair).items():
                if np.isfinite(value):
                    values[name] = np.asarray(value).item()  # NumPy's numbers cannot be stored as JSON
        return Scores(values, pair.lesions)

    wanted = reference.structures if with_tissues else reference.regions
    regions = [region for region in wanted if region in prediction.structures]
    with ThreadPoolExecutor() as pool:
        return dict(zip(regions, pool.map(score, regions), strict=True))
