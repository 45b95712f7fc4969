"""Synthetic cases with lesions of known size, in an ellipsoid brain with a fissure."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from engine.imaging.case import Case
from engine.imaging.details import CaseDetails
from engine.imaging.grid import Grid
from engine.imaging.volume import REGIONS, LabelMap, Volume
from engine.workflows.reports.build import ReportedMask, build_report

SHELLS = ((2, (20, 26, 18)), (3, (12, 18, 10)), (1, (7, 12, 6)))


def turned(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_matrix()


def ball(centre, diameter, label=3):
    return [(label, centre, np.broadcast_to(np.divide(diameter, 2), 3))]


def ring(centre, size=1):
    """Oedema around an enhancing rim of 36 x 24 mm, around necrosis."""
    return [(label, centre, np.multiply(radii, size)) for label, radii in SHELLS]


@dataclass
class Space:
    """`axes` are the voxels'. `head` turns the head in the scanner, and `shift` moves it to the right."""

    axes: np.ndarray
    head: np.ndarray | None = None
    shift: float = 0

    def __post_init__(self):
        head = np.eye(3) if self.head is None else self.head
        corners = np.abs(np.linalg.solve(self.axes, head)) @ [70, 88, 62]
        shape = tuple((2 * corners).astype(int).tolist())
        affine = np.eye(4)
        affine[:3] = np.column_stack([self.axes, -self.axes @ np.floor_divide(shape, 2) + [self.shift, 0, 0]])
        self.grid = Grid(shape, affine)
        self.to_head = np.float32(head.T @ (affine[:3] - np.outer([self.shift, 0, 0], [0, 0, 0, 1])))

    def places(self, box):
        indices = np.ogrid[box]
        return [
            sum(row[axis] * np.float32(indices[axis]) for axis in range(3)) + row[3] for row in self.to_head
        ]

    def paint(self, data, value, centre, radii):
        middle = np.linalg.solve(self.to_head[:, :3], centre - self.to_head[:, 3])
        reach = max(radii) / self.grid.spacing_mm + 1
        low = np.clip(middle - reach, 0, None).astype(int)
        high = np.minimum(middle + reach + 1, self.grid.shape).astype(int)
        box = tuple(map(slice, low, high))
        parts = zip(self.places(box), centre, radii, strict=True)
        data[box][sum(((place - at) / radius) ** 2 for place, at, radius in parts) < 1] = value

    def mask(self, *lesions):
        labels = np.zeros(self.grid.shape, np.uint8)
        for lesion in lesions:
            for label, centre, radii in lesion:
                self.paint(labels, label, centre, radii)
        return LabelMap(labels, self.grid)

    def scan(self):
        data = np.zeros(self.grid.shape, np.int16)
        self.paint(data, 100, (0, 0, 0), (66, 84, 58))
        self.paint(data, 40, (0, 0, 0), (2, 84, 58))
        for side in (-1, 1):
            self.paint(data, 25, (12 * side, -5, 12), (6, 28, 8))
        return Volume(data, self.grid)


# Lesions are drawn at 1 mm. The scan only gives the midline and the head's pose, so it can be coarse.
FINE = Space(np.eye(3))
COARSE = Space(4 * np.eye(3))
COARSE_SCAN = COARSE.scan()


def visit(
    *lesions, mask=None, scan=COARSE_SCAN, role="t1ce", regions=tuple(REGIONS), name="drawn", **details
):
    mask = (mask or FINE.mask(*lesions)).cropped()
    case = Case("phantom", {role: scan}, details=CaseDetails(**details))
    return case, ReportedMask(LabelMap(mask.data, mask.grid, regions), name)


def report_of(*lesions, **more):
    return build_report(*visit(*lesions, **more), {})
