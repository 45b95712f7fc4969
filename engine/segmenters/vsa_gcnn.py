"""The VSA-GCNN paper's segmenter (its section 3.3), and the three baselines of its table 1.

(slices, 4, y, x) equalised scans > two-branch encoder with variational spatial attention (equations
5 to 9, and 12) > decoder > graph convolutions over superpixels (equation 10) > (slices, 3, y, x) logits.
Each baseline leaves out one part more: `gcnn` the attention, `resnet` the graph, and `cnn` the
residual connections and the second branch. `READINGS` lists what the paper leaves open.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Ge, Lt, MinLen
from torch import Tensor, nn
from torch.nn import functional

from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import REGIONS
from engine.learning.loop import Example
from engine.learning.losses import boundary_loss, region_loss
from engine.learning.pyramid import padded, trimmed
from engine.learning.search import Span
from engine.segmenters.layers.convolutions import (
    Layers,
    RegionHead,
    Residual,
    activated,
    convolution,
    doubling,
    laid_out,
)
from engine.segmenters.patch_model import (
    COMPACT_AUGMENTATION,
    COMPACT_CLEANING,
    NO_AUGMENTATION,
    PatchModel,
    PatchSettings,
    Size,
    equal_budget,
    outputs_of,
    unstated_recipe,
)
from engine.segmenters.postprocessing import Cleaning
from engine.segmenters.voxel_model import ProbabilityBox, probabilities_from

READINGS = (
    "Min-max scaling and histogram equalisation are over each scan's brain voxels, not slice by slice.",
    "A 64 x 64 slice has pixels of 4 mm, which cover a BraTS field of view.",
    "The Gaussian attention is the softmax of dot products within each patch, for each patch size.",
    "Equation 12's weights scale both branches at each stage. They are not supervised; their mean over "
    "the stages is the attention map.",
    "The regions of the adjacency graph are SLIC superpixels, with the decoder's mean features. A "
    "region's logits are added to those of its pixels.",
    "The paper's scribbles are left out: the model is trained on masks, and needs no user input.",
    "The spectral graph convolution is Chebyshev's with two terms; the spatial one is GraphSAGE's mean.",
    "The morphological gradient, which the paper names but does not define, is a loss on the outlines: "
    "dilation minus erosion of the prediction, against that of the mask.",
    "The baselines are not described. Ours are this network without one part after another.",
    "The paper gives no widths or optimiser: `paper` has ResNet's widths, and Adam.",
)
SEARCH_SPACE = {"augmentation.strength": Span(0, 1.5), "boundary_weight": Span(0, 2)}
_STRIP = 9
_PARTS: dict[str, dict[str, Any]] = {
    "cnn": {"residual": False, "graph": None, "attention_patches": ()},
    "resnet": {"graph": None, "attention_patches": ()},
    "gcnn": {"attention_patches": ()},
    "vsa-gcnn": {},
}


@dataclass(frozen=True)
class Settings(PatchSettings):
    widths: Annotated[tuple[Size, ...], MinLen(2)]
    residual: bool
    """Residual connections, and the second branch, of strip convolutions."""
    attention_patches: tuple[Size, ...]
    """The side of a patch at each scale of the attention. With none, there is no attention."""
    graph: Literal["spectral", "spatial"] | None
    superpixel_side: Annotated[int, Ge(2)]
    graph_dropout: Annotated[float, Ge(0), Lt(1)]
    boundary_weight: Annotated[float, Ge(0)]


def presets(name: str) -> Mapping[str, Settings]:
    whole = Settings(
        voxel_mm=4,
        patch=(1, 64, 64),
        recipe=unstated_recipe(8),
        augmentation=NO_AUGMENTATION,
        cleaning=Cleaning(),
        widths=(64, 128, 256, 512),
        residual=True,
        attention_patches=(4, 8),
        graph="spectral",
        superpixel_side=4,
        graph_dropout=0.5,
        boundary_weight=0.5,
    )
    paper = replace(whole, **_PARTS[name])
    compact = replace(
        paper,
        voxel_mm=2,
        recipe=equal_budget(6),
        augmentation=COMPACT_AUGMENTATION,
        cleaning=COMPACT_CLEANING,
        widths=(16, 24, 40, 64),
        graph_dropout=0.1,
    )
    return {"paper": paper, "compact": compact}


def attend_within_patches(queries: Tensor, keys: Tensor, values: Tensor, side: int) -> Tensor:
    """Equations 5 and 6, on (slices, channels, y, x): each pixel gathers from its own patch."""
    tiled = [
        padded(part, (side, side)).unflatten(3, (-1, side)).unflatten(2, (-1, side)).permute(0, 2, 4, 3, 5, 1)
        for part in (queries, keys, values)
    ]
    query, key, value = (part.flatten(3, 4).flatten(1, 2).contiguous() for part in tiled)
    gathered = functional.scaled_dot_product_attention(query, key, value).reshape(tiled[2].shape)
    whole = gathered.permute(0, 1, 3, 2, 4, 5).flatten(3, 4).flatten(1, 2).movedim(-1, 1)
    return values + trimmed(whole, values.shape[2:])


class VariationalSpatialAttention(nn.Module):
    def __init__(self, width: int, patches: Sequence[int]) -> None:
        super().__init__()
        reduced = max(width // 4, 8)
        self.patches = patches
        self.reduce = convolution(2, width, reduced, 1)
        self.embed = nn.ModuleList(nn.Conv2d(reduced, 2 * reduced, 1) for _ in patches)
        self.fuse = convolution(2, (len(patches) + 1) * reduced, width, 1)
        self.weigh = RegionHead(width, 1, prior_logit=0.0)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Features with their context, and the weight of each pixel."""
        reduced = self.reduce(features)
        scales = [reduced]
        for embed, side in zip(self.embed, self.patches, strict=True):
            queries, keys = embed(reduced).chunk(2, 1)
            scales.append(attend_within_patches(queries, keys, reduced, side))
        features = (features + self.fuse(torch.cat(scales, 1))).relu()
        return features, self.weigh(features).sigmoid()


class EncoderStage(nn.Module):
    """Halves the resolution of the upper and the lower branch."""

    def __init__(self, inputs: int, width: int, settings: Settings) -> None:
        super().__init__()
        pair = Layers(*activated(convolution(2, width, width)), *convolution(2, width, width))
        self.upper = activated(convolution(2, inputs, width, 2, stride=2))
        self.upper.append(Residual(pair) if settings.residual else activated(pair))
        self.lower = self.attention = None
        if settings.residual:
            strips = Layers(
                nn.Conv2d(width, width, (1, _STRIP), padding=(0, _STRIP // 2), bias=False),
                nn.Conv2d(width, width, (_STRIP, 1), padding=(_STRIP // 2, 0), bias=False),
                nn.BatchNorm2d(width, momentum=0.05),
            )
            self.lower = activated(convolution(2, inputs, width, 2, stride=2)).append(Residual(strips))
        if settings.attention_patches:
            self.attention = VariationalSpatialAttention(width, settings.attention_patches)

    def forward(self, branches: list[Tensor]) -> tuple[list[Tensor], Tensor | None]:
        inputs = branches
        branches = [self.upper(inputs[0])]
        if self.lower:
            branches.append(self.lower(inputs[-1]))
        if self.attention is None:
            return branches, None
        branches[0], weights = self.attention(branches[0])
        return [branch * weights for branch in branches], weights


class VsaNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        widths = settings.widths
        self.stem = activated(convolution(2, len(SEQUENCES), widths[0]))
        self.encoder = nn.ModuleList(EncoderStage(*step, settings) for step in pairwise(widths))
        self.up = nn.ModuleList(doubling(2, *step) for step in pairwise(widths[::-1]))
        self.decoder = nn.ModuleList(activated(convolution(2, width, width)) for width in widths[-2::-1])
        self.head = RegionHead(widths[0], len(REGIONS))
        self.graph = None
        if settings.graph:
            # PyTorch Geometric takes seconds to load.
            from engine.segmenters.layers.slice_graph import SliceGraph

            self.graph = SliceGraph(
                widths[0], len(REGIONS), settings.graph, settings.superpixel_side, settings.graph_dropout
            )

    def forward(self, slices: Tensor) -> Tensor:
        """Logits of the regions and, when predicting with attention, its map as one more channel."""
        whole = laid_out(slices, 2 ** len(self.encoder))
        branches = [self.stem(whole)]
        skips = branches[:1]
        maps = []
        for stage in self.encoder:
            branches, weights = stage(branches)
            skips.append(sum(branches[1:], branches[0]))
            if weights is not None and not self.training:
                maps.append(functional.interpolate(weights, whole.shape[2:], mode="bilinear"))
        features = skips.pop()
        for up, stage in zip(self.up, self.decoder, strict=True):
            features = stage(up(features) + skips.pop())
        outputs: Tensor = self.head(features)
        if self.graph:
            outputs = outputs + self.graph(whole, features)
        if maps:
            outputs = torch.cat([outputs, torch.stack(maps).mean(0)], 1)
        return trimmed(outputs, slices.shape[2:])


class VsaGcnn(PatchModel):
    scaling = "equalised"

    def __init__(self, settings: Settings) -> None:
        super().__init__(VsaNetwork(settings), settings)
        self.boundary_weight = settings.boundary_weight

    def loss(self, network: Any, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        scans, truth = self.patches(batch, rng)
        logits = outputs_of(network, scans)[:, : len(REGIONS)]
        return region_loss(logits, truth, self.level**3) + self.boundary_weight * boundary_loss(logits, truth)

    def infer(self, network: Any, scans: Mapping[int, Tensor]) -> ProbabilityBox:
        outputs = self.sweep(network, scans[self.level])
        brain = (scans[self.level] != 0).any(0)
        overlays = {"attention": (outputs[-1] * brain, self.level)} if len(outputs) > len(REGIONS) else {}
        return replace(probabilities_from(outputs[: len(REGIONS)], self.level), overlays=overlays)


build = VsaGcnn
