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
from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.strokes import Stroke
from engine.imaging.volume import CLASS_COUNT, LabelMap
from engine.learning.devices import one_thread

REACH_MM = 35.0
"""No voxel further than this from a stroke is changed by it."""
_NODE_MM3 = 30
_HIDDEN = 16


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
        stroke, data = strokes[-1], mask.data.copy()
        centres = stroke.indices(self.grid)
        low = (centres.min(axis=0) - REACH_MM).clip(0).astype(int)
        high = np.minimum(centres.max(axis=0) + REACH_MM + 1, self.grid.shape).astype(int)
        box = tuple(map(slice, low, high))
        if (high > low).all() and (self.numbers[box] >= 0).any():
            grid = self.grid.cropped(box)
            taken = self._taken(
                box, grid, mask.on(grid).data, strokes, DRAWING if from_nothing and stroke.label else MENDING
            )
            if inside := bounding_box(taken):
                data[regrid(taken[inside], grid.cropped(inside), mask.grid)] = stroke.label
        for one in strokes:
            data[one.voxels(mask.grid)] = one.label
        return replace(mask, data=data)

    def _taken(
        self,
        box: tuple[slice, ...],
        grid: Grid,
        old: np.ndarray,
        strokes: Sequence[Stroke],
        settings: Settings,
    ) -> np.ndarray:
        """The voxels that take the last stroke's label."""
        # Cut along the mask's borders, so that each node has one label.
        codes = np.where(self.numbers[box] < 0, -1, self.numbers[box] * CLASS_COUNT + old)
        used = np.zeros(codes.max() + 2, bool)
        used[codes] = True
        used[-1] = False
        labels = np.where(used, used.cumsum() - 1, -1).astype(np.int32)[codes]
        graph = build_graph(labels, np.ascontiguousarray(self.channels[(slice(None), *box)]))
        classes = np.flatnonzero(used) % CLASS_COUNT
        drawn, label = np.full(len(classes), -1), strokes[-1].label
        for one in strokes:
            under = labels[one.voxels(grid)]
            counts = np.bincount(under[under >= 0], minlength=len(classes))
            # A stroke that grazes a node says little of it.
            covered = (counts > 0) & (counts >= np.minimum(0.3 * graph.sizes ** (2 / 3), counts.max()))
            drawn[covered] = one.label
        if not (seeds := np.flatnonzero(covered & (classes != label))).size:
            return np.zeros(grid.shape, bool)
        away_mm = KDTree(strokes[-1].indices(grid)).query(graph.centroids)[0]
        chosen = _spread(graph, classes, drawn, seeds, away_mm, settings)
        taken = np.append(chosen, False)[labels]
        points = np.argwhere(taken)
        taken[tuple(points[KDTree(strokes[-1].indices(grid)).query(points)[0] > REACH_MM - 1].T)] = False
        return np.asarray(taken)


def _spread(
    graph: RegionGraph,
    classes: np.ndarray,
    drawn: np.ndarray,
    seeds: np.ndarray,
    away_mm: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    label, count, (first, second) = drawn[seeds[0]], len(classes), graph.edges
    medians = graph.features[:, 2::5]
    steps = np.linalg.norm(medians[first] - medians[second], axis=1)
    lengths = np.linalg.norm(graph.centroids[first] - graph.centroids[second], axis=1)
    costs = sparse.csr_array(
        (0.5 * lengths + settings.contrast_mm * steps**2 + 1e-3, (first, second)), (count, count)
    )
    paths = csgraph.dijkstra(costs, indices=seeds, min_only=True)
    unlike = KDTree(medians[seeds]).query(medians)[0]
    may_change = np.isin(classes, classes[seeds]) & (drawn < 0) & (away_mm < REACH_MM)
    doubted = may_change & (paths < settings.doubt) & (unlike < settings.unlike)
    targets = np.where(drawn >= 0, drawn, np.where(doubted, -1, classes))
    # The strokes weigh as much as all else, and of the rest what is near them counts most.
    weights = np.where(targets >= 0, np.exp(-away_mm / 12), 0)
    weights /= weights.sum()
    weights[drawn >= 0] += 0.3 / np.count_nonzero(drawn >= 0)
    weights[seeds] += 0.7 / len(seeds)
    features = np.column_stack(
        [medians - medians[seeds].mean(axis=0), unlike.clip(0, 3), (paths / settings.doubt).clip(0, 2)]
    )
    chances = _learn(features, graph.edges, np.exp(-2 * steps**2) / 6, targets, weights, settings.epochs)
    wanted = (doubted & (chances[:, label] > settings.sure)) | (drawn == label)
    joined = wanted[first] & wanted[second]
    _, pieces = csgraph.connected_components(
        sparse.csr_array((np.ones(joined.sum()), graph.edges[:, joined]), (count, count))
    )
    return np.asarray(np.isin(pieces, pieces[seeds]))


def _learn(
    features: np.ndarray,
    edges: np.ndarray,
    likeness: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    epochs: int,
) -> np.ndarray:
    """Each node's probabilities. The adjacency is normalised as by Kipf and Welling (2017)."""
    adjacency = sparse.csr_array((likeness, edges), (len(features),) * 2) + sparse.eye_array(len(features))
    scale = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    adjacency = (scale @ adjacency @ scale).astype(np.float32)
    inputs = torch.from_numpy(adjacency @ features.astype(np.float32))
    truth, weight = torch.from_numpy(targets.clip(0)), torch.from_numpy(weights.astype(np.float32))
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), one_thread():
        torch.manual_seed(0)
        first, second = torch.nn.Linear(inputs.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, CLASS_COUNT)
        optimiser = torch.optim.Adam(
            [*first.parameters(), *second.parameters()], 0.08, weight_decay=5e-4, fused=True
        )

        def scores(training: bool) -> torch.Tensor:
            hidden = functional.dropout(first(inputs).relu(), 0.1, training)
            return _Smooth.apply(second(hidden), adjacency)  # type: ignore[no-any-return]

        for _ in range(epochs):
            optimiser.zero_grad()
            (functional.cross_entropy(scores(True), truth, reduction="none") @ weight).backward()
            optimiser.step()
    return scores(False).detach().softmax(dim=1).numpy()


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
