"""The brain's own midline: the plane about which it is most nearly its own mirror image."""

from itertools import product

import numpy as np
from scipy import ndimage

from engine.clinical.lines import Plane
from engine.imaging.case import Case
from engine.imaging.grid import regrid
from engine.imaging.preprocessing.preparation import foreground

_VOXEL_MM = 2.0
_PADDING = 2
_MOST_TURN = np.radians(40)
_PREFERRED = ("t1", "t1ce", "t2", "flair")
_SAMPLES = 6000
_ROUGH_SAMPLES = 1500
_LEVER_MM = 60  # a turn is stepped by how far it moves a point at this distance


def find_midline(case: Case) -> Plane:
    """It depends on the scans alone, so that every mask of a case is judged against the same plane."""
    mirror = _Mirror(case)
    angles = np.linspace(-_MOST_TURN, _MOST_TURN, 11)
    poses = [np.array([turn, tilt, 0]) for turn, tilt in product(angles, angles)]
    best = min(poses, key=lambda pose: mirror.asymmetry(pose, _ROUGH_SAMPLES))
    least = mirror.asymmetry(best)
    moves = np.vstack([np.eye(3), -np.eye(3)]) / [_LEVER_MM, _LEVER_MM, 1]
    for step_mm in (4, 2, 1, 0.5, 0.25):
        while True:
            neighbours = best + step_mm * moves
            asymmetries = [mirror.asymmetry(pose) for pose in neighbours]
            if min(asymmetries) >= least:
                break
            least = min(asymmetries)
            best = neighbours[np.argmin(asymmetries)]
    return mirror.plane(best)


class _Mirror:
    """Sets a brain against its mirror image. A pose is a turn and a tilt in radians, and a shift in mm."""

    def __init__(self, case: Case) -> None:
        brain, crop = foreground(case)
        grid = crop.respaced(_VOXEL_MM)
        scan = case.sequences[next(role for role in _PREFERRED if role in case.sequences)]
        inside = regrid(brain.view(np.uint8), crop, grid, smooth=True).astype(np.float32)
        levels = regrid(regrid(scan.data, scan.grid, crop), crop, grid, smooth=True)
        levels = levels - np.float32(scan.background)
        # The outline counts as well as the tissue, and a bright tumour no more than white matter.
        white = np.percentile(np.abs(levels[inside > 0.5]), 75) or 1
        self.image = ndimage.gaussian_filter(np.pad(inside + (levels / white).clip(0, 1), _PADDING), 1)

        to_mm = grid.affine[:3, :3]
        self.from_mm = np.linalg.inv(to_mm)
        self.origin = grid.affine[:3] @ [-_PADDING, -_PADDING, -_PADDING, 1]
        indices = np.argwhere(self.image > 0.3)
        self.centre = to_mm @ indices.mean(axis=0) + self.origin
        sampled = indices[np.random.default_rng(0).permutation(len(indices))[:_SAMPLES]]
        self.positions = sampled @ to_mm.T + self.origin
        self.values = self.image[tuple(sampled.T)]

    def plane(self, pose: np.ndarray) -> Plane:
        turn, tilt, shift_mm = pose
        normal = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
        return Plane(tuple(normal.tolist()), tuple((self.centre + shift_mm * normal).tolist()))

    def asymmetry(self, pose: np.ndarray, samples: int = _SAMPLES) -> float:
        plane = self.plane(pose)
        positions = self.positions[:samples]
        mirrored = positions - 2 * np.outer(plane.right_of(positions), plane.normal)
        opposite = ndimage.map_coordinates(self.image, self.from_mm @ (mirrored - self.origin).T, order=1)
        difference = np.abs(opposite - self.values[:samples]).mean()
        # Where every plane does equally well, as in a ball, the scanner's is taken.
        squared_angle = pose[:2] @ pose[:2]
        return float(difference * (1 + 0.1 * squared_angle) + 0.01 * squared_angle)
