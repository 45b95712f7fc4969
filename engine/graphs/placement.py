"""Where in the brain a supervoxel lies, and what lies opposite. Axes are superior, anterior, right."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

PLACE_COUNT = 4
_OPPOSITES = 3


def place_nodes(
    centroids_mm: np.ndarray, sizes: np.ndarray, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's place, and the nodes nearest to its mirror image in the other hemisphere.

    A place is height, frontness, distance from the midline and distance from the centre, in the
    brain's own standard deviations. `rng` tilts and shifts the midline, as a head lies in a scanner.
    """
    centred = centroids_mm - np.average(centroids_mm, axis=0, weights=sizes)
    if rng:
        centred = Rotation.from_rotvec(rng.normal(0, 2, 3), degrees=True).apply(centred)
        centred += rng.normal(0, [3, 3, 1])
    _, opposites = KDTree(centred).query(centred * [1, 1, -1], k=_OPPOSITES)
    scaled = centred / np.maximum(centred.std(axis=0), 1)
    places = np.column_stack([scaled[:, :2], np.abs(scaled[:, 2]), np.linalg.norm(scaled, axis=1)])
    return places.astype(np.float32), np.minimum(opposites, len(centred) - 1)
