import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine.graphs.placement import place_nodes
from engine.graphs.quality import tally
from engine.graphs.region_graph import build_graph


@given(st.integers(0, 10**6), st.integers(1, 200))
def test_against_numpy_and_scipy(seed, count):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(6 * 7 * 8) % (count + 1) - 1).reshape(6, 7, 8).astype(np.int32)
    channels = rng.standard_normal((4, *labels.shape), np.float32)
    graph = build_graph(labels, channels)
    for node in range(0, count, 7):
        inside = labels == node
        quantiles = np.percentile(channels[:, inside], [10, 30, 50, 70, 90], axis=1)
        assert np.allclose(graph.features[node], quantiles.T.ravel(), atol=1e-4)
        assert np.allclose(graph.centroids[node], ndimage.center_of_mass(inside))
        touching = set(labels[ndimage.binary_dilation(inside)]) - {node, -1}
        assert graph.edges[1][graph.edges[0] == node].tolist() == sorted(touching)


def test_tallies_and_parents():
    labels = np.int32([0, 0, 0, -1, 1, 1]).reshape(1, 1, -1)
    graph = build_graph(labels, np.zeros((1, *labels.shape), np.float32))
    classes = np.uint8([2, 0, 2, 1, 1, 1]).reshape(labels.shape)
    assert tally(graph.labels, classes).tolist() == [[1, 0, 2, 0], [0, 2, 0, 0]]
    assert graph.parents(classes).tolist() == [2, 1]


def test_a_nodes_opposite_is_its_mirror_image_wherever_the_head_lies():
    half = np.random.default_rng(0).uniform([-50, -70, 5], [50, 70, 60], (50, 3))
    places, opposites = place_nodes(np.vstack([half, half * [1, 1, -1]]) + 30, np.ones(100))
    assert opposites[:50, 0].tolist() == list(range(50, 100))
    assert np.allclose(places[:50], places[50:], atol=1e-5)
