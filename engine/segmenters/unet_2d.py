"""The U-Net that the complex-network paper segments with (its section 3.2; Ronneberger et al. 2015).

(slices, 2, y, x) of T2 and FLAIR > (slices, 1, y, x) logits of the whole tumour, through 23 padded
convolutions: 18 of 3 x 3, four transposed ones, and the 1 x 1 output.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.learning.pyramid import trimmed
from engine.learning.search import Span
from engine.segmenters.layers.convolutions import RegionHead, activated, convolution, doubling, laid_out
from engine.segmenters.patch_model import (
    COMPACT_AUGMENTATION,
    COMPACT_CLEANING,
    NO_AUGMENTATION,
    PatchModel,
    PatchSettings,
    Size,
    equal_budget,
    unstated_recipe,
)
from engine.segmenters.postprocessing import Cleaning

READINGS = (
    "T2 and FLAIR are two channels of one slice. The paper counts their slices apart, and does not say "
    "how it joins them.",
    "The model gives the whole tumour only. The paper also draws inner regions, but without T1ce they "
    "would be guesses.",
    "The paper keeps only slices that show tumour. We also train on the others, or every slice would "
    "be given one.",
    "The paper gives no widths, loss or optimiser: `paper` has Ronneberger's widths, cross-entropy plus "
    "Dice, and Adam.",
)
SEARCH_SPACE = {"augmentation.strength": Span(0, 1.5)}


@dataclass(frozen=True)
class Settings(PatchSettings):
    widths: tuple[Size, Size, Size, Size, Size]
    batch_normalisation: bool


def presets(name: str) -> Mapping[str, Settings]:
    paper = Settings(
        voxel_mm=1,
        patch=(1, 240, 240),
        recipe=unstated_recipe(2),
        augmentation=NO_AUGMENTATION,
        cleaning=Cleaning(),
        widths=(64, 128, 256, 512, 1024),
        batch_normalisation=False,
    )
    compact = Settings(
        voxel_mm=2,
        patch=(1, 64, 64),
        recipe=equal_budget(6),
        augmentation=COMPACT_AUGMENTATION,
        cleaning=COMPACT_CLEANING,
        widths=(16, 24, 32, 48, 64),
        batch_normalisation=True,
    )
    return {"paper": paper, "compact": compact}


class UNet2d(nn.Module):
    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()

        def pair(inputs: int, width: int) -> nn.Module:
            layers = (
                convolution(2, count, width, normalised=settings.batch_normalisation)
                for count in (inputs, width)
            )
            return nn.Sequential(*map(activated, layers))

        widths = settings.widths
        self.encoder = nn.ModuleList(pair(*step) for step in pairwise((inputs, *widths)))
        self.up = nn.ModuleList(doubling(2, *step) for step in pairwise(widths[::-1]))
        self.decoder = nn.ModuleList(pair(2 * width, width) for width in widths[-2::-1])
        self.head = RegionHead(widths[0], 1)

    def forward(self, slices: Tensor) -> Tensor:
        skips = [self.encoder[0](laid_out(slices, 16))]
        for stage in self.encoder[1:]:
            skips.append(stage(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for up, stage in zip(self.up, self.decoder, strict=True):
            features = stage(torch.cat([skips.pop(), up(features)], 1))
        return trimmed(self.head(features), slices.shape[2:])


class SliceUNet(PatchModel):
    sequences = ("t2", "flair")
    regions = ("WT",)


def build(settings: Settings) -> SliceUNet:
    return SliceUNet(UNet2d(len(SliceUNet.sequences), settings), settings)
