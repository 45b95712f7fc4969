import networkx as nx
import numpy as np
import pytest

from engine.graphs import analysis


def graph_of(count, radius):
    """Edges, weights, and the same graph in NetworkX."""
    points = np.random.default_rng(0).random((count, 3))
    edges = np.array(np.nonzero(np.triu(np.linalg.norm(points[:, None] - points, axis=2) < radius, 1)))
    weights, graph = analysis.gaussian_weights(edges, points, radius), nx.empty_graph(count)
    graph.add_weighted_edges_from(zip(*edges.tolist(), weights, strict=True))
    return edges, weights, graph


def listed(by_node):
    return pytest.approx([by_node[node] for node in range(len(by_node))], abs=1e-6)


@pytest.mark.parametrize("radius", [0.17, 0.35])
def test_paths_are_networkxs_in_several_components_too(radius):
    edges, _, graph = graph_of(120, radius)
    found, sources, components = analysis.path_centralities(edges, 120)
    assert (sources, components) == (120, nx.number_connected_components(graph))
    assert found["closeness"] == listed(nx.closeness_centrality(graph))
    assert found["betweenness"] == listed(nx.betweenness_centrality(graph))


@pytest.mark.parametrize("weight", [None, "weight"])
def test_local_measures_are_networkxs(weight):
    edges, weights, graph = graph_of(120, 0.35)
    found = analysis.local_measures(analysis.adjacency(edges, weights if weight else weights**0, 120))
    assert found["degree"] * 119 == listed(dict(graph.degree(weight=weight)))
    assert found["clustering"] == listed(nx.clustering(graph, weight=weight))
    assert found["eigenvector"] == listed(nx.eigenvector_centrality_numpy(graph, weight=weight))


def test_what_a_large_graph_estimates_is_near_the_truth(monkeypatch):
    edges, weights, graph = graph_of(1000, 0.16)
    exact = analysis.path_centralities(edges, 1000)[0]
    monkeypatch.setattr(analysis, "MOST_PATH_WORK", 800 * edges.shape[1])
    monkeypatch.setattr(analysis, "MOST_FOR_EXACT_SPECTRUM", 10)
    estimated, sources, _ = analysis.path_centralities(edges, 1000)
    assert sources == 400
    for name, values in exact.items():
        assert np.corrcoef(values, estimated[name])[0, 1] > 0.95
        assert estimated[name].mean() == pytest.approx(values.mean(), rel=0.03)

    counts, walls = analysis.laplacian_histogram(analysis.adjacency(edges, weights, 1000))
    assert counts.sum() == pytest.approx(1000, abs=1)
    assert np.abs(counts - np.histogram(nx.laplacian_spectrum(graph).clip(0), walls)[0]).max() < 6


def test_the_spectrum_and_spy_plot_of_a_path_of_four():
    matrix = analysis.adjacency(np.array([[0, 1, 2], [1, 2, 3]]), np.ones(3), 4)
    counts, walls = analysis.laplacian_histogram(matrix)
    assert walls[:-1][counts > 0] == pytest.approx([0, 2 - 2**0.5, 2, 2 + 2**0.5], abs=walls[1])
    assert analysis.spy_counts(matrix).tolist() == [[1, 1, 0, 0], [1, 1, 1, 0], [0, 1, 1, 1], [0, 0, 1, 1]]
