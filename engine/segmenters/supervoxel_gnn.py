"""The three networks of "Advancing Brain Tumor Segmentation with Spectral-Spatial Graph Neural
Networks": GraphSAGE (equation 3), Chebyshev convolutions, and both.

Scans > VCCS supervoxels > (nodes, 20) quantiles > first stage > (nodes, 4) logits. The second stage
sees only the suspected tumour and its neighbours, cut into supervoxels again, with the first's
states and probabilities beside their own quantiles. `READINGS` lists what the paper leaves open.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn

from engine.evaluation.overlap import Overlap
from engine.graphs.methods import (
    DEFAULT_K,
    LEAST_K,
    METHODS,
    MOST_K,
    Target,
    count_for,
    seed_spacing_mm,
    supervoxels,
)
from engine.graphs.placement import PLACE_COUNT, place_nodes
from engine.graphs.quality import tally as tally_of
from engine.graphs.region_graph import QUANTILES, RegionGraph, build_graph
from engine.imaging.grid import bounding_box
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import CLASS_COUNT, REGIONS, LabelMap, Volume
from engine.learning.augmentation import degrade_scans, random_contrast
from engine.learning.loop import Example, Recipe
from engine.learning.losses import by_region, cross_entropy, dice_loss
from engine.learning.search import Span
from engine.segmenters.layers.graph_convolutions import LayerKind, Stage, StageSettings
from engine.segmenters.layers.node_sets import Edges, Nodes
from engine.segmenters.postprocessing import Cleaning, to_labels
from engine.segmenters.protocol import Prediction

READINGS = (
    "Each scan is standardised by its own brain voxels, not by the data set's.",
    "K counts seeds over a BraTS volume (240 x 240 x 155 mm), whatever the scan's field of view.",
    "In the VCCS distance, positions are in seed spacings and intensities in standard deviations.",
    "The five quintile values are the 10th, 30th, 50th, 70th and 90th percentiles.",
    "Supervoxels that share a face are joined. A Gaussian weight's sigma is the seed spacing.",
    "The second stage refines the first's suspected tumour and its neighbours, from the first's states "
    "and probabilities. Both stages are trained together.",
    "The spectral-spatial network alternates Chebyshev and GraphSAGE layers in both stages.",
    "The paper names no loss: ours is cross-entropy plus soft Dice, over voxels, at each stage.",
)
SEARCH_SPACE = {"first.dropout": Span(0, 0.6), "second.dropout": Span(0, 0.6)}
_KINDS: dict[str, tuple[LayerKind, ...]] = {
    "spatial-gnn": ("sage",),
    "spectral-gnn": ("chebyshev",),
    "spectral-spatial-gnn": ("chebyshev", "sage"),
}
_FEATURES = len(SEQUENCES) * len(QUANTILES)
_SUSPECT_ABOVE = 0.2
_MOST_REFINED_IN_TRAINING = 2500  # nodes; a larger tumour is cropped, which keeps steps short


@dataclass(frozen=True)
class SupervoxelSettings:
    count: Annotated[int, Ge(LEAST_K), Le(MOST_K)] = DEFAULT_K
    """The paper's K: seeds over a whole BraTS volume."""
    alpha: Annotated[float, Gt(0), Le(1)] = 0.4
    iterations: Annotated[int, Ge(1)] = 3
    method: Literal[*METHODS] = "vccs"  # type: ignore[valid-type]


@dataclass(frozen=True)
class Settings:
    kinds: tuple[LayerKind, ...]
    first: StageSettings
    second: StageSettings
    recipe: Recipe
    supervoxels: SupervoxelSettings
    refined_supervoxels: SupervoxelSettings
    edges: Edges
    saturate: bool
    """Cut intensities off at their 99th percentile."""
    placement: bool
    """Also give the first stage each node's place in the brain, and its contrast with the other side."""
    views: Annotated[int, Ge(1)]
    cleaning: Cleaning


def presets(name: str) -> Mapping[str, Settings]:
    published = StageSettings(
        layers=4, width=256, pool_width=256, aggregator="lstm", dropout=0.5, residual=False
    )
    paper = Settings(
        kinds=_KINDS[name],
        first=published,
        second=published,
        recipe=Recipe(
            epochs=200, learning_rate=0.005, weight_decay=5e-4, optimiser="adam", learning_rate_decay=0.95
        ),
        supervoxels=SupervoxelSettings(),
        refined_supervoxels=SupervoxelSettings(),
        edges="binary",
        saturate=True,
        placement=False,
        views=1,
        cleaning=Cleaning(),
    )
    compact = replace(
        paper,
        first=StageSettings(layers=6, width=64, pool_width=16, dropout=0.2, context=True),
        second=StageSettings(layers=4, width=48, pool_width=16),
        recipe=Recipe(epochs=70, learning_rate=0.004, weight_decay=0.05, averaging=0.99),
        refined_supervoxels=SupervoxelSettings(200_000, alpha=0.3),
        saturate=False,
        placement=True,
        views=8,
        cleaning=Cleaning(smoothing_mm=0.8, threshold=0.4, least_lesion_mm3=200, least_enhancing_mm3=200),
    )
    return {"paper": paper, "compact": compact}


class TwoStageNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        first_inputs = 2 * _FEATURES + PLACE_COUNT if settings.placement else _FEATURES
        self.first = Stage(first_inputs, CLASS_COUNT, settings.kinds, settings.first)
        self.second = Stage(
            _FEATURES + settings.first.width + CLASS_COUNT, CLASS_COUNT, settings.kinds, settings.second
        )

    def locate(self, nodes: Nodes, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        """The first stage's logits, and what each node hands down to the second."""
        inputs = nodes.features
        if self.settings.placement:
            placed = place_nodes(nodes.centroids.cpu().numpy(), nodes.sizes.cpu().numpy(), rng)
            places, opposites = (torch.from_numpy(array).to(inputs.device) for array in placed)
            inputs = torch.cat([inputs, inputs - inputs[opposites].mean(1), places], 1)
        sigma = seed_spacing_mm(self.settings.supervoxels.count)
        states, logits = self.first(inputs, nodes.adjacency(self.settings.edges, sigma))
        return logits, torch.cat([states, logits.softmax(1)], 1)

    def refine(self, nodes: Nodes, handed_down: Tensor) -> Tensor:
        sigma = seed_spacing_mm(self.settings.refined_supervoxels.count)
        inputs = torch.cat([nodes.features, handed_down], 1)
        logits: Tensor = self.second(inputs, nodes.adjacency(self.settings.edges, sigma))[1]
        return logits


def _suspects(logits: Tensor) -> Tensor:
    return 1 - logits.softmax(1)[:, 0] > _SUSPECT_ABOVE


def _graph(
    channels: np.ndarray,
    mask: np.ndarray,
    cut: SupervoxelSettings,
    offset: tuple[float, ...] = (0, 0, 0),
    scale: float = 1,
) -> RegionGraph:
    target = Target(count_for(cut.count, mask) / scale**3, cut.alpha, cut.iterations, offset)
    return build_graph(supervoxels(cut.method, channels, mask, target), channels)


class SupervoxelGnn:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.recipe = settings.recipe
        self.views = settings.views
        self.network = TwoStageNetwork(settings)

    @torch.inference_mode()
    def predict(self, case: PreparedCase) -> Prediction:
        settings = self.settings
        device = next(self.network.parameters()).device
        channels = case.shared(
            ("channels", settings.saturate), lambda: case.standardised(SEQUENCES, saturate=settings.saturate)
        )
        graph = case.shared(
            (settings.supervoxels, settings.saturate),
            lambda: _graph(channels, case.brain, settings.supervoxels),
        )
        nodes = Nodes.of(graph, device)
        logits, handed_down = self.network.locate(nodes)

        # The extra entry is where -1, outside the brain, looks itself up.
        region = np.append(nodes.with_neighbours(_suspects(logits)).cpu().numpy(), False)[graph.labels]
        labels = np.zeros(case.grid.shape, np.uint8)
        probabilities = dict.fromkeys(REGIONS, np.zeros((1, 1, 1), np.float32))
        box = bounding_box(region)
        if box:
            cropped = np.ascontiguousarray(channels[:, *box])
            fine = _graph(
                cropped, region[box], settings.refined_supervoxels, tuple(side.start for side in box)
            )
            parents = torch.from_numpy(fine.parents(graph.labels[box])).to(device)
            refined = self.network.refine(Nodes.of(fine, device), handed_down[parents])
            by_node = np.pad(by_region(refined.softmax(1)).T.cpu().numpy(), ((0, 0), (0, 1)))
            probabilities = dict(zip(REGIONS, by_node.take(fine.labels, axis=1), strict=True))
            labels[box] = to_labels(probabilities, case.brain[box], settings.cleaning)
        part = case.grid.cropped(box or (slice(0, 1),) * 3)
        maps = {name: Volume(values, part) for name, values in probabilities.items()}
        return Prediction(LabelMap(labels, case.grid), SEQUENCES, maps)

    @property
    def example_settings(self) -> Mapping[str, Any]:
        cuts = [asdict(cut) for cut in (self.settings.supervoxels, self.settings.refined_supervoxels)]
        return {"supervoxels": cuts, "saturate": self.settings.saturate}

    def example(self, case: PreparedCase, rng: np.random.Generator | None) -> Example:
        """Both graphs over the whole brain. `rng` degrades the scans, and moves and resizes the lattice."""
        if case.reference is None:
            raise ValueError(f"{case.name} has no reference mask to learn from.")
        channels = case.standardised(SEQUENCES, saturate=self.settings.saturate)
        offset = (0.0, 0.0, 0.0)
        scale = 1.0
        if rng:
            channels = degrade_scans(channels, rng)
            offset = tuple(rng.uniform(0, 10, 3))
            scale = float(np.exp(rng.uniform(-0.15, 0.15)))
        cuts = {"coarse": self.settings.supervoxels, "fine": self.settings.refined_supervoxels}
        graphs = {name: _graph(channels, case.brain, cut, offset, scale) for name, cut in cuts.items()}
        example = {"parents": torch.from_numpy(graphs["fine"].parents(graphs["coarse"].labels)).int()}
        for name, graph in graphs.items():
            example |= Nodes.packed(name, graph, tally_of(graph.labels, case.reference.data))
        return example

    def loss(self, network: nn.Module, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        return torch.stack([self._loss_on(network, example, rng) for example in batch]).mean()

    def _loss_on(self, network: nn.Module, example: Example, rng: np.random.Generator) -> Tensor:
        stages = self._run_stages(network, example, rng)
        # The first stage sees the whole brain, most of it easy, so its cross-entropy weighs more.
        losses = [
            weight * cross_entropy(*stage) + dice_loss(*stage)
            for weight, stage in zip((3, 1), stages, strict=False)
        ]
        return torch.stack(losses).sum()

    def validate(self, network: nn.Module, example: Example) -> dict[str, float]:
        """Dice over voxels, from the nodes' tallies."""
        stages = self._run_stages(network, example, None)
        logits, tally = stages[-1]
        chosen = by_region(logits.softmax(1)) > self.settings.cleaning.threshold
        shared = torch.where(chosen, by_region(tally), 0).sum(0).tolist()
        predicted = torch.where(chosen, tally.sum(1, keepdim=True), 0).sum(0).tolist()
        reference = by_region(stages[0][1]).sum(0).tolist()
        return {
            name: Overlap(*counts).dice
            for name, *counts in zip(REGIONS, shared, reference, predicted, strict=True)
        }

    def _run_stages(
        self, network: Any, example: Example, rng: np.random.Generator | None
    ) -> list[tuple[Tensor, Tensor]]:
        """Logits and tallies of each stage; of the first alone if there is nothing to refine."""
        parents = example["parents"].long()
        contrast = random_contrast(len(SEQUENCES), CLASS_COUNT, rng, parents.device) if rng else None
        coarse, tally = Nodes.unpacked("coarse", example, contrast)
        logits, handed_down = network.locate(coarse, rng)
        suspects = _suspects(logits)
        if rng:
            suspects |= 2 * tally[:, 0] < coarse.sizes
        kept = coarse.with_neighbours(suspects)[parents].nonzero()[:, 0]
        if rng and len(kept) > _MOST_REFINED_IN_TRAINING:
            centroids = example["fine.centroids"][kept]
            distances = (centroids - centroids[int(rng.integers(len(kept)))]).norm(dim=1)
            kept = kept[distances <= distances.kthvalue(_MOST_REFINED_IN_TRAINING).values]
        if not len(kept):
            return [(logits, tally)]
        fine, fine_tally = Nodes.unpacked("fine", example, contrast, kept)
        return [
            (logits, tally),
            (network.refine(fine, handed_down.index_select(0, parents[kept])), fine_tally),
        ]


build = SupervoxelGnn
