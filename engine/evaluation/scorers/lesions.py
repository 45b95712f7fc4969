"""Lesion-wise scores: a missed or a false lesion weighs as much as a found one."""

from statistics import fmean

from engine.evaluation.metrics import Metric, distance_metric
from engine.evaluation.scorer import RegionPair, Scorer


def score(pair: RegionPair) -> dict[str, float]:
    lesions = pair.lesions
    outcomes = [lesion.outcome for lesion in lesions]
    return {
        "lesion_dice": fmean(lesion.dice for lesion in lesions) if lesions else 1.0,
        "lesion_hd95_mm": fmean(lesion.hd95_mm for lesion in lesions) if lesions else 0.0,
        "lesions_found": outcomes.count("found"),
        "lesions_false": outcomes.count("false"),
        "lesions_missed": outcomes.count("missed"),
    }


SCORER = Scorer(
    score,
    {
        "lesion_dice": Metric("lesion-wise Dice"),
        "lesion_hd95_mm": distance_metric("lesion-wise HD95"),
        "lesions_found": Metric("number of found lesions", digits=2),
        "lesions_missed": Metric("number of missed lesions", digits=2, higher_is_better=False, miss=None),
        "lesions_false": Metric("number of false lesions", digits=2, higher_is_better=False),
    },
)
