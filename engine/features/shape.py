"""The size and form of a region, from its marching-cubes surface and its principal axes."""

import numpy as np
from numba import njit

from engine.evaluation.surface import cube_areas, cube_triangles, neighbourhood_codes

_OUTSIDE_BIT = 6  # settles ambiguous cubes as PyRadiomics does


def measures(inside: np.ndarray, spacing_mm: np.ndarray) -> list[float]:
    """The measures of `SHAPE`, in order."""
    codes = neighbourhood_codes(inside)
    cubes = np.flatnonzero((codes != 0) & (codes != 255))
    kinds = codes.ravel()[cubes]
    corners = np.unravel_index(cubes, codes.shape)
    counts = np.bincount(kinds, minlength=256)
    triangles = cube_triangles(_OUTSIDE_BIT)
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
    """The covariance of the voxels' positions, from the region's three shadows."""
    covariance = np.empty((3, 3))
    count = np.count_nonzero(inside)
    for i, j in ((0, 1), (0, 2), (1, 2)):
        shadow = inside.sum(3 - i - j, dtype=np.uint16) / count
        rows = shadow.sum(1)
        columns = shadow.sum(0)
        down, along = (np.arange(len(shares)) - shares @ np.arange(len(shares)) for shares in (rows, columns))
        covariance[i, i] = rows @ down**2
        covariance[j, j] = columns @ along**2
        covariance[i, j] = covariance[j, i] = down @ shadow @ along
    return np.asarray(covariance * np.outer(spacing_mm, spacing_mm))


def _diameters(inside: np.ndarray, spacing_mm: np.ndarray) -> list[float]:
    """The longest distances between the surface's vertices: in space, then within a plane across each axis.

    Vertices lie halfway between a voxel and its neighbour outside. One that lies between two others of a
    line cannot end a diameter, which leaves few.
    """
    padded = np.pad(inside, 1)
    found = []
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
        points_mm = np.ascontiguousarray(vertices[:, chosen] * spacing_mm[:, None] / 2)
        return float(_longest_within(points_mm, planes[chosen]))

    in_planes = [longest([other for other in range(3) if other != axis], vertices[axis]) for axis in range(3)]
    return [longest([0, 1, 2], np.zeros_like(vertices[0])), *in_planes]


def _ends_a_line(vertices: np.ndarray, axis: int, size: int) -> np.ndarray:
    lines = vertices[axis - 1] * size + vertices[axis - 2]
    along = vertices[axis].astype(np.int16)
    lowest = np.full(size**2, size, np.int16)
    highest = np.zeros(size**2, np.int16)
    np.minimum.at(lowest, lines, along)
    np.maximum.at(highest, lines, along)
    return np.asarray((along == lowest[lines]) | (along == highest[lines]))


@njit(cache=True, nogil=True, fastmath=True)
def _longest_within(points: np.ndarray, planes: np.ndarray) -> float:
    """`points` are (3, count), sorted by their planes."""
    longest = 0.0
    start = 0
    z, y, x = points[0], points[1], points[2]
    for i in range(len(planes)):
        if planes[i] != planes[start]:
            start = i
        for j in range(np.uint32(start), np.uint32(i)):
            longest = max(longest, (z[i] - z[j]) ** 2 + (y[i] - y[j]) ** 2 + (x[i] - x[j]) ** 2)
    return float(np.sqrt(longest))
