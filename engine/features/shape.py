"""The size and form of a region, from its marching-cubes surface and its principal axes."""

import numpy as np
from numba import njit

from engine.evaluation.surface import cube_areas, cube_triangles, neighbourhood_codes

_OUTSIDE_BIT = 6  # settles ambiguous cubes as PyRadiomics does


def measures(inside: np.ndarray, spacing_mm: np.ndarray) -> list[float]:
    """In the order of `SHAPE`."""
    codes = neighbourhood_codes(inside)
    cubes = np.flatnonzero((codes != 0) & (codes != 255))
    kinds, corners = codes.ravel()[cubes], np.unravel_index(cubes, codes.shape)
    counts, triangles = np.bincount(kinds, minlength=256), cube_triangles(_OUTSIDE_BIT)
    area = counts @ cube_areas(triangles, spacing_mm)
    # Each triangle and the corner of the box span a signed tetrahedron.
    first, second, third = np.moveaxis(triangles, 2, 0)
    normals = np.cross(second - first, third - first)
    offsets = [np.bincount(kinds, at, 256) for at in corners]
    spans = counts @ (first * normals).sum((1, 2)) + (np.transpose(offsets) * normals.sum(1)).sum()
    volume = abs(spans) / 6 * spacing_mm.prod()

    least, minor, major = 4 * np.sqrt(np.linalg.eigvalsh(_covariance(inside, spacing_mm)).clip(0))
    return [
        *(volume, np.count_nonzero(inside) * spacing_mm.prod(), area, area / volume),
        (36 * np.pi * volume**2) ** (1 / 3) / area,
        *_diameters(inside, spacing_mm),
        *(major, minor, least, minor / major, least / major),
    ]


def _covariance(inside: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Of the voxels' positions, from the region's three shadows."""
    covariance, count = np.empty((3, 3)), np.count_nonzero(inside)
    for one, other in ((0, 1), (0, 2), (1, 2)):
        shadow = inside.sum(3 - one - other, dtype=np.uint16) / count
        rows, columns = shadow.sum(1), shadow.sum(0)
        down, along = (np.arange(len(shares)) - shares @ np.arange(len(shares)) for shares in (rows, columns))
        covariance[one, one], covariance[other, other] = rows @ down**2, columns @ along**2
        covariance[one, other] = covariance[other, one] = down @ shadow @ along
    return np.asarray(covariance * np.outer(spacing_mm, spacing_mm))


def _diameters(inside: np.ndarray, spacing_mm: np.ndarray) -> list[float]:
    """Between the surface's vertices: in space, then within a plane across each axis.

    Vertices lie halfway between a voxel and its neighbour outside. One that lies between two others of a
    line cannot end a diameter, which leaves few.
    """
    padded, found = np.pad(inside, 1), []
    for axis in range(3):
        changes = np.diff(padded, axis=axis)
        doubled = 2 * np.array(np.unravel_index(np.flatnonzero(changes), changes.shape))
        doubled[axis] += 1
        found.append(doubled)
    vertices = np.concatenate(found, axis=1)
    ends = [_ends_a_line(vertices, axis, 2 * max(padded.shape)) for axis in range(3)]

    def longest(lines: list[int], planes: np.ndarray) -> float:
        chosen = np.flatnonzero(np.all([ends[axis] for axis in lines], axis=0))
        chosen = chosen[np.argsort(planes[chosen], kind="stable")]
        return float(
            _longest_within(
                np.ascontiguousarray(vertices[:, chosen] * spacing_mm[:, None] / 2), planes[chosen]
            )
        )

    in_planes = [longest([other for other in range(3) if other != axis], vertices[axis]) for axis in range(3)]
    return [longest([0, 1, 2], np.zeros_like(vertices[0])), *in_planes]


def _ends_a_line(vertices: np.ndarray, axis: int, size: int) -> np.ndarray:
    lines, along = vertices[axis - 1] * size + vertices[axis - 2], vertices[axis].astype(np.int16)
    lowest, highest = np.full(size**2, size, np.int16), np.zeros(size**2, np.int16)
    np.minimum.at(lowest, lines, along)
    np.maximum.at(highest, lines, along)
    return np.asarray((along == lowest[lines]) | (along == highest[lines]))


@njit(cache=True, nogil=True, fastmath=True)
def _longest_within(points: np.ndarray, planes: np.ndarray) -> float:
    """`points` are (3, count), sorted by their planes."""
    longest, start = 0.0, 0
    z, y, x = points[0], points[1], points[2]
    for one in range(len(planes)):
        start = start if planes[start] == planes[one] else one
        for other in range(np.uint32(start), np.uint32(one)):
            longest = max(
                longest, (z[one] - z[other]) ** 2 + (y[one] - y[other]) ** 2 + (x[one] - x[other]) ** 2
            )
    return float(np.sqrt(longest))
