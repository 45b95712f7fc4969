import numpy as np
from skimage.graph import RAG

from engine.graphs.superpixels import superpixels, touching


def test_superpixels_keep_to_their_side_of_an_edge_and_their_slice():
    slices = np.zeros((2, 4, 24, 24), np.float32)
    slices[..., 10:] = 1
    labels = superpixels(slices, 4)
    assert not set(labels[..., :10].ravel()) & set(labels[..., 10:].ravel())
    assert labels[0].max() < labels[1].min()


def test_edges_are_those_of_scikit_images_adjacency_graph():
    labels = superpixels(np.random.default_rng(0).random((2, 4, 20, 24), np.float32), 4)
    expected = {
        pair for one in labels for edge in RAG(one, connectivity=1).edges for pair in (edge, edge[::-1])
    }
    assert list(map(tuple, touching(labels).T)) == sorted(expected)
