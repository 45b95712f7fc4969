"""Where voxels are: a shape and its affine, and lossless moves between grids."""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

Box = tuple[slice, ...]
LPS_TO_RAS = np.diag([-1.0, -1, 1, 1])

# Headers hold single precision and tools round it, so grids this close are one grid.
_TOLERANCE_VOXELS = 0.05
_UPRIGHT = 0.02  # about one degree


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: np.ndarray
    """Voxel index to millimetres, with x to the patient's right, y anterior and z superior."""

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def orientation(self) -> str:
        """The side of the patient that each axis runs towards, such as 'LPS'."""
        letters = []
        for axis, world in enumerate(self._world_axes()):
            sides = "RAS" if self.affine[world, axis] > 0 else "LPI"
            letters.append(sides[world])
        return "".join(letters)

    def describe(self) -> str:
        shape = " x ".join(map(str, self.shape))
        spacing = " x ".join(f"{step:.4g}" for step in self.spacing_mm)
        origin = ", ".join(f"{position + 0.0:.5g}" for position in self.affine[:3, 3])
        return f"{shape} voxels of {spacing} mm, {self.orientation}, origin ({origin})"

    def axial(self) -> "Grid":
        """The same voxels with axes towards superior, anterior and right: a stack of axial slices."""
        step = np.zeros((4, 4))
        step[3, 3] = 1
        shape = [0, 0, 0]
        for axis, world in enumerate(self._world_axes()):
            forwards = self.affine[world, axis] > 0
            step[axis, 2 - world] = 1 if forwards else -1
            step[axis, 3] = 0 if forwards else self.shape[axis] - 1
            shape[2 - world] = self.shape[axis]
        return Grid(tuple(shape), self.affine @ step)

    def radiological(self) -> "Grid":
        """As `axial`, but towards superior, posterior and left: slices as radiologists see them."""
        axial = self.axial()
        step = np.diag([1.0, -1, -1, 1])
        step[1:3, 3] = np.subtract(axial.shape[1:], 1)
        return Grid(axial.shape, axial.affine @ step)

    def upright(self, spacing_mm: float) -> "Grid":
        """As `axial`, or, if the axes are tilted, a grid along the patient's that holds this one."""
        axial = self.axial()
        if np.abs(axial.affine[2::-1, :3] / axial.spacing_mm - np.eye(3)).max() < _UPRIGHT:
            return axial
        corners = self.affine[:3] @ _outer_corners(self.shape)
        # On whole steps from the origin, so that the slices of any two such grids coincide.
        low = np.floor(corners.min(axis=1) / spacing_mm)
        high = np.ceil(corners.max(axis=1) / spacing_mm)
        affine = np.eye(4)
        affine[:3] = np.column_stack([np.eye(3)[::-1], low]) * spacing_mm
        return Grid(tuple((high - low + 1).astype(int)[::-1].tolist()), affine)

    def transposed(self) -> "Grid":
        """The grid of the array's transpose."""
        return Grid(self.shape[::-1], self.affine[:, [2, 1, 0, 3]])

    def cropped(self, box: Box) -> "Grid":
        affine = self.affine.copy()
        affine[:, 3] = self.affine @ [*(side.start for side in box), 1]
        return Grid(tuple(side.stop - side.start for side in box), affine)

    def respaced(self, spacing_mm: float) -> "Grid":
        """A grid of cubic voxels along the same axes, about the same centre."""
        scale = spacing_mm / self.spacing_mm
        shape = np.maximum(1, np.rint(self.shape / scale)).astype(int)
        step = np.diag([*scale, 1.0])
        step[:3, 3] = (np.array(self.shape) - 1) / 2 - scale * (shape - 1) / 2
        return Grid(tuple(shape.tolist()), self.affine @ step)

    def pooled(self, factor: int, shape: tuple[int, ...]) -> "Grid":
        """A grid whose voxels are cubes of this one's, from the same corner."""
        step = np.diag([factor, factor, factor, 1.0])
        step[:3, 3] = (factor - 1) / 2
        return Grid(shape, self.affine @ step)

    def box_around(self, other: "Grid", box: Box) -> Box:
        """The smallest box of this grid that holds `box`, and all of `other` that lies on this grid."""
        indices = np.linalg.solve(self.affine, other.affine @ _outer_corners(other.shape))[:3]
        lows = indices.min(axis=1).clip(0).astype(int)
        highs = np.minimum(indices.max(axis=1) + 1, self.shape).astype(int)
        return tuple(
            slice(min(side.start, int(low)), max(side.stop, int(high)))
            for side, low, high in zip(box, lows, highs, strict=True)
        )

    def lattice_step(self, target: "Grid") -> np.ndarray | None:
        """The whole-number map from this grid's indices to the target's, if their voxels coincide."""
        exact = np.linalg.solve(target.affine, self.affine)
        step = np.rint(exact)
        corners = np.array([[*corner, 1] for corner in product(*((0, n) for n in self.shape))])
        turn = np.abs(step[:3, :3])
        permutes = (turn.sum(axis=0) == 1).all() and (turn.sum(axis=1) == 1).all()
        if not permutes or np.abs((exact - step) @ corners.T).max() > _TOLERANCE_VOXELS:
            return None
        return step.astype(int)

    def _world_axes(self) -> tuple[int, ...]:
        cosines = np.abs(self.affine[:3, :3]) / self.spacing_mm
        return max(permutations(range(3)), key=lambda order: cosines[order, range(3)].sum())


def _outer_corners(shape: tuple[int, ...]) -> np.ndarray:
    """The array's eight corners, as columns of homogeneous indices."""
    return np.array([[*corner, 1] for corner in product(*((-0.5, size - 0.5) for size in shape))]).T


def regrid(data: np.ndarray, source: Grid, target: Grid, *, smooth: bool = False) -> np.ndarray:
    """The voxels of `source` as they lie on `target`, zero where there are none.

    Between coinciding voxels nothing is interpolated, and the result is a view where it can be.
    Otherwise `smooth` chooses linear over nearest voxel.
    """
    step = source.lattice_step(target)
    if step is None:
        return _resample(data, np.linalg.solve(source.affine, target.affine), target.shape, smooth)
    axes = np.abs(step[:3, :3]).argmax(axis=1)
    turned = data.transpose(axes)
    taken = []
    placed = []
    for axis, size in enumerate(turned.shape):
        start = step[axis, 3]
        if step[axis, axes[axis]] < 0:
            turned = np.flip(turned, axis)
            start = start - size + 1
        low, high = np.clip([start, start + size], 0, target.shape[axis])
        taken.append(slice(low - start, high - start) if high > low else slice(0, 0))
        placed.append(slice(low, high))
    part = turned[tuple(taken)]
    if part.shape == target.shape:
        return part
    result = np.zeros_like(part, shape=target.shape)
    result[tuple(placed)] = part
    return result


def _resample(data: np.ndarray, to_source: np.ndarray, shape: tuple[int, ...], smooth: bool) -> np.ndarray:
    """Between parallel axes it goes one axis at a time, which is much faster."""
    axes = np.abs(to_source[:3, :3]).argmax(axis=1)
    scales = to_source[range(3), axes]
    if np.abs(to_source[:3, :3]).sum() - np.abs(scales).sum() > 1e-3:
        from engine.imaging.itk import resample

        return resample(data, to_source, shape, smooth=smooth)
    for axis in np.argsort(-np.abs(scales)):  # shrinking first leaves the least to do
        size = data.shape[axis]
        column = [-1 if other == axis else 1 for other in range(3)]
        positions = scales[axis] * np.arange(shape[axes[axis]]) + to_source[axis, 3]
        if smooth:
            below, share = np.divmod(positions.clip(0, size - 1), 1)
            low = data.take(below.astype(int), axis, mode="clip")
            high = data.take(below.astype(int) + 1, axis, mode="clip")
            data = np.subtract(high, low, dtype=np.float32)
            data *= share.astype(np.float32).reshape(column)
            data += low
        else:
            data = data.take(np.floor(positions + 0.5 + 1e-6).astype(int), axis, mode="clip")
        is_outside = np.abs(positions - (size - 1) / 2) > size / 2 + 1e-6
        np.moveaxis(data, axis, 0)[is_outside] = 0
    return data.transpose(np.argsort(axes))


def bounding_box(mask: np.ndarray, margin: int = 0) -> Box | None:
    """The smallest box around the non-zero voxels, or None when there are none."""
    outer = int(np.abs(mask.strides).argmax())  # reducing along it reads memory in order
    inner = tuple(axis for axis in range(3) if axis != outer)
    shadow = np.asarray(mask.any(axis=outer))
    profiles = {outer: mask.any(axis=inner), inner[0]: shadow.any(1), inner[1]: shadow.any(0)}
    box = []
    for axis in range(3):
        filled = np.flatnonzero(profiles[axis])
        if not filled.size:
            return None
        stop = min(int(filled[-1]) + 1 + margin, mask.shape[axis])
        box.append(slice(max(int(filled[0]) - margin, 0), stop))
    return tuple(box)
