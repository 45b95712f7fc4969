"""The graph of supervoxels as table 2 and figure 6 of the spectral-spatial paper describe it.

Measures are normalised as NetworkX's are. Edges are (2, edges), each given once.
"""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import eigsh

MOST_FOR_EXACT_SPECTRUM = 1500
MOST_PATH_WORK = 2.5e8
"""Nodes times edges. Beyond it, shortest paths start from a sample of the nodes."""
_CLOSENESS_SOURCES = 1000
_BINS = 40
_MOMENTS = 400
_PROBES = 24
_SPY_CELLS = 200


def gaussian_weights(edges: np.ndarray, centroids: np.ndarray, sigma: float) -> np.ndarray:
    squared_distances = np.square(centroids[edges[0]] - centroids[edges[1]], dtype=float).sum(axis=1)
    return np.asarray(np.exp(-squared_distances / (2 * sigma**2)))


def adjacency(edges: np.ndarray, weights: np.ndarray, count: int) -> sparse.csr_array:
    upper = sparse.csr_array((weights, tuple(edges)), (count, count))
    return upper + upper.T


def path_centralities(edges: np.ndarray, count: int) -> tuple[dict[str, np.ndarray], int, int]:
    """Closeness and betweenness in steps; how many nodes paths started from; and the number of components."""
    matrix = adjacency(edges, np.ones(edges.shape[1]), count)
    component_count, components = connected_components(matrix, directed=False)
    affordable = int(MOST_PATH_WORK / max(edges.shape[1], 1))
    if affordable >= count:
        sources = np.arange(count)
        closeness_sources = count
    else:
        sources = np.random.default_rng(0).choice(count, affordable // 2, replace=False)
        closeness_sources = _CLOSENESS_SOURCES
    dependency, steps, arrivals = _shortest_paths(
        matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), sources, closeness_sources
    )
    reachable = np.bincount(components)[components] - 1
    centralities = {
        "closeness": arrivals / np.maximum(steps, 1) * reachable / max(count - 1, 1),
        "betweenness": dependency * count / len(sources) / max((count - 1) * (count - 2), 1),
    }
    return centralities, len(sources), int(component_count)


@njit(cache=True, nogil=True)
def _shortest_paths(
    starts: np.ndarray, neighbours: np.ndarray, sources: np.ndarray, closeness_sources: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Brandes' algorithm (2001), on a graph in CSR form.

    For each node: the sources' summed dependency on it; and, of the first `closeness_sources`,
    the sum of their distances to it and how many reach it.
    """
    count = len(starts) - 1
    total_dependency = np.zeros(count)
    steps = np.zeros(count)
    arrivals = np.zeros(count)
    queue = np.empty(count, np.uint32)
    # The edges that lie on shortest paths, in the order of their distance from the source.
    tails = np.empty(len(neighbours), np.uint32)
    heads = np.empty(len(neighbours), np.uint32)
    for number, source in enumerate(sources):
        distance = np.full(count, -1, np.int32)
        path_count = np.zeros(count)
        distance[source] = 0
        path_count[source] = 1
        queue[0] = source
        queued = 1
        visited = 0
        path_edges = 0
        while visited < queued:
            node = queue[visited]
            visited += 1
            further = distance[node] + 1
            for edge in range(starts[node], starts[node + 1]):
                neighbour = neighbours[edge]
                if distance[neighbour] < 0:
                    distance[neighbour] = further
                    queue[queued] = neighbour
                    queued += 1
                if distance[neighbour] == further:
                    path_count[neighbour] += path_count[node]
                    tails[path_edges] = node
                    heads[path_edges] = neighbour
                    path_edges += 1

        dependency = np.zeros(count)
        for edge in range(path_edges - 1, -1, -1):
            tail = tails[edge]
            head = heads[edge]
            dependency[tail] += path_count[tail] / path_count[head] * (1 + dependency[head])
        for node in queue[1:queued]:
            total_dependency[node] += dependency[node]
            if number < closeness_sources:
                steps[node] += distance[node]
                arrivals[node] += 1
    return total_dependency, steps, arrivals


def local_measures(matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    """Degree and eigenvector centrality, and Onnela's clustering coefficient, all with the edges' weights."""
    count = matrix.shape[0]
    degrees = np.diff(matrix.indptr)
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
    operator = laplacian(matrix).tocsr()
    count = matrix.shape[0]
    if count <= MOST_FOR_EXACT_SPECTRUM:
        values = np.linalg.eigvalsh(operator.toarray()).clip(0)
        return np.histogram(values, _BINS, (0, values.max() * 1.01 or 1))
    # All eigenvalues would take minutes. Their density has Chebyshev moments, which random vectors estimate.
    probes = np.random.default_rng(0).choice([-1.0, 1.0], (count, _PROBES))
    top = 1.01 * float(eigsh(operator, 1, which="LA", v0=probes[:, 0], tol=1e-4)[0][0])
    scaled = (2 / top * operator - sparse.eye_array(count)).tocsr()
    moments = []
    before = probes
    now = scaled @ probes
    for _ in range(1, _MOMENTS):
        moments.append(np.einsum("ij,ij", probes, now) / _PROBES)
        before, now = now, 2 * (scaled @ now) - before
    orders = np.arange(1, _MOMENTS)
    angles = np.arccos(np.linspace(-1, 1, _BINS + 1))
    damped = np.array(moments) * np.sinc(orders / _MOMENTS) ** 2  # against ringing
    above = (count * angles + 2 * np.sin(np.outer(angles, orders)) @ (damped / orders)) / np.pi
    return (-np.diff(above)).clip(0), np.linspace(0, top, _BINS + 1)


def spy_counts(matrix: sparse.csr_array) -> np.ndarray:
    """The Laplacian's non-zero entries, counted in square blocks."""
    count = matrix.shape[0]
    rows, columns = (matrix + sparse.eye_array(count)).nonzero()
    return np.histogram2d(rows, columns, min(count, _SPY_CELLS), [(0, count)] * 2)[0].astype(int)
