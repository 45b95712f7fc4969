"""What every segmentation model offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from torch import nn

from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import LabelMap, Volume
from engine.learning.loop import Example, Objective, Recipe


@dataclass(frozen=True, eq=False)
class Prediction:
    mask: LabelMap
    """On the prepared case's grid."""
    sequences: tuple[str, ...]
    """The ones that were used."""
    probabilities: Mapping[str, Volume] = field(default_factory=dict)
    """By region, on a part of the mask's grid. Beyond that part they are zero."""
    overlays: Mapping[str, Volume] = field(default_factory=dict)
    """Maps from 0 to 1 to draw over the scan, such as attention, by name."""


class Segmenter(Protocol):
    def predict(self, case: PreparedCase) -> Prediction: ...


class TrainableSegmenter(Segmenter, Objective, Protocol):
    """A network, made with random weights from its settings."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def recipe(self) -> Recipe: ...

    @property
    def example_settings(self) -> Mapping[str, Any]:
        """All that `example` depends on. Models that agree on these share cached examples."""

    @property
    def views(self) -> int:
        """How many examples to make of each training case."""

    def example(self, case: PreparedCase, rng: np.random.Generator | None) -> Example:
        """Tensors to train on, augmented with `rng` if there is one."""


class Family(Protocol):
    """What a registry line points at: a module with these names."""

    Settings: type
    """A dataclass. A card stores its fields."""
    READINGS: tuple[str, ...]
    # It may also have `SEARCH_SPACE`: a `Span` for each setting that `tune` should try besides the recipe's.

    def presets(self, name: str) -> Mapping[str, Any]:
        """`compact` settings for the model of this name, and `paper` ones if it has a paper."""

    def build(self, settings: Any) -> TrainableSegmenter: ...
