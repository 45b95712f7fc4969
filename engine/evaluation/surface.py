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
    codes = [neighbourhood_codes(mask[box]) for mask in (reference, prediction)]
    surfaces = [(code != 0) & (code != 255) for code in codes]
    area_of_code = cube_areas(cube_triangles(), spacing_mm)

    percentiles_mm = []
    farthest_mm = []
    means_mm = []
    close_area = 0.0
    whole_area = 0.0
    for source, target in ((0, 1), (1, 0)):
        elements = np.flatnonzero(surfaces[source])
        distances = nearest_mm(elements, surfaces[target], spacing_mm)
        areas = area_of_code[codes[source].ravel()[elements]]
        order = np.argsort(distances)
        covered = np.cumsum(areas[order])
        percentiles_mm.append(distances[order[np.searchsorted(covered, 0.95 * covered[-1])]])
        farthest_mm.append(distances[order[-1]])
        means_mm.append((distances * areas).sum() / covered[-1])
        close_area += areas[distances <= SURFACE_TOLERANCE_MM * _ROUNDING].sum()
        whole_area += covered[-1]
    return SurfaceScores(
        hd95_mm=float(max(percentiles_mm)),
        hausdorff_mm=float(max(farthest_mm)),
        average_hausdorff_mm=float(sum(means_mm) / 2),
        surface_dice=float(min(close_area / whole_area, 1)),
    )


def neighbourhood_codes(mask: np.ndarray) -> np.ndarray:
    """One bit for each voxel of each 2 x 2 x 2 neighbourhood, the last axis running fastest."""
    codes: np.ndarray = np.pad(np.ascontiguousarray(mask), 1).view(np.uint8)
    codes = codes[:, :, :-1] | codes[:, :, 1:] << 1
    codes = codes[:, :-1] | codes[:, 1:] << 2
    return np.asarray(codes[:-1] | codes[1:] << 4)


def cube_areas(triangles: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The surface's area within a neighbourhood of each code."""
    first, second, third = np.moveaxis(triangles * spacing_mm, 2, 0)
    return np.asarray(np.linalg.norm(np.cross(second - first, third - first), axis=2).sum(axis=1) / 2)


@cache
def cube_triangles(outside_bit: int | None = None) -> np.ndarray:
    """(256, 5, 3, 3): for each code, the corners of its triangles, all wound the same way round the mask.

    A neighbourhood and its complement have one surface: that around the fewer voxels, or else that around
    those which differ from the voxel of `outside_bit`.
    """
    triangles = np.zeros((256, 5, 3, 3))
    for code in range(1, 255):
        cube = np.array([code >> bit & 1 for bit in range(8)]).reshape(2, 2, 2)
        inverted = cube.sum() > 4 if outside_bit is None else cube.flat[outside_bit]
        vertices, faces, *_ = marching_cubes(1 - cube if inverted else cube, 0.5, method="lorensen")
        triangles[code, : len(faces)] = vertices[faces[:, ::-1] if inverted else faces]
    return triangles
