"""Distances between the two surfaces."""

from dataclasses import asdict

from engine.evaluation.metrics import Metric, distance_metric
from engine.evaluation.scorer import RegionPair, Scorer


def score(pair: RegionPair) -> dict[str, float]:
    return asdict(pair.surface)


SCORER = Scorer(
    score,
    {
        "hd95_mm": distance_metric("HD95"),
        "hausdorff_mm": distance_metric("Hausdorff distance"),
        "average_hausdorff_mm": distance_metric("average Hausdorff distance", digits=2),
        "surface_dice": Metric("surface Dice"),
    },
)
