"""Scores from counts of voxels. Accuracy and specificity count the whole grid."""

from engine.evaluation.metrics import Metric
from engine.evaluation.scorer import RegionPair, Scorer


def score(pair: RegionPair) -> dict[str, float]:
    overlap = pair.overlap
    return {
        "dice": overlap.dice,
        "iou": overlap.iou,
        "accuracy": overlap.accuracy(pair.voxel_count),
        "precision": overlap.precision,
        "sensitivity": overlap.sensitivity,
        "specificity": overlap.specificity(pair.voxel_count),
        "f_measure": overlap.dice,  # for one region they are the same number
    }


SCORER = Scorer(
    score,
    {
        "dice": Metric("Dice"),
        "iou": Metric("IoU"),
        "precision": Metric("precision"),
        "sensitivity": Metric("sensitivity"),
        "specificity": Metric("specificity", digits=4),
        "accuracy": Metric("accuracy", digits=4),
        "f_measure": Metric("F-measure"),
    },
)
