"""Correction by scribble: section 3.3.2 and equation 10 of the VSA-GCNN paper.

Two graph convolutions, (nodes, features) > 16 > ReLU > dropout > classes > softmax, learn from the nodes
under the strokes and label the rest. Beyond the paper, the mask so far labels the nodes that a stroke casts
no doubt on, and only what is joined to the stroke, and near it, may change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from torch.nn import functional

from engine.graphs.methods import Target, supervoxels
from engine.graphs.region_graph import RegionGraph, build_graph
from engine.imaging.grid import Box, bounding_box, regrid
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.strokes import Stroke
from engine.imaging.volume import CLASS_COUNT, LabelMap
from engine.learning.devices import one_thread

REACH_MM = 35.0
"""No voxel further than this from a stroke is changed by it."""
_NODE_MM3 = 30
_HIDDEN = 16
_UNLABELLED = -1


@dataclass(frozen=True)
class Settings:
    doubt: float = 22.0
    """How far a stroke casts doubt, in mm of even tissue."""
    contrast_mm: float = 10.0
    """The length that a step of one standard deviation in brightness counts for."""
    unlike: float = 1.2
    """Nodes that differ from the stroke's by more standard deviations are in no doubt."""
    epochs: int = 60
    sure: float = 0.5


MENDING = Settings()
DRAWING = Settings(doubt=70, contrast_mm=4, unlike=2, sure=0.25)
"""For adding tumour to a mask that started blank, whose 'no tumour' says little."""


class Scribbler:
    """Holds a case's supervoxels, so that each stroke needs only its own neighbourhood."""

    def __init__(self, case: PreparedCase) -> None:
        self.grid = case.grid
        self.channels = case.standardised(list(case.sequences))
        self.numbers = supervoxels("vccs", self.channels, case.brain, Target(case.brain.sum() / _NODE_MM3))

    def apply(self, mask: LabelMap, strokes: Sequence[Stroke], *, from_nothing: bool = False) -> LabelMap:
        """The mask after the last stroke. The earlier ones are in it already, and still hold."""
        stroke = strokes[-1]
        data = mask.data.copy()
        box = self._box_around(stroke)
        if stroke.spreads and (self.numbers[box] >= 0).any():
            grid = self.grid.cropped(box)
            settings = DRAWING if from_nothing and stroke.label else MENDING
            taken = self._taken(box, mask.on(grid), strokes, settings)
            if inside := bounding_box(taken):
                data[regrid(taken[inside], grid.cropped(inside), mask.grid)] = stroke.label
        for drawn in strokes:
            data[drawn.voxels(mask.grid)] = drawn.label
        return replace(mask, data=data)

    def _box_around(self, stroke: Stroke) -> Box:
        centres = stroke.indices(self.grid)
        low = np.clip(centres.min(axis=0) - REACH_MM, 0, self.grid.shape).astype(int)
        high = np.clip(centres.max(axis=0) + REACH_MM + 1, 0, self.grid.shape).astype(int)
        return tuple(map(slice, low, high))

    def _taken(self, box: Box, old: LabelMap, strokes: Sequence[Stroke], settings: Settings) -> np.ndarray:
        """The voxels of the box that take the last stroke's label."""
        grid = old.grid
        nodes, old_labels = _cut_along(self.numbers[box], old.data)
        graph = build_graph(nodes, np.ascontiguousarray(self.channels[(slice(None), *box)]))
        drawn_labels = np.full(len(old_labels), _UNLABELLED)
        for stroke in strokes:
            under = nodes[stroke.voxels(grid)]
            counts = np.bincount(under[under >= 0], minlength=len(old_labels))
            # A stroke that grazes a node says little of it.
            covered = (counts > 0) & (counts >= np.minimum(0.3 * graph.sizes ** (2 / 3), counts.max()))
            drawn_labels[covered] = stroke.label
        seeds = np.flatnonzero(covered & (old_labels != stroke.label))
        if not seeds.size:
            return np.zeros(grid.shape, bool)

        along_stroke = KDTree(stroke.indices(grid))
        chosen = _spread(
            graph,
            old_labels=old_labels,
            drawn_labels=drawn_labels,
            seeds=seeds,
            away_mm=along_stroke.query(graph.centroids)[0],
            settings=settings,
        )
        taken = chosen[nodes] & (nodes >= 0)
        voxels = np.argwhere(taken)
        too_far = along_stroke.query(voxels)[0] > REACH_MM - 1
        taken[tuple(voxels[too_far].T)] = False
        return np.asarray(taken)


def _cut_along(supervoxel_numbers: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Supervoxels cut along a mask's borders: each voxel's node (-1 for none), and each node's one label."""
    in_brain = supervoxel_numbers >= 0
    codes = supervoxel_numbers[in_brain] * CLASS_COUNT + labels[in_brain]
    is_used = np.bincount(codes) > 0
    nodes = np.full(labels.shape, -1, np.int32)
    nodes[in_brain] = (is_used.cumsum() - 1)[codes]
    return nodes, np.flatnonzero(is_used) % CLASS_COUNT


def _spread(
    graph: RegionGraph,
    *,
    old_labels: np.ndarray,
    drawn_labels: np.ndarray,
    seeds: np.ndarray,
    away_mm: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Whether each node takes the label of the seeds, which are the nodes that the last stroke changes."""
    label = drawn_labels[seeds[0]]
    is_drawn = drawn_labels != _UNLABELLED
    shape = (len(old_labels), len(old_labels))
    first, second = graph.edges
    medians = graph.features[:, 2::5]
    contrasts = np.linalg.norm(medians[first] - medians[second], axis=1)
    lengths = np.linalg.norm(graph.centroids[first] - graph.centroids[second], axis=1)
    costs = sparse.csr_array(
        (0.5 * lengths + settings.contrast_mm * contrasts**2 + 1e-3, (first, second)), shape
    )
    path_lengths = csgraph.dijkstra(costs, indices=seeds, min_only=True)
    differences = KDTree(medians[seeds]).query(medians)[0]

    may_change = np.isin(old_labels, old_labels[seeds]) & ~is_drawn & (away_mm < REACH_MM)
    doubted = may_change & (path_lengths < settings.doubt) & (differences < settings.unlike)
    targets = np.select([is_drawn, doubted], [drawn_labels, _UNLABELLED], old_labels)
    # The strokes weigh as much as all else, and of the rest what is near them counts most.
    weights = np.where(targets == _UNLABELLED, 0, np.exp(-away_mm / 12))
    weights /= weights.sum()
    weights[is_drawn] += 0.3 / np.count_nonzero(is_drawn)
    weights[seeds] += 0.7 / len(seeds)
    features = np.column_stack(
        [
            medians - medians[seeds].mean(axis=0),
            differences.clip(0, 3),
            (path_lengths / settings.doubt).clip(0, 2),
        ]
    )
    similarities = sparse.csr_array((np.exp(-2 * contrasts**2) / 6, graph.edges), shape)
    probabilities = _learn(features, similarities, targets=targets, weights=weights, epochs=settings.epochs)

    wanted = (doubted & (probabilities[:, label] > settings.sure)) | (drawn_labels == label)
    joined = wanted[first] & wanted[second]
    links = sparse.csr_array((np.ones(joined.sum()), graph.edges[:, joined]), shape)
    _, components = csgraph.connected_components(links)
    return np.asarray(np.isin(components, components[seeds]))


def _learn(
    features: np.ndarray,
    similarities: sparse.csr_array,
    *,
    targets: np.ndarray,
    weights: np.ndarray,
    epochs: int,
) -> np.ndarray:
    """Each node's probabilities. The adjacency is normalised as by Kipf and Welling (2017)."""
    adjacency = similarities + sparse.eye_array(len(features))
    scale = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    adjacency = (scale @ adjacency @ scale).astype(np.float32)
    inputs = torch.from_numpy(adjacency @ features.astype(np.float32))
    truth = torch.from_numpy(targets.clip(0))
    weight = torch.from_numpy(weights.astype(np.float32))
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), one_thread():
        torch.manual_seed(0)
        first = torch.nn.Linear(inputs.shape[1], _HIDDEN)
        second = torch.nn.Linear(_HIDDEN, CLASS_COUNT)
        optimiser = torch.optim.Adam(
            [*first.parameters(), *second.parameters()], 0.08, weight_decay=5e-4, fused=True
        )

        def logits(*, training: bool) -> torch.Tensor:
            hidden = functional.dropout(first(inputs).relu(), 0.1, training)
            return _Smooth.apply(second(hidden), adjacency)  # type: ignore[no-any-return]

        for _ in range(epochs):
            optimiser.zero_grad()
            losses = functional.cross_entropy(logits(training=True), truth, reduction="none")
            (losses @ weight).backward()
            optimiser.step()
    return logits(training=False).detach().softmax(dim=1).numpy()


class _Smooth(torch.autograd.Function):
    """The product with a symmetric sparse matrix, whose gradient is the same product. SciPy's is faster."""

    @staticmethod
    def forward(
        context: torch.autograd.function.FunctionCtx, values: torch.Tensor, matrix: sparse.csr_array
    ) -> torch.Tensor:
        context.matrix = matrix  # type: ignore[attr-defined]
        return torch.from_numpy(matrix @ values.detach().numpy())

    @staticmethod
    def backward(
        context: torch.autograd.function.FunctionCtx, gradient: torch.Tensor
    ) -> tuple[torch.Tensor, None]:
        return torch.from_numpy(context.matrix @ gradient.numpy()), None  # type: ignore[attr-defined]
