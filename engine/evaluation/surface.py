"""HD95 as the BraTS 2023 evaluator defines it: between surface elements, weighted by their area."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from engine.imaging.grid import bounding_box

MISS_MM = 374.0
"""The distance when one mask is empty: the diagonal of a BraTS volume."""


def hd95_mm(reference: np.ndarray, prediction: np.ndarray, spacing_mm: np.ndarray) -> float:
    box = bounding_box(reference | prediction)
    if box is None:
        return 0.0
    if not (reference[box].any() and prediction[box].any()):
        return MISS_MM
    codes = [_neighbourhood_codes(mask[box]) for mask in (reference, prediction)]
    surfaces = [(code != 0) & (code != 255) for code in codes]
    elements = [np.flatnonzero(surface) for surface in surfaces]
    points = [np.column_stack(np.unravel_index(at, codes[0].shape)) * spacing_mm for at in elements]
    # Stretching a triangle scales each component of its normal by the other two spacings.
    areas = np.linalg.norm(_normals() * spacing_mm.prod() / spacing_mm, axis=2).sum(axis=1)

    percentiles = []
    for ours, theirs in ((0, 1), (1, 0)):
        apart = ~surfaces[theirs].ravel()[elements[ours]]
        distances = np.zeros(len(apart))
        tree = KDTree(points[theirs], balanced_tree=False, compact_nodes=False)
        distances[apart] = tree.query(points[ours][apart], workers=-1)[0]
        order = np.argsort(distances)
        covered = np.cumsum(areas[codes[ours].ravel()[elements[ours]]][order])
        percentiles.append(distances[order[np.searchsorted(covered, 0.95 * covered[-1])]])
    return float(max(percentiles))


def _neighbourhood_codes(mask: np.ndarray) -> np.ndarray:
    """One bit for each voxel of each 2 x 2 x 2 neighbourhood, the last axis running fastest."""
    codes: np.ndarray = np.pad(np.ascontiguousarray(mask), 1).view(np.uint8)
    codes = codes[:, :, :-1] | codes[:, :, 1:] << 1
    codes = codes[:, :-1] | codes[:, 1:] << 2
    return np.asarray(codes[:-1] | codes[1:] << 4)


@cache
def _normals() -> np.ndarray:
    """(256, 4, 3): for each code, its triangles' normals, each as long as the triangle's area."""
    normals = np.zeros((256, 4, 3))
    for code in range(1, 255):
        cube = np.array([code >> bit & 1 for bit in range(8)]).reshape(2, 2, 2)
        # A neighbourhood and its complement have one surface: that around the fewer voxels.
        fewer = 1 - cube if cube.sum() > 4 else cube
        vertices, faces, *_ = marching_cubes(fewer, 0.5, method="lorensen")
        first, second, third = vertices[faces].transpose(1, 0, 2)
        normals[code, : len(faces)] = np.cross(second - first, third - first) / 2
    return normals
