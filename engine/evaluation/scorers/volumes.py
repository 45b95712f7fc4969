"""The two volumes, and their difference."""

from engine.evaluation.metrics import Metric
from engine.evaluation.scorer import RegionPair, Scorer


def score(pair: RegionPair) -> dict[str, float]:
    voxel_ml = pair.whole_reference.grid.voxel_ml
    error_ml = (pair.overlap.predicted - pair.overlap.reference) * voxel_ml
    return {
        "reference_ml": pair.overlap.reference * voxel_ml,
        "predicted_ml": pair.overlap.predicted * voxel_ml,
        "volume_error_ml": error_ml,
        "absolute_volume_error_ml": abs(error_ml),
    }


SCORER = Scorer(
    score,
    {
        "absolute_volume_error_ml": Metric(
            "absolute volume error", digits=1, higher_is_better=False, miss=None, unit="ml"
        )
    },
)
