"""Losses and scores on groups of voxels. A tally is (groups, classes): the voxels of each class."""

import torch
from torch import Tensor

from engine.imaging.volume import CLASS_COUNT, REGIONS

_MEMBERSHIP = torch.tensor(
    [[float(label in labels) for labels in REGIONS.values()] for label in range(CLASS_COUNT)]
)
_SMOOTHING_VOXELS = 300  # so that an absent region rewards predicting little of it


def by_region(by_class: Tensor) -> Tensor:
    """From (..., classes) to (..., regions)."""
    return by_class @ _MEMBERSHIP.to(by_class.device)


def cross_entropy(logits: Tensor, tally: Tensor) -> Tensor:
    """The mean over voxels, each of which has its group's logits."""
    return -(tally * logits.log_softmax(1)).sum() / tally.sum()


def dice_loss(logits: Tensor, tally: Tensor) -> Tensor:
    """One minus the soft Dice over voxels, averaged over regions."""
    chances, truth = by_region(logits.softmax(1)), by_region(tally)
    shared = (chances * truth).sum(0)
    both = (chances * tally.sum(1, keepdim=True) + truth).sum(0)
    return 1 - ((2 * shared + _SMOOTHING_VOXELS) / (both + _SMOOTHING_VOXELS)).mean()
