"""The connected parts of a region, as RANO measures them: across necrosis, and never across a cavity."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

from engine.clinical.diameters import Diameters, diameters_across, diameters_within
from engine.imaging.grid import Grid, regrid
from engine.imaging.volume import LabelMap, Tissue

_FINEST_MM = 1.0
_THINNEST_NODULE_MM = 5.0
_NARROWEST_CAVITY_MM = 6.0
_LEAST_CAVITY_SHARE = 0.15  # of what the focus spans


@dataclass(frozen=True, eq=False)
class Component:
    inside: np.ndarray
    mask: LabelMap
    """All of the mask's labels in a box around the component, its neighbours' included."""


@dataclass(frozen=True, eq=False)
class Focus:
    component: Component
    body: np.ndarray
    """The focus with the necrosis that it surrounds, on `grid`."""
    grid: Grid
    diameters: Diameters | None
    """None for a thin rim around a cavity, and for a speck."""
    cavity: np.ndarray | None = None
    """The one that it surrounds, on `grid`."""


def components_of(mask: LabelMap, region: str, least_ml: float) -> Iterator[Component]:
    """Those of at least `least_ml`. They are 26-connected."""
    inside = mask.region(region)
    numbers, _ = ndimage.label(inside, np.ones((3, 3, 3)))
    sizes = np.bincount(numbers[inside])
    for number, tight in enumerate(ndimage.find_objects(numbers), 1):
        if sizes[number] * mask.grid.voxel_ml < least_ml - 1e-9:
            continue
        box = tuple(
            slice(max(side.start - 1, 0), min(side.stop + 1, size))
            for side, size in zip(tight, mask.grid.shape, strict=True)
        )
        yield Component(
            numbers[box] == number, replace(mask, data=mask.data[box], grid=mask.grid.cropped(box))
        )


def measured_foci(components: Iterable[Component], *, treated: bool) -> list[Focus]:
    foci = [_focus_of(component, treated=treated) for component in components]
    # In thick slices, a cavity's roof and floor come apart from its wall.
    walls = [focus for focus in foci if focus.cavity is not None]
    for index, focus in enumerate(foci):
        if focus.cavity is None and any(_touches_cavity(focus, wall) for wall in walls):
            foci[index] = replace(focus, diameters=_nodule_diameters(focus.body, focus.grid))
    return foci


def _focus_of(component: Component, *, treated: bool) -> Focus:
    """A mask that does not mark necrosis leaves a hollow, which before any treatment cannot be a cavity."""
    mask = component.mask
    grid = mask.grid.upright(min(float(mask.grid.spacing_mm.min()), _FINEST_MM))

    def shares_of(inside: np.ndarray) -> np.ndarray:
        return regrid(inside.view(np.uint8), mask.grid, grid, smooth=True).astype(np.float32)

    shares = shares_of(component.inside)
    inside = shares > 0.5
    span = _span(inside)
    unmarked = span & (shares_of(mask.data > 0) <= 0.5)
    marks_necrosis = {"TC", "ET"} <= set(mask.regions)
    if marks_necrosis:
        core = component.inside | (mask.data == Tissue.CORE)
        necrosis = span & ~inside & (shares_of(core) > 0.5)
    elif treated:
        necrosis = np.zeros_like(inside)
    else:
        necrosis = unmarked

    body = inside | necrosis
    empty = unmarked & ~body
    if _holds_cavity(span, empty, grid):
        return Focus(component, body, grid, _nodule_diameters(body, grid), cavity=empty)
    return Focus(component, body, grid, diameters_across(shares, necrosis, grid))


def _nodule_diameters(body: np.ndarray, grid: Grid) -> Diameters | None:
    return diameters_within(_thicker_than(_THINNEST_NODULE_MM, body, grid), grid)


def _touches_cavity(focus: Focus, other: Focus) -> bool:
    if other.cavity is None:
        return False
    cavity = regrid(other.cavity.view(np.uint8), other.grid, focus.grid) > 0
    return bool(cavity.any() and cavity[ndimage.binary_dilation(focus.body)].any())


def _span(inside: np.ndarray) -> np.ndarray:
    """The convex hull of each slice."""
    span = np.zeros_like(inside)
    for index in np.flatnonzero(inside.any(axis=(1, 2))):
        span[index] = convex_hull_image(inside[index])
    return span


def _holds_cavity(span: np.ndarray, empty: np.ndarray, grid: Grid) -> bool:
    """Whether much of the span is no tumour at all, in a space too wide to be a sulcus or a vessel."""
    least = _LEAST_CAVITY_SHARE * np.count_nonzero(span)
    if np.count_nonzero(empty) <= least:
        return False
    return bool(np.count_nonzero(_thicker_than(_NARROWEST_CAVITY_MM, empty, grid)) > least)


def _thicker_than(width_mm: float, inside: np.ndarray, grid: Grid) -> np.ndarray:
    """What a ball of that width can reach without leaving `inside`."""
    offsets = []
    for step_mm in grid.spacing_mm:
        reach = int(width_mm / 2 / step_mm)
        offsets.append(step_mm * np.arange(-reach, reach + 1))
    ball = np.linalg.norm(np.meshgrid(*offsets, indexing="ij"), axis=0) <= width_mm / 2
    # However coarse the voxels, a layer of one is a rim: a cavity's roof fills a whole thick slice.
    ball = np.pad(ball, [(0, 1) if size == 1 else (0, 0) for size in ball.shape], mode="edge")
    return np.asarray(ndimage.binary_opening(inside, ball))
