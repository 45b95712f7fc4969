"""The two graph convolutions of the spectral-spatial paper (section 2.4), and a stack of them.

Node states are (nodes, width). Edges are (2, edges), both ways round and sorted by the first row.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import torch
from annotated_types import Ge, Lt
from torch import Tensor, nn
from torch_geometric.nn import ChebConv, SAGEConv

LayerKind = Literal["sage", "chebyshev"]
Aggregator = Literal["pool", "lstm"]


@dataclass(frozen=True, eq=False)
class Adjacency:
    """A graph's edges, in the forms that layers want, each made once for all layers."""

    edges: Tensor
    weights: Tensor
    node_count: int

    @cached_property
    def by_target(self) -> Tensor:
        """Sources then targets, sorted by target, as PyTorch Geometric's LSTM needs."""
        return self.edges.flip(0)

    @cached_property
    def for_pooling(self) -> Tensor:
        # A sparse maximum is four times as fast to train, but PyTorch has it for the CPU alone.
        return self._matrix(torch.ones_like(self.weights)) if self.edges.is_cpu else self.by_target

    @cached_property
    def scaled_laplacian(self) -> Tensor:
        """2 L / lambda_max - I for the normalised Laplacian, with lambda_max at its bound of 2."""
        rows, columns = self.edges
        scale = self.weights.new_zeros(self.node_count).index_add_(0, rows, self.weights).rsqrt()
        return self._matrix(-scale[rows] * self.weights * scale[columns])

    def _matrix(self, values: Tensor) -> Tensor:
        nodes = torch.arange(self.node_count + 1, device=values.device)
        starts = torch.searchsorted(self.edges[0].contiguous(), nodes)
        size = (self.node_count,) * 2
        with warnings.catch_warnings(action="ignore"):  # "CSR support is in beta"
            return torch.sparse_csr_tensor(starts, self.edges[1], values, size, check_invariants=False)


class _SymmetricProduct(torch.autograd.Function):
    """Spares autograd the transposing of a sparse matrix, which costs more than the product."""

    @staticmethod
    def forward(context: Any, matrix: Tensor, states: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix @ states

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.matrix @ gradient


class ChebyshevLayer(ChebConv):
    """sum_k theta_k T_k(L~) x: ChebConv, on a Laplacian that is not rebuilt at every layer."""

    def forward(self, states: Tensor, graph: Adjacency) -> Tensor:
        terms = [states]
        while len(terms) < len(self.lins):
            product = _SymmetricProduct.apply(graph.scaled_laplacian, terms[-1])
            terms.append(product if len(terms) == 1 else 2 * product - terms[-2])
        result: Tensor = self.bias
        for linear, term in zip(self.lins, terms, strict=True):
            result = result + linear(term)
        return result


class SageLayer(nn.Module):
    """GraphSAGE. 'pool' is equation 3, W (h || max relu(W_pool h)); 'lstm' is table 3's aggregator.

    Neither has a place for edge weights.
    """

    def __init__(self, width: int, pool_width: int, aggregator: Aggregator) -> None:
        super().__init__()
        self.pool = nn.Linear(width, pool_width) if aggregator == "pool" else None
        self.conv = (
            SAGEConv((pool_width, width), width, aggr="max")
            if aggregator == "pool"
            else SAGEConv(width, width, aggr="lstm")
        )

    def forward(self, states: Tensor, graph: Adjacency) -> Tensor:
        result: Tensor
        if self.pool is None:
            result = self.conv(states, graph.by_target)
        else:
            result = self.conv((self.pool(states).relu(), states), graph.for_pooling)
        return result


@dataclass(frozen=True)
class StageSettings:
    layers: Annotated[int, Ge(1)]
    width: Annotated[int, Ge(1)]
    pool_width: Annotated[int, Ge(1)]
    aggregator: Aggregator = "pool"
    chebyshev_size: Annotated[int, Ge(1)] = 2
    dropout: Annotated[float, Ge(0), Lt(1)] = 0.0
    residual: bool = True
    """Layer normalisation before, and a skip around, each layer."""
    context: bool = False
    """Halfway up, tell every node the mean and maximum state of the whole graph."""


class Stage(nn.Module):
    """Node features to states and class logits, through layers that take turns among `kinds`."""

    def __init__(
        self, inputs: int, classes: int, kinds: Sequence[LayerKind], settings: StageSettings
    ) -> None:
        super().__init__()
        width = settings.width
        self.residual = settings.residual
        self.embed = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))
        self.layers = nn.ModuleList(
            SageLayer(width, settings.pool_width, settings.aggregator)
            if kinds[index % len(kinds)] == "sage"
            else ChebyshevLayer(width, width, settings.chebyshev_size)
            for index in range(settings.layers)
        )
        norm = nn.LayerNorm if settings.residual else nn.Identity
        self.norms = nn.ModuleList(norm(width) for _ in range(settings.layers + 1))
        self.context = nn.Linear(2 * width, width) if settings.context else None
        self.dropout = nn.Dropout(settings.dropout)
        self.classify = nn.Linear(width, classes)

    def forward(self, features: Tensor, graph: Adjacency) -> tuple[Tensor, Tensor]:
        states = self.embed(features)
        for index, layer in enumerate(self.layers):
            normal = self.norms[index](states)
            update = layer(normal, graph)
            if self.context is not None and index == len(self.layers) // 2:
                update = update + self.context(torch.cat([normal.mean(0), normal.amax(0)]))
            update = self.dropout(update.relu())
            states = states + update if self.residual else update
        states = self.norms[-1](states)
        return states, self.classify(states)
