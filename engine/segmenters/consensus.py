"""Several models' predictions of one case as one: a weighted mean of their probabilities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from engine.imaging.grid import bounding_box, regrid
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import REGIONS, LabelMap, Volume
from engine.segmenters.postprocessing import Cleaning, to_labels
from engine.segmenters.protocol import Prediction

_CLEANING = Cleaning(threshold=0.4, least_lesion_mm3=100, least_enhancing_mm3=200)
_MARGIN_MM = 6
_LEAST_ERROR = 0.02


@dataclass(frozen=True)
class Vote:
    prediction: Prediction
    family: str
    """Models of one family make the same mistakes, so they share one vote."""
    validation_dice: Mapping[str, float]


def weights_of(votes: Sequence[Vote], region: str) -> np.ndarray:
    """Weights that are inverse to the square of each model's validation error, and sum to one."""
    sizes = Counter(vote.family for vote in votes)
    weights = [
        max(1 - vote.validation_dice[region], _LEAST_ERROR) ** -2 / sizes[vote.family] for vote in votes
    ]
    return np.asarray(np.divide(weights, sum(weights)), np.float32)


def fuse(case: PreparedCase, votes: Sequence[Vote]) -> Prediction:
    """The `uncertainty` overlay is the entropy, in bits, of the region whose mean is most in doubt."""
    marked = np.bitwise_or.reduce([vote.prediction.mask.data for vote in votes])
    box = bounding_box(marked, _MARGIN_MM) or (slice(0, 1),) * 3
    part = case.grid.cropped(box)
    probabilities = {}
    for region in REGIONS:
        voters = [vote for vote in votes if region in vote.prediction.probabilities]
        if not voters:
            continue
        mean = np.zeros(part.shape, np.float32)
        for vote, weight in zip(voters, weights_of(voters, region), strict=True):
            given = vote.prediction.probabilities[region]
            mean += weight * regrid(given.data, given.grid, part)
        probabilities[region] = mean.clip(0, 1)
    labels = np.zeros(case.grid.shape, np.uint8)
    labels[box] = to_labels(probabilities, case.brain[box], _CLEANING)
    doubt = np.maximum.reduce([np.minimum(mean, 1 - mean) for mean in probabilities.values()])
    entropy = ((entr(doubt) + entr(1 - doubt)) / np.float32(np.log(2))).clip(0, 1)
    return Prediction(
        LabelMap(labels, case.grid, tuple(probabilities)),
        tuple(name for name in SEQUENCES if any(name in vote.prediction.sequences for vote in votes)),
        {region: Volume(mean, part) for region, mean in probabilities.items()},
        {"uncertainty": Volume(entropy, part)},
    )
