"""The brain's own midline: the plane about which it is most nearly its own mirror image."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.imaging.case import Case
from engine.imaging.grid import regrid
from engine.imaging.preprocessing.preparation import foreground

_VOXEL_MM = 2.0
_MOST_TURN = np.radians(40)
_PREFERRED = ("t1", "t1ce", "t2", "flair")
_SAMPLES = 6000
_LEVER_MM = 60


@dataclass(frozen=True)
class Plane:
    normal: tuple[float, ...]
    """Of unit length, towards the patient's right."""
    point_mm: tuple[float, ...]

    def right_of(self, places_mm: np.ndarray) -> np.ndarray:
        """In millimetres; negative on the left."""
        return np.asarray((places_mm - self.point_mm) @ self.normal)


def find_midline(case: Case) -> Plane:
    """It depends on the scans alone, so that every mask of a case is judged against the same plane."""
    brain, crop = foreground(case)
    grid = crop.respaced(_VOXEL_MM)
    scan = case.sequences[next(role for role in _PREFERRED if role in case.sequences)]
    inside = regrid(brain.view(np.uint8), crop, grid, smooth=True).astype(np.float32)
    levels = regrid(regrid(scan.data, scan.grid, crop), crop, grid, smooth=True) - np.float32(scan.background)
    # The outline counts as well as the tissue, and a bright tumour no more than white matter.
    image = inside + (levels / (np.percentile(np.abs(levels[inside > 0.5]), 75) or 1)).clip(0, 1)
    image = ndimage.gaussian_filter(np.pad(image, 2), 1)
    to_mm, offset = grid.affine[:3, :3], grid.affine[:3] @ [-2, -2, -2, 1]
    indices = np.argwhere(image > 0.3)
    centre = to_mm @ indices.mean(axis=0) + offset
    indices = indices[np.random.default_rng(0).permutation(len(indices))[:_SAMPLES]]
    places, values, from_mm = indices @ to_mm.T + offset, image[tuple(indices.T)], np.linalg.inv(to_mm)

    def plane(turn: float, tilt: float, shift_mm: float) -> Plane:
        normal = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
        return Plane(tuple(normal.tolist()), tuple((centre + shift_mm * normal).tolist()))

    def unlikeness(guess: np.ndarray, count: int = _SAMPLES) -> float:
        mirror = plane(*guess)
        mirrored = places[:count] - 2 * np.outer(mirror.right_of(places[:count]), mirror.normal)
        others = ndimage.map_coordinates(image, from_mm @ (mirrored - offset).T, order=1)
        # Where every plane does equally well, as in a ball, the scanner's is taken.
        return float(
            np.abs(others - values[:count]).mean() * (1 + 0.1 * guess[:2] @ guess[:2])
            + 0.01 * guess[:2] @ guess[:2]
        )

    angles = np.linspace(-_MOST_TURN, _MOST_TURN, 11)
    best = min(
        (np.array([turn, tilt, 0]) for turn in angles for tilt in angles),
        key=lambda one: unlikeness(one, 1500),
    )
    moves, least = np.vstack([np.eye(3), -np.eye(3)]) / [_LEVER_MM, _LEVER_MM, 1], unlikeness(best)
    for step_mm in (4, 2, 1, 0.5, 0.25):
        while (nearby := min((unlikeness(best + step_mm * move), at) for at, move in enumerate(moves)))[
            0
        ] < least:
            least, best = nearby[0], best + step_mm * moves[nearby[1]]
    return plane(*best)
