"""A case as tensors at 1 mm and coarser, for networks that work on voxels.

A level is named by its spacing in mm. An example holds `scans.<level>`, (sequence, z, y, x), and
`marks.<level>`: from 0 to 255, each voxel's share of WT, TC and ET, then a halo around the tumour.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from engine.imaging.grid import bounding_box
from engine.imaging.preprocessing.preparation import PreparedCase
from engine.imaging.volume import REGIONS
from engine.learning.loop import Example
from engine.learning.references import marked_regions

Scaling = Literal["standardised", "equalised"]
_GREY_LEVELS = 256
_HALO_MM = 2.5


def scans_of(case: PreparedCase, sequences: Sequence[str], scaling: Scaling, level: int = 1) -> Tensor:
    """Zero is a sequence's middle value. It is also what stands where there is no signal, or no scan."""

    def build() -> Tensor:
        if level > 1:
            return pooled(scans_of(case, sequences, scaling), level)
        scans = np.zeros((len(sequences), *case.brain.shape), np.float32)
        with ThreadPoolExecutor() as pool:
            list(pool.map(fill, scans, sequences))
        return torch.from_numpy(scans)

    def fill(channel: np.ndarray, name: str) -> None:
        if name in case.sequences:
            scan = case.sequences[name]
            values = case.standardised([name])[0] if scaling == "standardised" else _equalised(scan)
            np.multiply(values, scan != 0, out=channel)

    return case.shared((tuple(sequences), scaling, level), build)


def _equalised(scan: np.ndarray) -> np.ndarray:
    """Min-max scaling to 256 grey levels, then histogram equalisation, over the voxels with signal."""
    low = scan.min()
    grey = ((scan - low) * ((_GREY_LEVELS - 1) / (scan.max() - low))).astype(np.uint8)
    counts = np.bincount(grey[::2, ::2, ::2][scan[::2, ::2, ::2] != 0], minlength=_GREY_LEVELS)
    share_below = counts.cumsum() / max(counts.sum(), 1)
    return np.asarray(((share_below - 0.5) * 12**0.5).astype(np.float32)[grey])  # a deviation of one


def pooled(volumes: Tensor, factor: int) -> Tensor:
    """Means over cubes of (..., z, y, x). Beyond the far faces there are zeros."""
    if factor == 1:
        return volumes
    for axis in (-3, -2, -1):  # several times faster on a CPU than `avg_pool3d`
        along = volumes.movedim(axis, 0)
        volumes = along[::factor].movedim(0, axis).clone(memory_format=torch.contiguous_format)
        for start in range(1, factor):
            volumes.movedim(axis, 0)[: len(along[start::factor])] += along[start::factor]
    return volumes.div_(factor**3)


def padded(volumes: Tensor, multiples: Sequence[int]) -> Tensor:
    """Adds zeros at the far end of the last axes, up to a multiple of the number given for each."""
    missing = [-size % multiple for size, multiple in zip(volumes.shape[::-1], multiples[::-1], strict=False)]
    if not any(missing):
        return volumes
    return functional.pad(volumes, [side for count in missing for side in (0, count)])


def trimmed(volumes: Tensor, shape: Sequence[int]) -> Tensor:
    """The way back from `padded`: the start of the last axes."""
    for axis, size in enumerate(shape, -len(shape)):
        volumes = volumes.narrow(axis, 0, size)
    return volumes


def enlarged(volumes: Tensor, factor: int) -> Tensor:
    """The way back from `pooled` for (batch, channel, z, y, x), by linear interpolation."""
    return volumes if factor == 1 else functional.interpolate(volumes, scale_factor=factor, mode="trilinear")


def pyramid_example(
    case: PreparedCase, sequences: Sequence[str], scaling: Scaling, levels: Sequence[int]
) -> Example:
    """Also `labels` at 1 mm, the regions that are `marked`, and `brain_points` and `tumour_points` in mm."""
    if case.reference is None:
        raise ValueError(f"{case.name} has no reference mask to learn from.")
    marks = np.stack([case.reference.region(name) for name in (*REGIONS, "WT")]).astype(np.float32)
    if box := bounding_box(case.reference.data, round(4 * _HALO_MM)):
        blurred = ndimage.gaussian_filter(marks[-1][box], _HALO_MM)
        marks[-1][box] = np.maximum(marks[-1][box], np.minimum(4 * blurred, 1))
    # Half of the points are anywhere in the tumour, and a quarter in each inner region.
    tumour = [_some_points(region > 0, 100) for region in marks[[0, 0, 1, 2]]]
    example = {
        "labels": torch.from_numpy(case.reference.data.copy()),
        "marked": torch.tensor([name in marked_regions(case.reference.volumes_ml()) for name in REGIONS]),
        "brain_points": _some_points(case.brain, 1000),
        "tumour_points": torch.cat(tumour),
    }
    for level in levels:
        example[f"scans.{level}"] = scans_of(case, sequences, scaling, level).half()
        example[f"marks.{level}"] = (pooled(torch.from_numpy(marks), level) * 255).round().byte()
    return example


def _some_points(mask: np.ndarray, count: int) -> Tensor:
    inside = np.flatnonzero(mask)
    chosen = np.random.default_rng(0).choice(inside, count) if inside.size else inside
    return torch.tensor(np.column_stack(np.unravel_index(chosen, mask.shape)) + 0.5, dtype=torch.float32)


def midline_mm(scans: Tensor, level: int) -> float:
    """The mean position along x of the voxels with signal."""
    counts = (scans != 0).any(0).sum((0, 1)).double().cpu()
    return level * float((counts * (torch.arange(len(counts)) + 0.5)).sum() / counts.sum().clamp(min=1))
