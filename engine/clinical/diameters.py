"""RANO's two diameters: the longest in any axial slice, and the longest at right angles to it there."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from skimage.measure import find_contours

from engine.imaging.grid import Grid, regrid

MEASURABLE_MM = 10.0
_FINEST_MM, _CHORD_STEP_MM = 1.0, 0.25

Line = tuple[tuple[float, ...], tuple[float, ...]]
"""Its two ends, in the patient's millimetres."""


@dataclass(frozen=True)
class Diameters:
    longest_mm: float
    perpendicular_mm: float
    longest_line: Line
    perpendicular_line: Line

    @property
    def product_mm2(self) -> float:
        return self.longest_mm * self.perpendicular_mm


def diameters_of(lesion: np.ndarray, grid: Grid) -> Diameters | None:
    """Between the outer edges, so across any necrosis within. None if it is too thin to have an outline."""
    upright = grid.upright(min(float(grid.spacing_mm.min()), _FINEST_MM))
    slices = regrid(lesion.view(np.uint8), grid, upright, smooth=True).astype(np.float32)
    best: tuple[float, np.ndarray, np.ndarray] | None = None
    for at in np.argsort(-(slices > 0.5).sum(axis=(1, 2)), kind="stable"):  # of equals, the fullest wins
        for outline in find_contours(np.pad(slices[at], 1), 0.5, fully_connected="high"):
            places = (
                np.column_stack([np.full(len(outline), at), outline - 1, np.ones(len(outline))])
                @ upright.affine[:3].T
            )
            if len(places) < 5 or (best and np.linalg.norm(np.ptp(places, axis=0)) <= best[0]):
                continue
            places = _smoothed(places)
            corners = places[ConvexHull(places[:, :2], qhull_options="QJ").vertices]
            lengths = np.linalg.norm(corners[:, None] - corners, axis=2)
            if best is None or lengths.max() > best[0] + 1e-6:
                best = (
                    float(lengths.max()),
                    corners[list(np.unravel_index(lengths.argmax(), lengths.shape))],
                    places,
                )
    if best is None:
        return None
    length, ends, outline = best
    across = _longest_chord(outline, ends, upright.affine[:3, 0] / upright.spacing_mm[0])
    return Diameters(length, float(np.linalg.norm(across[1] - across[0])), _line(ends), _line(across))


def _smoothed(outline: np.ndarray) -> np.ndarray:
    """The steps between voxels would add about half of one to each diameter."""
    rounded = ndimage.convolve1d(outline[:-1], [0.25, 0.5, 0.25], axis=0, mode="wrap")
    return np.vstack([rounded, rounded[:1]])


def _longest_chord(outline: np.ndarray, ends: np.ndarray, normal: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(ends[1] - ends[0])
    along = (ends[1] - ends[0]) / length
    across = np.cross(normal, along)
    x, y = (outline - ends[0]) @ along, (outline - ends[0]) @ across
    stops = np.linspace(0, length, int(length / _CHORD_STEP_MM) + 3)[1:-1, None]
    crossed = (x[:-1] < stops) != (x[1:] < stops)
    heights = y[:-1] + (stops - x[:-1]) * np.diff(y) / np.where(crossed, np.diff(x), 1)
    low, high = (
        np.where(crossed, heights, np.inf).min(axis=1),
        np.where(crossed, heights, -np.inf).max(axis=1),
    )
    at = int((high - low).argmax())
    return np.asarray(ends[0] + stops[at] * along + np.outer([low[at], high[at]], across))


def _line(ends: np.ndarray) -> Line:
    first, second = ends.round(2).tolist()
    return tuple(first), tuple(second)
