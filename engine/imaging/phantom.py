"""A synthetic brain with a glioma, drawn from shapes and noise. It is nobody's scan.

Coordinates are millimetres from the middle of the brain: x right, y anterior, z superior.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from engine.imaging.case import Case
from engine.imaging.grid import Grid
from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import LabelMap, Tissue, Volume

_EXTENT_MM = (156, 192, 152)
# Textbook brightness on T1, T1ce, T2 and FLAIR, against white matter.
_CONTRAST = {
    "white": (1.00, 1.00, 1.00, 1.00),
    "grey": (0.76, 0.81, 1.40, 1.20),
    "nuclei": (0.87, 0.91, 1.15, 1.08),
    "fluid": (0.32, 0.36, 2.80, 0.38),
    "oedema": (0.80, 0.82, 2.00, 1.90),
    "enhancing": (0.76, 1.85, 1.75, 1.70),
    "core": (0.52, 0.56, 2.55, 1.45),
}
_WHITE_MATTER_SIGNAL = (620, 680, 310, 340)
# Centre and radii. Shapes off the midline are mirrored.
_CEREBRUM = (
    ((0, -10, 20), (69, 76, 49)),
    ((20, 42, 12), (34, 43, 36)),
    ((17, -58, 4), (33, 30, 27)),
    ((42, -6, -14), (23, 46, 23)),
    ((0, -2, -2), (36, 34, 20)),
)
_CEREBELLUM = (((21, -46, -35), (30, 29, 21)),)
_STEM = (((0, -14, -32), (14, 13, 18)), ((0, -21, -52), (8, 8, 19)))
_NUCLEI = (((11, -14, 4), (8, 15, 9)), ((26, 6, 3), (5, 16, 10)), ((14, 20, 10), (5, 9, 9)))
# The middle line of a lateral ventricle: x, y, z and radius.
_VENTRICLE = (
    (14, 32, 10, 2.5),
    (6, 20, 15, 5),
    (7, 0, 22, 5),
    (13, -22, 21, 5.5),
    (23, -37, 10, 6),
    (22, -56, 4, 1.5),
)
_MIDLINE_FLUID = (((0, -6, 1), (1.8, 13, 9)), ((0, -32, -34), (6, 4, 9)))
_LEFT_FRONTAL = (((-34, 14, 27), 1.0),)

Point = Sequence[float]
LesionPlace = tuple[Point, float]
"""A centre, and a size: 1 is about 35 mm across, without its oedema."""


class _Canvas:
    """Shapes are depths: roughly the millimetres by which a voxel is inside, negative outside."""

    def __init__(self, spacing_mm: float, seed: int) -> None:
        self.spacing_mm = spacing_mm
        self.rng = np.random.default_rng(seed)
        axes = [np.arange(-size / 2, size / 2, spacing_mm, dtype=np.float32) for size in _EXTENT_MM]
        self.x, self.y, self.z = np.meshgrid(*axes, indexing="ij", sparse=True)
        self.shape = tuple(len(axis) for axis in axes)

    def ellipsoid(self, centre: Point, radii: Point, *, mirrored: bool = True) -> np.ndarray:
        position = (np.abs(self.x) if mirrored else self.x, self.y, self.z)
        x, y, z = (
            ((at - middle) / radius) ** 2 for at, middle, radius in zip(position, centre, radii, strict=True)
        )
        return np.asarray((1 - np.sqrt(x + y + z)) * min(radii))

    def blend(self, shapes: Sequence[tuple[Point, Point]], rounding_mm: float = 0.5) -> np.ndarray:
        total = sum(np.exp(self.ellipsoid(*shape) / rounding_mm) for shape in shapes)
        return np.asarray(rounding_mm * np.log(total + np.float32(1e-30)))

    def tube(self, path: Sequence[Point]) -> np.ndarray:
        depth = np.full(self.shape, -5, np.float32)
        knots = np.array(path, np.float32)
        for *centre, radius in ndimage.zoom(knots, (10, 1), order=2):
            for side in (-1, 1):
                middle = (side * centre[0], *centre[1:])
                offsets = [
                    at.ravel() - value for at, value in zip((self.x, self.y, self.z), middle, strict=True)
                ]
                near = [np.flatnonzero(np.abs(offset) < radius + 4) for offset in offsets]
                x, y, z = np.ix_(*(offset[kept] ** 2 for offset, kept in zip(offsets, near, strict=True)))
                depth[np.ix_(*near)] = np.maximum(depth[np.ix_(*near)], radius - np.sqrt(x + y + z))
        return depth

    def waves(self, wavelength_mm: float, count: int = 48) -> np.ndarray:
        """A random field of unit deviation. Its zero level winds as sulci do."""
        directions = self.rng.normal(size=(3, count))
        numbers = directions / np.linalg.norm(directions, axis=0) * 2 * np.pi / wavelength_mm
        x, y, z = (
            np.exp(1j * (np.outer(at, number) + self.rng.uniform(0, 2 * np.pi, count))).astype(np.complex64)
            for at, number in zip((self.x, self.y, self.z), numbers, strict=True)
        )
        return np.asarray(
            ((x[:, None] * y).reshape(-1, count) @ z.T).real.reshape(self.shape) * (2 / count) ** 0.5
        )


def _cover(depth: np.ndarray, edge_mm: float = 1.4) -> np.ndarray:
    return np.asarray(np.clip(depth / edge_mm + 0.5, 0, 1))


def _anatomy(canvas: _Canvas) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The brain's depth, and how much of each voxel each healthy tissue covers, in painting order."""
    cerebrum = canvas.blend(_CEREBRUM, 3)
    cerebellum = canvas.blend(_CEREBELLUM)
    stem = canvas.blend(_STEM, 2)
    brain = np.maximum(np.maximum(cerebrum, cerebellum), stem) + 0.4 * canvas.waves(24)

    # Millimetres to the nearest fluid: the surface, the fissure between the hemispheres, or a sulcus.
    fissure = np.abs(canvas.x) + np.maximum(canvas.ellipsoid((0, -2, 2), (70, 38, 31)) + 3, 0)
    surface = np.minimum(brain - 0.8, fissure - 0.6)
    reach = np.minimum(surface - 12, fissure - 8) + 3 * canvas.waves(45)
    sulci = np.hypot(np.abs(canvas.waves(27)) * 6, np.maximum(reach, 0)) - 0.1
    folia = np.hypot(1.5 * np.sin(cerebellum * 0.5 + canvas.z * 0.7) + 2, np.maximum(cerebellum - 8, 0))
    to_fluid = np.minimum(surface, np.where(cerebellum > cerebrum, folia, sulci))
    to_fluid = np.where(stem > np.maximum(cerebrum, 0), 9, to_fluid)
    ventricles = np.maximum(canvas.tube(_VENTRICLE), canvas.blend(_MIDLINE_FLUID))
    return brain, {
        "grey": _cover(3.3 - to_fluid, 1.8),
        "nuclei": _cover(canvas.blend(_NUCLEI), 2.5),
        "fluid": np.maximum(0.85 * _cover(0.4 - to_fluid), _cover(ventricles)),
    }


def _tumour(
    canvas: _Canvas, healthy: dict[str, np.ndarray], lesions: Sequence[LesionPlace]
) -> dict[str, np.ndarray]:
    covers = {tissue: np.zeros(canvas.shape, np.float32) for tissue in ("oedema", "enhancing", "core")}
    for centre, size in lesions:
        mass = canvas.ellipsoid(centre, (16 * size, 19 * size, 16 * size), mirrored=False)
        mass = mass + 1.3 * size * canvas.waves(24)
        # Oedema runs through white matter in fingers, and spares the cortex.
        spread = mass + size * (10 + 2.5 * canvas.waves(40)) - 8 * healthy["grey"] - 20 * healthy["fluid"]
        drawn = (
            np.maximum(_cover(spread, 3.5), _cover(mass + 1)),
            _cover(mass),
            _cover(mass - 5 + 1.2 * canvas.waves(13)),
        )
        covers = {
            tissue: np.maximum(old, new) for (tissue, old), new in zip(covers.items(), drawn, strict=True)
        }
    return covers


def make_phantom(
    name: str = "phantom",
    *,
    spacing_mm: float = 1.0,
    seed: int = 0,
    lesions: Sequence[LesionPlace] = _LEFT_FRONTAL,
) -> Case:
    """Ring-enhancing tumours with oedema, and the labels that they were drawn from."""
    canvas = _Canvas(spacing_mm, seed)
    brain, healthy = _anatomy(canvas)
    inside = brain > 0
    tumour = _tumour(canvas, healthy, lesions)
    affine = np.diag([spacing_mm] * 3 + [1.0])
    affine[:3, 3] = np.array(_EXTENT_MM) / -2
    grid = Grid(canvas.shape, affine)

    covers = {tissue: cover[inside] for tissue, cover in (healthy | tumour).items()}
    texture = canvas.waves(7)[inside] * (0.012 + 0.03 * covers["oedema"] + 0.04 * covers["enhancing"])
    sequences = {}
    for channel, sequence in enumerate(SEQUENCES):
        signal = np.ones(len(texture), np.float32)
        for tissue, cover in covers.items():
            signal += cover * (_CONTRAST[tissue][channel] - signal)
        signal *= 1 + texture + 0.025 * canvas.waves(220)[inside]
        signal += 0.025 * canvas.rng.standard_normal(len(signal), np.float32)
        data = np.zeros(canvas.shape, np.int16)
        data[inside] = np.maximum(signal * _WHITE_MATTER_SIGNAL[channel], 1)
        sequences[sequence] = Volume(data, grid)

    labels = np.zeros(canvas.shape, np.uint8)
    for tissue, cover in tumour.items():
        labels[inside & (cover > 0.5)] = Tissue[tissue.upper()]
    return Case(name, sequences, LabelMap(labels, grid))
