"""Equation 10 of the VSA-GCNN paper: two graph convolutions over each slice's superpixels."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv
from torch_geometric.utils import scatter

from engine.graphs.superpixels import superpixels, touching
from engine.segmenters.layers.graph_convolutions import Adjacency, ChebyshevLayer

_HIDDEN = 16


class _MeanSage(SAGEConv):
    def forward(self, states: Tensor, graph: Adjacency) -> Tensor:
        result: Tensor = super().forward(states, graph.by_target)
        return result


class SliceGraph(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kind: Literal["spectral", "spatial"], side: int, dropout: float
    ) -> None:
        super().__init__()
        self.side = side
        self.dropout = nn.Dropout(dropout)
        self.first, self.second = (
            ChebyshevLayer(*widths, K=2) if kind == "spectral" else _MeanSage(*widths)
            for widths in ((inputs, _HIDDEN), (_HIDDEN, outputs))
        )

    def forward(self, slices: Tensor, features: Tensor) -> Tensor:
        """For each pixel, the logits of its superpixel. All are (slices, channels, y, x)."""
        labels = superpixels(slices.cpu().numpy(), self.side)
        members, edges = (
            torch.from_numpy(array).to(slices.device) for array in (labels.ravel(), touching(labels))
        )
        with torch.autocast(slices.device.type, enabled=False):  # sparse products lack half precision
            nodes = scatter(features.float().movedim(1, -1).flatten(0, 2), members, reduce="mean")
            graph = Adjacency(edges, nodes.new_ones(edges.shape[1]), len(nodes))
            logits: Tensor = self.second(self.dropout(self.first(nodes, graph).relu()), graph)
        return logits.index_select(0, members).view(*labels.shape, -1).movedim(-1, 1)
