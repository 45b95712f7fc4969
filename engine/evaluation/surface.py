"""Distances as the BraTS 2023 evaluator defines them: between surface elements, weighted by their area."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from skimage.measure import marching_cubes

from engine.evaluation.distances import nearest_mm
from engine.evaluation.metrics import MISS_MM, SURFACE_TOLERANCE_MM
from engine.imaging.grid import bounding_box

_ROUNDING = 1 + 1e-4  # a header's 1 mm may be 1.00001


@dataclass(frozen=True)
class SurfaceScores:
    hd95_mm: float
    hausdorff_mm: float
    average_hausdorff_mm: float
    surface_dice: float


def score_surfaces(reference: np.ndarray, prediction: np.ndarray, spacing_mm: np.ndarray) -> SurfaceScores:
    box = bounding_box(reference | prediction)
    if box is None:
        return SurfaceScores(0, 0, 0, 1)
    if not (reference[box].any() and prediction[box].any()):
        return SurfaceScores(MISS_MM, MISS_MM, MISS_MM, 0)
    codes = [_neighbourhood_codes(mask[box]) for mask in (reference, prediction)]
    surfaces = [(code != 0) & (code != 255) for code in codes]
    # Stretching a triangle scales each component of its normal by the other two spacings.
    area_of_code = np.linalg.norm(_normals() * spacing_mm.prod() / spacing_mm, axis=2).sum(axis=1)

    percentiles, farthest, means, close, whole = [], [], [], 0.0, 0.0
    for ours, theirs in ((0, 1), (1, 0)):
        elements = np.flatnonzero(surfaces[ours])
        distances = nearest_mm(elements, surfaces[theirs], spacing_mm)
        areas, order = area_of_code[codes[ours].ravel()[elements]], np.argsort(distances)
        covered = np.cumsum(areas[order])
        percentiles.append(distances[order[np.searchsorted(covered, 0.95 * covered[-1])]])
        farthest.append(distances[order[-1]])
        means.append((distances * areas).sum() / covered[-1])
        close, whole = close + areas[distances <= SURFACE_TOLERANCE_MM * _ROUNDING].sum(), whole + covered[-1]
    return SurfaceScores(
        *map(float, (max(percentiles), max(farthest), sum(means) / 2, min(close / whole, 1)))
    )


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
