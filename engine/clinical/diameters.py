"""RANO's two diameters: the longest in any axial slice, and the longest at right angles to it there.

Every array here is a stack of true axial slices, and every outline is in millimetres within its slice.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from skimage.measure import find_contours
from skimage.morphology import convex_hull_image

from engine.clinical.lines import Line
from engine.imaging.grid import Grid

_STEP_MM = 0.25
_SAME_LENGTH_MM = 1e-6
_EIGHT_NEIGHBOURS = np.ones((3, 3))
_MOST_ENDS = 60
_SAMPLES_ALONG = 40


@dataclass(frozen=True)
class Diameters:
    longest_mm: float
    perpendicular_mm: float
    longest_line: Line
    perpendicular_line: Line

    @property
    def product_mm2(self) -> float:
        return self.longest_mm * self.perpendicular_mm


@dataclass(frozen=True, eq=False)
class _Section:
    """One connected piece of a lesion in one slice, and the longest line across it."""

    index: int
    piece: np.ndarray
    ends: np.ndarray

    @property
    def length_mm(self) -> float:
        return float(np.linalg.norm(self.ends[1] - self.ends[0]))


def diameters_across(enhancing: np.ndarray, necrosis: np.ndarray, grid: Grid) -> Diameters | None:
    """From outer edge to outer edge. Necrosis joins the parts of a broken rim; nothing else does.

    `enhancing` is each voxel's share, from 0 to 1. None if the lesion is too thin to have an outline.
    """
    pixel_mm = grid.spacing_mm[1:]
    best = None
    for index, piece in _pieces((enhancing > 0.5) | necrosis):
        if best and _diagonal_mm(piece, pixel_mm) <= best.length_mm:
            continue
        outlines = _outlines(_within(enhancing[index], piece), pixel_mm)
        if not outlines:
            continue
        section = _Section(index, piece, _furthest_apart(np.vstack(outlines)))
        if best is None or section.length_mm > best.length_mm + _SAME_LENGTH_MM:
            best = section
    if best is None:
        return None

    rim = _within(enhancing[best.index], best.piece)
    enclosed = necrosis[best.index] & best.piece & convex_hull_image(rim > 0.5)
    outlines = _outlines(np.maximum(rim, enclosed), pixel_mm)
    return _in_patient(best, _widest_between_edges(outlines, best.ends), grid)


def diameters_within(solid: np.ndarray, grid: Grid) -> Diameters | None:
    """As `diameters_across`, but neither line leaves `solid`, so neither crosses a cavity beside it."""
    pixel_mm = grid.spacing_mm[1:]
    best = None
    for index, piece in _pieces(solid):
        if best and _diagonal_mm(piece, pixel_mm) <= best.length_mm:
            continue
        section = _Section(index, piece, _longest_inside(piece, pixel_mm))
        if best is None or section.length_mm > best.length_mm + _SAME_LENGTH_MM:
            best = section
    if best is None or not best.length_mm:
        return None
    return _in_patient(best, _widest_inside(best, pixel_mm), grid)


def _pieces(inside: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each slice's index with each of its pieces. The fullest slice is first, and so wins a tie."""
    areas = inside.sum(axis=(1, 2))
    for index in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]:
        numbers, count = ndimage.label(inside[index], _EIGHT_NEIGHBOURS)
        for number in range(1, count + 1):
            yield int(index), numbers == number


def _diagonal_mm(piece: np.ndarray, pixel_mm: np.ndarray) -> float:
    """Of the box around a piece, which no line across the piece can exceed."""
    rows = np.flatnonzero(piece.any(axis=1))
    columns = np.flatnonzero(piece.any(axis=0))
    return float(np.linalg.norm(np.add([np.ptp(rows), np.ptp(columns)], 2) * pixel_mm))


def _within(shares: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Without the other pieces. Shares under a half stay, since they say where the edge runs."""
    return np.where(piece | (shares <= 0.5), shares, 0)


def _outlines(shares: np.ndarray, pixel_mm: np.ndarray) -> list[np.ndarray]:
    """Closed, and smoothed, since the steps between voxels would add half of one to each diameter."""
    outlines = []
    for contour in find_contours(np.pad(shares, 1), 0.5, fully_connected="high"):
        if len(contour) >= 5:
            smooth = ndimage.convolve1d(contour[:-1] - 1, [0.25, 0.5, 0.25], axis=0, mode="wrap")
            outlines.append(np.vstack([smooth, smooth[:1]]) * pixel_mm)
    return outlines


def _furthest_apart(points: np.ndarray) -> np.ndarray:
    corners = points[ConvexHull(points, qhull_options="QJ").vertices]
    lengths = squareform(pdist(corners))
    return np.asarray(corners[list(np.unravel_index(lengths.argmax(), lengths.shape))])


def _axes(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The direction of a line, the direction across it, and close distances along it."""
    length = np.linalg.norm(ends[1] - ends[0])
    along = (ends[1] - ends[0]) / length
    stops = np.linspace(0, length, int(length / _STEP_MM) + 3)[1:-1]
    return along, np.array([-along[1], along[0]]), stops


def _widest_between_edges(outlines: list[np.ndarray], ends: np.ndarray) -> np.ndarray:
    """The ends of the longest line at right angles to `ends`, from the first edge it meets to the last."""
    along, across, stops = _axes(ends)
    starts = np.vstack([outline[:-1] for outline in outlines]) - ends[0]
    steps = np.vstack([np.diff(outline, axis=0) for outline in outlines])
    to_stop = stops[:, None] - starts @ along
    crossed = (to_stop > 0) != (to_stop > steps @ along)
    heights = starts @ across + to_stop * (steps @ across) / np.where(crossed, steps @ along, 1)
    lows = np.where(crossed, heights, np.inf).min(axis=1)
    highs = np.where(crossed, heights, -np.inf).max(axis=1)
    widest = int((highs - lows).argmax())
    return np.asarray(ends[0] + stops[widest] * along + np.outer([lows[widest], highs[widest]], across))


def _shares_at(piece: np.ndarray, points_mm: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    indices = np.moveaxis(points_mm / pixel_mm, -1, 0)
    return np.asarray(ndimage.map_coordinates(piece.astype(float), indices, order=1, mode="grid-constant"))


def _longest_inside(piece: np.ndarray, pixel_mm: np.ndarray) -> np.ndarray:
    edge = np.vstack(_outlines(piece.astype(float), pixel_mm))
    edge = edge[:: 1 + len(edge) // _MOST_ENDS]
    firsts, seconds = np.triu_indices(len(edge), 1)
    points = np.linspace(edge[firsts], edge[seconds], _SAMPLES_ALONG)
    stays_inside = (_shares_at(piece, points, pixel_mm) > 0.2).all(axis=0)
    longest = np.where(stays_inside, pdist(edge), 0).argmax()
    return np.asarray(edge[[firsts[longest], seconds[longest]]])


def _widest_inside(section: _Section, pixel_mm: np.ndarray) -> np.ndarray:
    """From each point of the longest line, outwards on both sides until the piece ends."""
    along, across, stops = _axes(section.ends)
    centres = section.ends[0] + np.outer(stops, along)
    reaches = []
    for direction in (-across, across):
        points = centres[:, None] + np.outer(stops, direction)
        inside = _shares_at(section.piece, points, pixel_mm) > 0.5
        reaches.append(np.logical_and.accumulate(inside, axis=1).sum(axis=1) * stops[0])
    widest = int((reaches[0] + reaches[1]).argmax())
    return np.asarray(centres[widest] + np.outer([-reaches[0][widest], reaches[1][widest]], across))


def _in_patient(section: _Section, perpendicular: np.ndarray, grid: Grid) -> Diameters:
    def line(ends_mm: np.ndarray) -> Line:
        first, second = (grid.affine[:3] @ [section.index, *end, 1] for end in ends_mm / grid.spacing_mm[1:])
        return tuple(first.round(2).tolist()), tuple(second.round(2).tolist())

    return Diameters(
        longest_mm=section.length_mm,
        perpendicular_mm=float(np.linalg.norm(perpendicular[1] - perpendicular[0])),
        longest_line=line(section.ends),
        perpendicular_line=line(perpendicular),
    )
