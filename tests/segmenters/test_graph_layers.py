import math

import pytest
import torch
from torch_geometric.nn import ChebConv

from engine.segmenters.layers.graph_convolutions import Adjacency, ChebyshevLayer, SageLayer
from engine.segmenters.layers.node_sets import Nodes

# A path 0 - 1 - 2, and node 3 alone.
EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
WEIGHTS = torch.tensor([0.5, 0.5, 2.0, 2.0])
GRAPH = Adjacency(EDGES, WEIGHTS, 4)


@pytest.fixture
def states():
    torch.manual_seed(0)
    return torch.randn(4, 5, requires_grad=True)


def assert_same_with_gradients(ours, theirs, states):
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(out.square().sum(), states)[0] for out in (ours, theirs))
    )


@pytest.mark.parametrize("size", [1, 2, 4])
def test_chebyshev_is_pytorch_geometrics(states, size):
    layer = ChebyshevLayer(5, 3, size)
    theirs = ChebConv.forward(layer, states, EDGES, WEIGHTS, lambda_max=torch.tensor(2.0))
    assert_same_with_gradients(layer(states, GRAPH), theirs, states)


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_pooling_is_equation_3(states, as_on_a_gpu, monkeypatch):
    if as_on_a_gpu:
        monkeypatch.setattr(Adjacency, "for_pooling", GRAPH.by_target)
    layer = SageLayer(5, 3, "pool")
    pooled = layer.pool(states).relu()
    most = torch.stack([pooled[1], torch.maximum(pooled[0], pooled[2]), pooled[1], torch.zeros(3)])
    weight = torch.cat([layer.conv.lin_r.weight, layer.conv.lin_l.weight], 1)
    expected = torch.cat([states, most], 1) @ weight.T + layer.conv.lin_l.bias
    assert_same_with_gradients(layer(states, Adjacency(EDGES, WEIGHTS, 4)), expected, states)


def test_the_lstm_hears_a_nodes_neighbours_and_no_others(states):
    [gradient] = torch.autograd.grad(SageLayer(5, 3, "lstm")(states, GRAPH)[0].sum(), states)
    assert gradient.any(dim=1).tolist() == [True, True, False, False]


def test_edge_weights_and_neighbours():
    centroids = torch.tensor([[0.0, 0, 0], [3, 4, 0], [3, 4, 10], [50, 0, 0]])
    nodes = Nodes(torch.zeros(4, 1), torch.ones(4), centroids, EDGES)
    assert nodes.adjacency("binary", 5).weights.tolist() == [1] * 4
    assert nodes.adjacency("gaussian", 5).weights.tolist() == pytest.approx(
        [math.exp(-0.5)] * 2 + [math.exp(-2)] * 2
    )
    assert nodes.with_neighbours(torch.tensor([True, False, False, False])).tolist() == [
        True,
        True,
        False,
        False,
    ]
