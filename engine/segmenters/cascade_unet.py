"""Our own model: one 3-D U-Net finds the tumour at 2 mm, and a second refines it at 1 mm.

The finder sees (8, z, y, x): the four sequences, and the same at the mirror position in the other
hemisphere. The refiner sees (7, z, y, x) around each finding: the sequences and the finder's
probabilities, and corrects the finder's logits. Both give WT, TC and ET, and are trained together.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import torch
from annotated_types import Ge, Le, MinLen, MultipleOf
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from engine.imaging.grid import Box
from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import REGIONS
from engine.learning.devices import mixed_precision
from engine.learning.loop import Example, Recipe
from engine.learning.losses import known_voxels, region_loss
from engine.learning.patches import Augmentation, scenes_of, stacked
from engine.learning.pyramid import enlarged, midline_mm, padded, pooled, trimmed
from engine.learning.search import Span
from engine.segmenters.layers.convolutions import (
    RegionHead,
    Residual,
    activated,
    convolution,
    doubling,
    laid_out,
)
from engine.segmenters.postprocessing import Cleaning
from engine.segmenters.voxel_model import ProbabilityBox, VoxelModel

READINGS = (
    "This model is ours and has no paper. Its `paper` preset has the sizes of nnU-Net (Isensee et al. "
    "2021), whose region outputs, deep supervision and augmentation it follows.",
)
SEARCH_SPACE = {"augmentation.strength": Span(0, 1.5)}
_SUSPECT_ABOVE = 0.15
_MIRROR_SCALE = 0.8  # half the work, and a large tumour seen whole
_MARGIN_VOXELS = 2
_LOGIT_LIMIT = 8
_KEEPING_RATES = (0.4, 0.6, 0.4, 0.6)  # T1ce and FLAIR are most often there


@dataclass(frozen=True)
class UNetSettings:
    widths: Annotated[tuple[Annotated[int, Ge(1)], ...], MinLen(2)]
    """Channels at each resolution, from the finest."""
    blocks: Annotated[int, Ge(1)]
    """Residual convolutions at each resolution of the encoder but the finest."""
    thin_top: bool
    """Leave out the decoder's costliest convolution, at the finest resolution."""
    patch: Annotated[int, Ge(8), MultipleOf(8)]
    """Voxels along the side of a training patch."""


@dataclass(frozen=True)
class Settings:
    finder: UNetSettings
    refiner: UNetSettings
    recipe: Recipe
    augmentation: Augmentation
    sequence_dropout: Annotated[float, Ge(0), Le(1)]
    """The share of patches that lose some of their sequences."""
    mirror_averaging: bool
    """Run the finder on a smaller mirror image too."""
    cleaning: Cleaning


def presets(name: str) -> Mapping[str, Settings]:
    compact = Settings(
        finder=UNetSettings((16, 32, 64, 96), blocks=2, thin_top=True, patch=48),
        refiner=UNetSettings((16, 24, 48), blocks=1, thin_top=False, patch=32),
        recipe=Recipe(
            epochs=48,
            learning_rate=0.004,
            weight_decay=0.1,
            optimiser="muon",
            averaging=0.99,
            batch=3,
            rounds=3,
            keep="last",
            settling=0.15,
        ),
        augmentation=Augmentation(grafted=0.2),
        sequence_dropout=0.3,
        mirror_averaging=True,
        cleaning=Cleaning(
            threshold=0.35, least_lesion_mm3=100, least_enhancing_mm3=200, least_doubtful_mm3=1500
        ),
    )
    large = UNetSettings((32, 64, 128, 256, 320), blocks=2, thin_top=False, patch=64)
    paper = replace(
        compact,
        finder=large,
        refiner=large,
        recipe=replace(compact.recipe, epochs=1000, learning_rate=0.001, batch=2),
    )
    return {"paper": paper, "compact": compact}


class UNet(nn.Module):
    """Residual encoder, added skips, and an output at each resolution of the decoder."""

    def __init__(self, inputs: int, settings: UNetSettings, prior_logit: float) -> None:
        super().__init__()
        widths = settings.widths
        self.multiple = 2 ** (len(settings.widths) - 1)
        self.stem = activated(convolution(3, inputs, widths[0]))
        self.down = nn.ModuleList(
            activated(convolution(3, fine, coarse, 2, stride=2)).extend(
                Residual(convolution(3, coarse, coarse)) for _ in range(settings.blocks)
            )
            for fine, coarse in pairwise(widths)
        )
        self.up = nn.ModuleList(doubling(3, coarse, fine) for fine, coarse in pairwise(widths))
        self.merge = nn.ModuleList(activated(convolution(3, width, width)) for width in widths[:-1])
        if settings.thin_top:
            self.merge[0] = nn.Sequential(nn.BatchNorm3d(widths[0], momentum=0.05), nn.ReLU(inplace=True))
        self.heads = nn.ModuleList(RegionHead(width, len(REGIONS), prior_logit) for width in widths[:-1])

    def forward(self, inputs: Tensor, outputs: int = 1) -> list[Tensor]:
        """Logits at the `outputs` finest resolutions, the finest first."""
        # On a CPU predictions stay in single precision, so that a mask does not depend on its make.
        with mixed_precision(inputs.device, self.training):
            return [logits.float() for logits in self._logits(inputs, outputs)]

    def _logits(self, inputs: Tensor, outputs: int) -> list[Tensor]:
        skips = [self.stem(laid_out(inputs, self.multiple))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        logits = []
        for depth in reversed(range(len(skips))):
            features = self.merge[depth](self.up[depth](features).add_(skips.pop()))
            if depth < outputs:
                shape = [math.ceil(size / 2**depth) for size in inputs.shape[2:]]
                logits.append(trimmed(self.heads[depth](features), shape).contiguous())
        return logits[::-1]


class Cascade(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.finder = UNet(2 * len(SEQUENCES), settings.finder, prior_logit=-3.0)
        self.refiner = UNet(len(SEQUENCES) + len(REGIONS), settings.refiner, prior_logit=0.0)

    def refine(self, scans: Tensor, found: Tensor) -> Tensor:
        """Logits at 1 mm, from scans at 1 mm and the finder's logits of the same place."""
        found = enlarged(found.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT), 2)
        correction: Tensor = self.refiner(torch.cat([scans, 2 * found.sigmoid()], 1))[0]
        return found + correction


def _other_side(scans: Tensor) -> Tensor:
    """The 2 mm scans, mirrored across the brain's midline."""
    width = scans.shape[-1]
    shift = round(midline_mm(scans, 2)) - width
    return functional.pad(scans.flip(-1), (shift, -shift))


def _boxes_around(suspect: np.ndarray) -> list[Box]:
    """A box for each piece, with a margin. Boxes that would overlap are one."""
    covered = np.zeros_like(suspect)
    for box in ndimage.find_objects(ndimage.label(suspect)[0]):
        widened = [slice(max(side.start - _MARGIN_VOXELS, 0), side.stop + _MARGIN_VOXELS) for side in box]
        covered[*widened] = True
    return list(ndimage.find_objects(ndimage.label(covered)[0]))


class CascadeUNet(VoxelModel):
    def __init__(self, settings: Settings) -> None:
        super().__init__(Cascade(settings), (1, 2), settings.recipe, settings.cleaning)
        self.settings = settings

    def find(self, network: Any, scans: Tensor) -> Tensor:
        inputs = torch.cat([scans, _other_side(scans)])[None]
        logits: Tensor = network.finder(inputs)[0]
        if self.settings.mirror_averaging:
            smaller = [round(side * _MIRROR_SCALE) for side in scans.shape[1:]]
            mirrored = network.finder(functional.interpolate(inputs.flip(-1), smaller, mode="trilinear"))[0]
            restored = functional.interpolate(mirrored, scans.shape[1:], mode="trilinear").flip(-1)
            logits = (logits + restored) / 2
        return logits[0]

    def infer(self, network: Any, scans: Mapping[int, Tensor]) -> ProbabilityBox:
        found = self.find(network, scans[2])
        boxes = _boxes_around((found[0].sigmoid() > _SUSPECT_ABOVE).cpu().numpy())
        if not boxes:
            return ProbabilityBox(found.new_zeros(len(REGIONS), 1, 1, 1), (0, 0, 0))
        corners = 2 * np.array([[(side.start, side.stop) for side in box] for box in boxes])
        start = corners[..., 0].min(0)
        probabilities = found.new_zeros(len(REGIONS), *(corners[..., 1].max(0) - start).tolist())
        for box, corner in zip(boxes, corners, strict=True):
            crop = padded(scans[1][:, *(slice(*side) for side in corner)], (2, 2, 2))
            refined = network.refine(crop[None], found[None, :, *box])[0]
            probabilities[:, *(slice(*side) for side in corner - start[:, None])] = refined.sigmoid()
        return ProbabilityBox(probabilities, tuple(start.tolist()))

    def loss(self, network: Any, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        wide = self.settings.finder.patch
        close = self.settings.refiner.patch
        scenes = scenes_of(batch, (wide / 2,) * 3, self.settings.augmentation, rng)
        scans, truth = stacked([scene.patch(2, (wide,) * 3) for scene in scenes])
        others = torch.stack([scene.other_side(2, (wide,) * 3) for scene in scenes])
        present = scans.new_tensor(np.array([self._sequences_kept(example, rng) for example in batch]))
        # Without T1ce the core and the enhancing tumour are not reported, so they are not learnt.
        reported = functional.pad(present[:, [SEQUENCES.index("t1ce")] * 2], (1, 0), value=1)
        marked = torch.stack([example["marked"] for example in batch])

        def loss_of(logits: Tensor, truth: Tensor, voxel_mm3: int) -> Tensor:
            known = known_voxels(truth, marked) * reported[..., None, None, None]
            return region_loss(logits, truth, voxel_mm3, known)

        present = present[..., None, None, None]
        outputs = network.finder(torch.cat([scans * present, others * present], 1), outputs=3)
        losses = [
            loss_of(logits, pooled(truth, 2**depth), 8 ** (depth + 1)) / 2**depth
            for depth, logits in enumerate(outputs)
        ]

        crops = []
        for scene, found in zip(scenes, outputs[0].detach(), strict=True):
            start = np.rint(scene.focus_mm / 2 + wide / 2 - close / 4 + rng.normal(0, close / 10, 3))
            start = start.clip(0, wide - close // 2).astype(int)
            fine = scene.patch(1, (close,) * 3, 2 * start + close / 2 - wide)
            crops.append((*fine, found[:, *(slice(at, at + close // 2) for at in start)]))
        scans, truth, found = stacked(crops)
        losses.append(loss_of(network.refine(scans * present, found), truth, 1))
        return torch.stack(losses).sum()

    def _sequences_kept(self, example: Example, rng: np.random.Generator) -> np.ndarray:
        held: np.ndarray = example["scans.2"][:, ::8].flatten(1).any(1).cpu().numpy()
        if rng.random() >= self.settings.sequence_dropout:
            return held
        kept: np.ndarray = held & (rng.random(len(SEQUENCES)) < _KEEPING_RATES)
        if not kept.any():
            kept[rng.choice(np.flatnonzero(held))] = True
        return kept


build = CascadeUNet
