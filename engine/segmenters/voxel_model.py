"""What the networks that label voxels share: examples, validation, and the way from logits to a mask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine.evaluation.overlap import Overlap
from engine.imaging.grid import Box, Grid, bounding_box
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import REGIONS, LabelMap, Volume
from engine.learning.loop import Example, Recipe
from engine.learning.pyramid import Scaling, enlarged, pyramid_example, scans_of
from engine.segmenters.postprocessing import Cleaning, to_labels
from engine.segmenters.protocol import Prediction

_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class ProbabilityBox:
    """(regions, z, y, x) probabilities at 1 mm, from the voxel `start` on. They may overhang the case."""

    values: Tensor
    start: tuple[int, ...]
    overlays: Mapping[str, tuple[Tensor, int]] = field(default_factory=dict)
    """Whole (z, y, x) maps, each with its level."""


def probabilities_from(logits: Tensor, level: int) -> ProbabilityBox:
    """Enlarges (regions, z, y, x) logits, where there may be tumour."""
    probabilities = logits.sigmoid()
    box = bounding_box((probabilities[0] > _NEGLIGIBLE).cpu().numpy(), 1) or (slice(0, 1),) * 3
    return ProbabilityBox(
        enlarged(probabilities[None, :, *box], level)[0], tuple(level * side.start for side in box)
    )


class VoxelModel(ABC):
    views = 1
    scaling: Scaling = "standardised"
    sequences: tuple[str, ...] = SEQUENCES
    regions: tuple[str, ...] = tuple(REGIONS)

    def __init__(
        self, network: nn.Module, levels: tuple[int, ...], recipe: Recipe, cleaning: Cleaning
    ) -> None:
        self.network = network
        self.levels = levels
        self.recipe = recipe
        self.cleaning = cleaning

    @abstractmethod
    def infer(self, network: Any, scans: Mapping[int, Tensor]) -> ProbabilityBox:
        """From the whole brain's (sequence, z, y, x) scans at each of `levels`."""

    @abstractmethod
    def loss(self, network: Any, batch: Sequence[Example], rng: np.random.Generator) -> Tensor: ...

    @property
    def example_settings(self) -> Mapping[str, Any]:
        return {"pyramid": self.levels, "sequences": self.sequences, "scaling": self.scaling, "format": 2}

    def example(self, case: PreparedCase, rng: np.random.Generator | None) -> Example:
        return pyramid_example(case, self.sequences, self.scaling, self.levels)

    @torch.inference_mode()
    def predict(self, case: PreparedCase) -> Prediction:
        device = next(self.network.parameters()).device
        scans = {
            level: scans_of(case, self.sequences, self.scaling, level).to(device) for level in self.levels
        }
        found = self.infer(self.network, scans)
        used = tuple(name for name in self.sequences if name in case.sequences)
        regions = self._regions_from(used)
        labels, probabilities, box = self._labelled(found, case.brain, regions)
        part = case.grid.cropped(box)
        overlays = {
            name: Volume(values.cpu().numpy(), case.grid.pooled(level, tuple(values.shape)))
            for name, (values, level) in found.overlays.items()
        }
        return Prediction(
            mask=LabelMap(labels, case.grid, regions),
            sequences=used,
            probabilities={name: Volume(values, part) for name, values in probabilities.items()},
            overlays=overlays,
        )

    def validate(self, network: nn.Module, example: Example) -> dict[str, float]:
        found = self.infer(network, {level: example[f"scans.{level}"].float() for level in self.levels})
        truth = example["labels"].cpu().numpy()
        scans = example[f"scans.{self.levels[-1]}"]
        regions = self._regions_from(
            [name for name, scan in zip(self.sequences, scans, strict=True) if scan.any()]
        )
        labels, _, _ = self._labelled(found, np.ones(truth.shape, bool), regions)
        masks = [LabelMap(data, Grid(truth.shape, np.eye(4))) for data in (truth, labels)]
        marked = dict(zip(REGIONS, example["marked"].tolist(), strict=True))
        return {
            name: Overlap.of(*(mask.region(name) for mask in masks)).dice for name in regions if marked[name]
        }

    def _regions_from(self, sequences: Sequence[str]) -> tuple[str, ...]:
        """Without T1ce the core and the enhancing tumour cannot be told."""
        return self.regions if "t1ce" in sequences else ("WT",)

    def _labelled(
        self, found: ProbabilityBox, brain: np.ndarray, regions: Sequence[str]
    ) -> tuple[np.ndarray, dict[str, np.ndarray], Box]:
        starts = np.minimum(found.start, np.array(brain.shape) - 1).tolist()
        stops = np.minimum(np.add(starts, found.values.shape[1:]), brain.shape).tolist()
        box = tuple(map(slice, starts, stops))
        values = found.values[:, *(slice(side.stop - side.start) for side in box)].cpu().numpy()
        probabilities = {
            name: region * brain[box]
            for name, region in zip(self.regions, values, strict=True)
            if name in regions
        }
        labels = np.zeros(brain.shape, np.uint8)
        labels[box] = to_labels(probabilities, brain[box], self.cleaning)
        return labels, probabilities, box
