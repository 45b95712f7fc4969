"""Losses on voxels and on groups of them. A tally is (groups, classes): the voxels of each class."""

import torch
from torch import Tensor
from torch.nn import functional

from engine.imaging.volume import CLASS_COUNT, REGIONS

_MEMBERSHIP = torch.tensor(
    [[float(label in labels) for labels in REGIONS.values()] for label in range(CLASS_COUNT)]
)
_SMOOTHING_MM3 = 300  # so that an absent region rewards predicting little of it
_SMOOTHING_PIXELS = 10


def by_region(by_class: Tensor) -> Tensor:
    """From (..., classes) to (..., regions)."""
    return by_class @ _MEMBERSHIP.to(by_class.device)


def cross_entropy(logits: Tensor, tally: Tensor) -> Tensor:
    """The mean over voxels, each of which has its group's logits."""
    return -(tally * logits.log_softmax(1)).sum() / tally.sum()


def dice_loss(logits: Tensor, tally: Tensor) -> Tensor:
    """One minus the soft Dice over voxels, averaged over regions."""
    probabilities = by_region(logits.softmax(1))
    truth = by_region(tally)
    shared = (probabilities * truth).sum(0)
    both = (probabilities * tally.sum(1, keepdim=True) + truth).sum(0)
    return 1 - ((2 * shared + _SMOOTHING_MM3) / (both + _SMOOTHING_MM3)).mean()


def region_loss(logits: Tensor, truth: Tensor, voxel_mm3: float, known: Tensor | None = None) -> Tensor:
    """Binary cross-entropy plus soft Dice over the batch, on (batch, regions, *space) tensors.

    `known` is zero where the truth is not known, so that nothing is learnt there.
    """
    if known is None:
        known = torch.ones_like(truth)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    probabilities = logits.sigmoid()
    all_but_regions = (0, *range(2, truth.dim()))
    shared = (known * probabilities * truth).sum(all_but_regions)
    both = (known * (probabilities + truth)).sum(all_but_regions)
    smoothing = _SMOOTHING_MM3 / voxel_mm3
    dice = (2 * shared + smoothing) / (both + smoothing)
    return (known * entropy).mean() + 1 - dice.mean()


def known_voxels(truth: Tensor, marked: Tensor) -> Tensor:
    """Where a (batch, regions, z, y, x) truth holds, if its masks mark only some (batch, regions).

    The regions are nested, so outside a marked region those within it are known to be absent.
    """
    known = []
    outside = torch.zeros_like(truth[:, 0])
    for region in range(truth.shape[1]):
        is_marked = marked[:, region, None, None, None]
        known.append(torch.where(is_marked, 1.0, outside))
        outside = torch.where(is_marked, (truth[:, region] == 0).float(), outside)
    return torch.stack(known, 1)


def morphological_gradient(slices: Tensor) -> Tensor:
    """Dilation minus erosion by a 3 x 3 square: one on both sides of an outline."""
    slices = slices.contiguous(memory_format=torch.channels_last)  # in which pooling is faster
    return functional.max_pool2d(slices, 3, 1, 1) + functional.max_pool2d(-slices, 3, 1, 1)


def boundary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """One minus the soft Dice of the outlines, on (slices, regions, y, x) tensors."""
    drawn = morphological_gradient(logits.sigmoid())
    true = morphological_gradient(truth)
    shared = (drawn * true).sum((0, 2, 3))
    both = (drawn.square() + true.square()).sum((0, 2, 3))
    return 1 - ((2 * shared + _SMOOTHING_PIXELS) / (both + _SMOOTHING_PIXELS)).mean()
