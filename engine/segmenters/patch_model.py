"""A model that is one network at one resolution, which sees axial slices or slabs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor, nn

from engine.imaging.volume import REGIONS
from engine.learning.devices import halving, mixed_precision
from engine.learning.loop import Example, Recipe
from engine.learning.losses import region_loss
from engine.learning.patches import Augmentation, scenes_of, stacked
from engine.learning.pyramid import padded, trimmed
from engine.segmenters.postprocessing import Cleaning
from engine.segmenters.voxel_model import ProbabilityBox, VoxelModel, probabilities_from

Size = Annotated[int, Ge(1)]
_VOXELS_AT_ONCE = {"cpu": 300_000, "cuda": 8_000_000}
_SLAB_STRIDE = 0.7


@dataclass(frozen=True)
class PatchSettings:
    voxel_mm: Literal[1, 2, 4]
    patch: tuple[Size, Size, Size]
    """Slices, rows and columns to train on. With one slice, the network is two-dimensional."""
    recipe: Recipe
    augmentation: Augmentation
    cleaning: Cleaning


def equal_budget(batch: int) -> Recipe:
    """70 steps for each patient, as the supervoxel networks have, so that the papers' models compare."""
    return Recipe(
        epochs=10,
        learning_rate=0.004,
        weight_decay=0.1,
        optimiser="muon",
        averaging=0.99,
        batch=batch,
        rounds=7,
        keep="last",
        settling=0.1,
    )


def unstated_recipe(batch: int) -> Recipe:
    """For the `paper` preset of a paper that does not say how it trained."""
    return Recipe(epochs=200, learning_rate=0.001, weight_decay=0.0, optimiser="adam", batch=batch, rounds=7)


COMPACT_AUGMENTATION = Augmentation(on_tumour=0.6, strength=0.7)
COMPACT_CLEANING = Cleaning(smoothing_mm=0.8, threshold=0.4, least_lesion_mm3=500, least_enhancing_mm3=200)
NO_AUGMENTATION = Augmentation(on_tumour=0.6, turned=0, strength=0)


class PatchModel(VoxelModel):
    """The network takes (batch, sequences, *space) and gives (batch, regions, *space) logits."""

    def __init__(self, network: nn.Module, settings: PatchSettings) -> None:
        super().__init__(network, (settings.voxel_mm,), settings.recipe, settings.cleaning)
        self.level = settings.voxel_mm
        self.patch = settings.patch
        self.augmentation = settings.augmentation

    def patches(self, batch: Sequence[Example], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Scans, and the true shares of this model's regions."""
        scenes = scenes_of(batch, [self.level * size / 4 for size in self.patch], self.augmentation, rng)
        scans, truth = stacked([scene.patch(self.level, self.patch) for scene in scenes])
        regions = [list(REGIONS).index(name) for name in self.regions]
        return scans.squeeze(2), truth[:, regions].squeeze(2)

    def loss(self, network: Any, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        scans, truth = self.patches(batch, rng)
        return region_loss(outputs_of(network, scans), truth, self.level**3)

    def infer(self, network: Any, scans: Mapping[int, Tensor]) -> ProbabilityBox:
        return probabilities_from(self.sweep(network, scans[self.level]), self.level)

    def sweep(self, network: Any, scans: Tensor) -> Tensor:
        """The network's outputs over a whole brain, (outputs, z, y, x)."""
        at_once = _VOXELS_AT_ONCE[scans.device.type]
        if self.patch[0] > 1:
            slabs_at_once = math.ceil(at_once / math.prod(self.patch))
            return halving(partial(_by_slabs, network, scans, self.patch), slabs_at_once)
        slices_at_once = math.ceil(at_once / scans[0, 0].numel())
        return halving(partial(_by_slices, network, scans), slices_at_once)


def outputs_of(network: Any, inputs: Tensor) -> Tensor:
    with mixed_precision(inputs.device):
        outputs: Tensor = network(inputs)
    return outputs.float()


def _by_slices(network: Any, scans: Tensor, count: int) -> Tensor:
    return torch.cat([outputs_of(network, part) for part in scans.movedim(1, 0).split(count)]).movedim(0, 1)


def _by_slabs(network: Any, scans: Tensor, slab: Sequence[int], count: int) -> Tensor:
    """Overlapping slabs, each trusted most at its middle."""
    shape = scans.shape[1:]
    scans = padded(scans, [max(sizes) for sizes in zip(shape, slab, strict=True)])
    sides = []
    for size, side in zip(scans.shape[1:], slab, strict=True):
        starts = np.linspace(0, size - side, 1 + math.ceil((size - side) / (_SLAB_STRIDE * side))).round()
        sides.append([slice(int(start), int(start) + side) for start in starts])
    z, y, x = (torch.hann_window(side + 2, periodic=False, device=scans.device)[1:-1] for side in slab)
    trust = z[:, None, None] * y[:, None] * x
    boxes = list(product(*sides))
    weight = torch.zeros_like(scans[0])
    total = torch.empty(0)
    for first in range(0, len(boxes), count):
        some = boxes[first : first + count]
        outputs = outputs_of(network, torch.stack([scans[:, *box] for box in some]))
        if first == 0:
            total = outputs.new_zeros(outputs.shape[1], *weight.shape)
        for box, output in zip(some, outputs, strict=True):
            total[:, *box] += output * trust
            weight[box] += trust
    return trimmed(total / weight, shape)
