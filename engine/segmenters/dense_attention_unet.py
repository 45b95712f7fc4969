"""The two segmenters of the radiomics-ensemble paper (its section 2.3): a U-Net of dense blocks
(Huang et al. 2017) with self-attention (Shaw et al. 2018), one for glioma and one for metastasis.

(slabs, 2, z, y, x) of T1ce and FLAIR > (slabs, regions, z, y, x) logits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated

import torch
from annotated_types import MinLen, Predicate
from torch import Tensor, nn
from torch.nn import functional

from engine.imaging.tumour_types import TumourType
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
from engine.segmenters.registry import architecture

READINGS = (
    "The network is drawn only in a supplement that we do not have. Ours has a dense block at each "
    "resolution below the first, and self-attention with relative positions at the lowest.",
    "A scan is covered by overlapping slabs, whose outputs are averaged.",
    "The metastasis model's two classes are oedema and the lesion inside it. The lesion includes any "
    "necrosis, so it is reported as tumour core.",
    "Scans are standardised over the brain, as in the paper. Its bias correction and registration are "
    "taken to have been done.",
    "The paper gives no widths, loss or optimiser: `paper` has common widths, cross-entropy plus Dice, "
    "and Adam.",
)
SEARCH_SPACE = {"augmentation.strength": Span(0, 1.5)}
_REGIONS = {TumourType.GLIOMA: ("WT", "TC", "ET"), TumourType.METASTASIS: ("WT", "TC")}
_HEADS = 4
_HEAD_WIDTH = 16
_FARTHEST = 4  # cells; farther pairs share one position


@dataclass(frozen=True)
class Settings(PatchSettings):
    tumour: Annotated[TumourType, Predicate(_REGIONS.__contains__)]
    widths: Annotated[tuple[Size, ...], MinLen(2)]
    growth: Size
    dense_layers: Size


def presets(name: str) -> Mapping[str, Settings]:
    paper = Settings(
        voxel_mm=1,
        patch=(16, 160, 160),
        recipe=unstated_recipe(1),
        augmentation=NO_AUGMENTATION,
        cleaning=Cleaning(),
        tumour=architecture(name).tumour_type,
        widths=(32, 64, 128, 256),
        growth=32,
        dense_layers=4,
    )
    compact = replace(
        paper,
        voxel_mm=2,
        patch=(16, 48, 48),
        recipe=equal_budget(2),
        augmentation=COMPACT_AUGMENTATION,
        cleaning=COMPACT_CLEANING,
        widths=(8, 24, 48, 64),
        growth=16,
        dense_layers=2,
    )
    if paper.tumour is TumourType.METASTASIS:  # a metastasis can be a few voxels across
        compact = replace(compact, voxel_mm=1, cleaning=Cleaning(least_lesion_mm3=3))
    return {"paper": paper, "compact": compact}


class DenseBlock(nn.Module):
    """Each layer sees all before it. A 1 x 1 transition then restores the width."""

    def __init__(self, width: int, growth: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            activated(convolution(3, width + index * growth, growth)) for index in range(layers)
        )
        self.transition = activated(convolution(3, width + layers * growth, width, 1))

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.layers:
            features = torch.cat([features, layer(features)], 1)
        joined: Tensor = self.transition(features)
        return joined


class SelfAttention(nn.Module):
    """Among all cells of a slab, with a learnt bias for each head and relative position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * _HEADS * _HEAD_WIDTH))
        self.output = nn.Linear(_HEADS * _HEAD_WIDTH, width)
        self.position_bias = nn.Parameter(torch.zeros(_HEADS, *(2 * _FARTHEST + 1,) * 3))

    def forward(self, features: Tensor) -> Tensor:
        cells = features.movedim(1, -1)
        places = torch.cartesian_prod(*(torch.arange(size, device=cells.device) for size in cells.shape[1:4]))
        apart = (places[:, None] - places).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        projected = self.project(cells.flatten(1, 3)).unflatten(-1, (3, _HEADS, _HEAD_WIDTH))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        bias = self.position_bias[:, apart[..., 0], apart[..., 1], apart[..., 2]]
        gathered = functional.scaled_dot_product_attention(queries, keys, values, bias)
        change: Tensor = self.output(gathered.transpose(1, 2).flatten(2))
        return (cells + change.view(cells.shape)).movedim(-1, 1)


class DenseAttentionNetwork(nn.Module):
    def __init__(self, inputs: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        widths = settings.widths
        dense = (settings.growth, settings.dense_layers)
        self.stem = activated(convolution(3, inputs, widths[0]))
        self.down = nn.ModuleList(
            activated(convolution(3, fine, coarse, 2, stride=2)).append(DenseBlock(coarse, *dense))
            for fine, coarse in pairwise(widths)
        )
        self.attention = SelfAttention(widths[-1])
        self.up = nn.ModuleList(doubling(3, *step) for step in pairwise(widths[::-1]))
        self.decoder = nn.ModuleList(DenseBlock(width, *dense) for width in widths[-2:0:-1])
        self.decoder.append(activated(convolution(3, widths[0], widths[0])))
        self.head = RegionHead(widths[0], outputs)

    def forward(self, slabs: Tensor) -> Tensor:
        skips = [self.stem(laid_out(slabs, 2 ** len(self.down)))]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = self.attention(skips.pop())
        for up, stage in zip(self.up, self.decoder, strict=True):
            features = stage(up(features) + skips.pop())
        return trimmed(self.head(features), slabs.shape[2:])


class DenseAttentionUNet(PatchModel):
    sequences = ("t1ce", "flair")

    def __init__(self, settings: Settings) -> None:
        self.regions = _REGIONS[settings.tumour]
        super().__init__(DenseAttentionNetwork(len(self.sequences), len(self.regions), settings), settings)


build = DenseAttentionUNet
