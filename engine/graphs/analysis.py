"""The graph of supervoxels as table 2 and figure 6 of the spectral-spatial paper describe it.

Measures are normalised as NetworkX's are. Edges are (2, edges), each given once.
"""

import igraph
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import eigsh

MOST_FOR_EXACT_SPECTRUM = 1500
MOST_PATH_WORK = 2.5e8
"""Nodes times edges. Beyond it, shortest paths start from a sample of the nodes."""
_CLOSENESS_SOURCES = 1000
_BINS = 40
_MOMENTS, _PROBES = 400, 24
_SPY_CELLS = 200


def gaussian_weights(edges: np.ndarray, centroids: np.ndarray, sigma: float) -> np.ndarray:
    return np.asarray(
        np.exp(
            -np.square(centroids[edges[0]] - centroids[edges[1]], dtype=float).sum(axis=1) / (2 * sigma**2)
        )
    )


def adjacency(edges: np.ndarray, weights: np.ndarray, count: int) -> sparse.csr_array:
    upper = sparse.csr_array((weights, tuple(edges)), (count, count))
    return upper + upper.T


def path_centralities(edges: np.ndarray, count: int) -> tuple[dict[str, np.ndarray], int, int]:
    """Closeness and betweenness in steps; how many nodes paths started from; and the number of components."""
    graph = igraph.Graph(count, edges.T.tolist())
    components = np.array(graph.connected_components().membership)
    reached = np.bincount(components)[components] - 1
    sampled = int(MOST_PATH_WORK / max(edges.shape[1], 1))
    if sampled >= count:
        sampled, nearness, passing = count, np.array(graph.closeness()), np.array(graph.betweenness())
    else:
        sampled //= 2
        sources = np.random.default_rng(0).choice(count, sampled, replace=False)
        passing, steps, samples = (
            np.array(graph.betweenness(sources=sources.tolist())) * count / sampled,
            0,
            0,
        )
        for some in np.array_split(sources[:_CLOSENESS_SOURCES], 10):
            distances = np.nan_to_num(np.array(graph.distances(some.tolist()), float), posinf=0)
            steps, samples = steps + distances.sum(axis=0), samples + np.count_nonzero(distances, axis=0)
        nearness = samples / np.maximum(steps, 1)
    centralities = {
        "closeness": np.nan_to_num(nearness) * reached / max(count - 1, 1),
        "betweenness": passing * 2 / max((count - 1) * (count - 2), 1),
    }
    return centralities, sampled, int(components.max()) + 1


def local_measures(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    """Degree and eigenvector centrality, and Onnela's clustering coefficient, all with the edges' weights."""
    count, degrees = matrix.shape[0], np.diff(matrix.indptr)
    if not matrix.nnz:
        return dict.fromkeys(("degree", "eigenvector", "clustering"), np.zeros(count))
    roots = (matrix / matrix.max()).power(1 / 3)
    triangles = ((roots @ roots) * roots).sum(axis=1)
    leading = eigsh(matrix, 1, which="LA", v0=np.ones(count))[1][:, 0]
    return {
        "degree": matrix.sum(axis=1) / (count - 1),
        "eigenvector": np.abs(leading),
        "clustering": triangles / np.maximum(degrees * (degrees - 1), 1),
    }


def laplacian_histogram(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """How many eigenvalues of D - A lie between each pair of the walls, and the walls."""
    operator, count = laplacian(matrix).tocsr(), matrix.shape[0]
    if count <= MOST_FOR_EXACT_SPECTRUM:
        values = np.linalg.eigvalsh(operator.toarray()).clip(0)
        return np.histogram(values, _BINS, (0, values.max() * 1.01 or 1))
    # All eigenvalues would take minutes. Their density has Chebyshev moments, which random vectors estimate.
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (count, _PROBES))
    top = 1.01 * float(eigsh(operator, 1, which="LA", v0=probes[:, 0], tol=1e-4)[0][0])
    scaled = (2 / top * operator - sparse.eye_array(count)).tocsr()
    moments, before, now = [], probes, scaled @ probes
    for _ in range(1, _MOMENTS):
        moments.append(np.einsum("ij,ij", probes, now) / _PROBES)
        before, now = now, 2 * (scaled @ now) - before
    orders, angles = np.arange(1, _MOMENTS), np.arccos(np.linspace(-1, 1, _BINS + 1))
    damped = np.array(moments) * np.sinc(orders / _MOMENTS) ** 2  # against ringing
    above = (count * angles + 2 * np.sin(np.outer(angles, orders)) @ (damped / orders)) / np.pi
    return (-np.diff(above)).clip(0), np.linspace(0, top, _BINS + 1)


def spy_counts(matrix: sparse.csr_array) -> np.ndarray:
    """The Laplacian's non-zero entries, counted in square blocks."""
    count = matrix.shape[0]
    rows, columns = (matrix + sparse.eye_array(count)).nonzero()
    return np.histogram2d(rows, columns, min(count, _SPY_CELLS), [(0, count)] * 2)[0].astype(int)
