"""A region graph as tensors, and as part of a cached training example."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch_geometric.utils import subgraph

from engine.graphs.region_graph import QUANTILES, RegionGraph
from engine.learning.loop import Example
from engine.segmenters.layers.graph_convolutions import Adjacency

Edges = Literal["binary", "gaussian"]


@dataclass(frozen=True, eq=False)
class Nodes:
    """The fields are `RegionGraph`'s."""

    features: Tensor
    sizes: Tensor
    centroids: Tensor
    edges: Tensor

    @classmethod
    def of(cls, graph: RegionGraph, device: torch.device) -> "Nodes":
        arrays = (graph.features, graph.sizes, graph.centroids, graph.edges)
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))

    @staticmethod
    def packed(name: str, graph: RegionGraph, tally: np.ndarray) -> dict[str, Tensor]:
        return {
            f"{name}.features": torch.from_numpy(graph.features).half(),
            f"{name}.centroids": torch.from_numpy(graph.centroids),
            f"{name}.edges": torch.from_numpy(graph.edges).int(),
            f"{name}.tally": torch.from_numpy(tally).int(),
        }

    @classmethod
    def unpacked(
        cls,
        name: str,
        example: Example,
        contrast: Callable[[Tensor, Tensor, Tensor], Tensor] | None,
        kept: Tensor | None = None,
    ) -> tuple["Nodes", Tensor]:
        """The nodes and their tally: all of them, or the ascending numbers in `kept`."""
        features, centroids, tally = (
            example[f"{name}.{field}"] for field in ("features", "centroids", "tally")
        )
        edges = example[f"{name}.edges"].long()
        if kept is not None:
            edges, _ = subgraph(kept, edges, relabel_nodes=True, num_nodes=len(features))
            features = features[kept]
            centroids = centroids[kept]
            tally = tally[kept]
        features = features.float()
        tally = tally.float()
        sizes = tally.sum(1)
        if contrast:
            features = contrast(
                features.unflatten(1, (-1, len(QUANTILES))), centroids, tally / sizes[:, None]
            ).flatten(1)
        return cls(features, sizes, centroids, edges), tally

    def adjacency(self, kind: Edges, sigma: float) -> Adjacency:
        """Gaussian weights are the paper's exp(-d^2 / 2 sigma^2), for the distance between centroids."""
        weights = self.centroids.new_ones(self.edges.shape[1])
        if kind == "gaussian":
            squared = (self.centroids[self.edges[0]] - self.centroids[self.edges[1]]).square().sum(1)
            weights = torch.exp(-squared / (2 * sigma**2))
        return Adjacency(self.edges, weights, len(self.features))

    def with_neighbours(self, chosen: Tensor) -> Tensor:
        return chosen.index_fill(0, self.edges[0][chosen[self.edges[1]]], True)
