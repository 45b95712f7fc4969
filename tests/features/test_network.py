"""Against the method as the manual states it, written slowly with NetworkX."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy

from engine.features.names import NETWORK
from engine.features.registry import FeatureRequest
from engine.workflows.features.compute import extract
from tests.features.support import case_of, features, random_case, z_scores


def graph_of(grey, inside, corner, window, intensity_threshold, entropy_threshold):
    graph, stride = nx.Graph(), window // 2
    for y, x in product(
        *(range(start - stride, size, stride) for start, size in zip(corner, grey.shape, strict=True))
    ):
        box = np.s_[y : y + window, x : x + window]
        if 2 * inside[box].sum() >= window**2:
            graph.add_node(
                (y, x), mean=grey[box].mean(), entropy=entropy(np.bincount(grey[box].ravel() // 4), base=2)
            )
    for (one, first), (other, second) in combinations(graph.nodes.items(), 2):
        near = max(abs(one[0] - other[0]), abs(one[1] - other[1])) == stride
        if (
            near
            and abs(first["mean"] - second["mean"]) <= intensity_threshold
            and abs(first["entropy"] - second["entropy"]) <= entropy_threshold
        ):
            graph.add_edge(one, other)
    return graph


def described(graph):
    lengths = [steps for _, to in nx.shortest_path_length(graph) for steps in to.values() if steps]
    return [
        2 * graph.number_of_edges() / len(graph),
        np.mean(lengths) if lengths else np.nan,
        np.mean([mean for _, mean in graph.nodes("mean")]),
        np.mean(list(nx.betweenness_centrality(graph).values())),
        entropy([len(part) for part in nx.connected_components(graph)], base=2),
    ]


@pytest.mark.parametrize(("seed", "window"), [(0, 4), (1, 2), (2, 6)])
def test_equals_the_slow_statement(seed, window):
    case = random_case(seed, (7, 40, 37), ["flair"])
    settings = {"window": window, "intensity_threshold": 12.01, "entropy_threshold": 0.301}
    grey, inside = (
        np.rint(96 + 32 * z_scores(case.sequences["flair"])).clip(0, 255).astype(int),
        case.reference.data > 0,
    )
    corner = np.argwhere(inside).min(0)[1:]
    graphs = {z: graph for z in range(7) if (graph := graph_of(grey[z], inside[z], corner, **settings))}
    expected, sizes = (
        np.array([described(graph) for graph in graphs.values()]),
        list(map(len, graphs.values())),
    )

    found = extract(case, case.reference, FeatureRequest("network", changes=settings))
    assert [(row["z_mm"], row["nodes"]) for row in found.slices] == list(zip(graphs, sizes, strict=True))
    assert np.array([[row[name] for name in NETWORK] for row in found.slices]) == pytest.approx(expected)
    assert found.values == pytest.approx(np.average(expected, 0, sizes))


def test_two_squares_worked_by_hand():
    """Each 2 x 2 square is a window of its own and half of four more, which make a cross of five nodes."""
    inside = np.zeros((2, 8, 12), bool)
    inside[:, 2:4, 2:4] = inside[:, 2:4, 8:10] = True
    scan = np.full(inside.shape, 1.0)
    scan[:, :, 6:] = 3  # z-scores of -1 and 1: greys of 64 and 128
    found = features(case_of(inside, t2=scan), "network", window=2)
    # A cross has 8 links. Of its 10 pairs, the 2 opposite ones are two steps apart; 36 pairs avoid a node.
    assert list(found.values()) == pytest.approx([16 / 5, 1.2, 96, 2 * 2 / 36 / 10, 1])
