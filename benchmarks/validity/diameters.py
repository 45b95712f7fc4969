"""Diameters against brute force, and under a tilt.

    python -m benchmarks.validity.diameters FOLDER [--cache FILE]

FOLDER has a folder for each patient, with a BraTS mask `*seg.nii.gz` of 1 mm axial voxels.
"""

import pickle
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import typer
from scipy import ndimage
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from engine.clinical.change import Category, change_over
from engine.clinical.lines import Plane
from engine.clinical.measurements import Criteria, measure
from engine.clinical.visits import TimePoint
from engine.imaging.case import Case
from engine.imaging.grid import Grid
from engine.imaging.tumour_types import GLIOMA_RULES
from engine.imaging.volume import LabelMap, Tissue

_CRITERIA = Criteria(GLIOMA_RULES)
_MIDLINE = Plane((1, 0, 0), (0, 0, 0))
_TOLERANCE_MM = 2
_TILT_DEGREES = 10
_NEAR_TIE_MM = 0.5
_EDGE_MM = 0.5  # a line between two pixels' centres is about this much shorter than their smoothed outline


def brute_force(mask: LabelMap) -> tuple[float, float]:
    """The two diameters of the largest enhancing lesion, from pixels alone and with none of the engine."""
    return _candidates(mask)[0]


def _candidates(mask: LabelMap) -> list[tuple[float, float]]:
    """Longest first, every line that is nearly the longest, each with its own perpendicular."""
    numbers, count = ndimage.label(mask.data == Tissue.ENHANCING, np.ones((3, 3, 3)))
    sizes = np.bincount(numbers.ravel())
    lesions = [
        _lines_of(numbers == number, mask.data) for number in range(1, count + 1) if sizes[number] >= 100
    ]
    return max(lesions, key=lambda lines: lines[0][0] * lines[0][1], default=[])


def _lines_of(lesion: np.ndarray, labels: np.ndarray) -> list[tuple[float, float]]:
    sections = []
    for index in np.flatnonzero(lesion.any(axis=(0, 1))):
        rim = lesion[..., index]
        pieces, _ = ndimage.label(rim | _necrosis_within(rim, labels[..., index]), np.ones((3, 3)))
        for number in np.unique(pieces[rim]):
            own_rim = rim & (pieces == number)
            edge = np.argwhere(own_rim & ~ndimage.binary_erosion(own_rim))
            sections.append((cdist(edge, edge).max(), edge, np.argwhere(pieces == number)))
    longest = max(length for length, _, _ in sections)
    lines = []
    for length, edge, pixels in sections:
        if length < longest - _NEAR_TIE_MM:
            continue
        lengths = np.triu(cdist(edge, edge))
        for first, second in np.argwhere(lengths >= longest - _NEAR_TIE_MM):
            along = (edge[second] - edge[first]) / lengths[first, second]
            strips = np.rint(pixels @ along)
            heights = pixels @ [-along[1], along[0]]
            width = max(np.ptp(heights[strips == strip]) for strip in np.unique(strips))
            lines.append((lengths[first, second] + _EDGE_MM, width + _EDGE_MM))
    return sorted(lines, reverse=True)


def _necrosis_within(rim: np.ndarray, labels: np.ndarray) -> np.ndarray:
    corners = (np.argwhere(rim)[:, None] + [[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]]).reshape(-1, 2)
    necrosis = labels == Tissue.CORE
    necrosis[necrosis] = Delaunay(corners).find_simplex(np.argwhere(necrosis)) >= 0
    return np.asarray(necrosis)


def category_after_tilt(mask: LabelMap, axis: str, *, registered: bool) -> Category:
    """Of the same voxels, first tilted and then as they are. Registration is taken to find the tilt."""
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler(axis, _TILT_DEGREES, degrees=True).as_matrix()
    latest = TimePoint(Case("", {}), mask, _CRITERIA, "expert")
    motion = np.linalg.inv(tilt)
    if not registered:  # the lesions are laid over each other, but measured in the tilted planes
        middle = mask.grid.affine @ [*np.argwhere(mask.data).mean(axis=0), 1]
        tilt[:3, 3] = (middle - tilt @ middle)[:3]
        motion = np.eye(4)
    tilted = replace(mask, grid=Grid(mask.grid.shape, tilt @ mask.grid.affine))
    return change_over([replace(latest, mask=tilted, motion=motion), latest], _MIDLINE).category


def _read(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    masks = {}
    for path in sorted(folder.glob("*/*seg.nii.gz")):
        image = nib.Nifti1Image.from_filename(path)
        labels = np.minimum(image.dataobj, Tissue.ENHANCING).astype(np.uint8)
        cropped = LabelMap(labels, Grid(labels.shape, image.affine)).cropped()
        masks[path.parent.name] = (cropped.data, cropped.grid.affine)
    return masks


def main(folder: Path, cache: Path | None = None) -> None:
    stored = pickle.loads(cache.read_bytes()) if cache and cache.exists() else _read(folder)
    if cache:
        cache.write_bytes(pickle.dumps(stored))
    masks = {name: LabelMap(labels, Grid(labels.shape, affine)) for name, (labels, affine) in stored.items()}

    strict = []
    lenient = []
    enhancing = {}
    for name, mask in masks.items():
        candidates = _candidates(mask)
        if not candidates:
            continue
        enhancing[name] = mask
        target = measure(mask, _MIDLINE, _CRITERIA).targets[0]
        errors = np.abs(np.subtract(candidates, (target.longest_mm, target.perpendicular_mm)))
        strict.append(errors[0])
        lenient.append(errors.max(axis=1).min())
        if errors[0].max() > _TOLERANCE_MM:
            ours = f"{target.longest_mm:.1f} x {target.perpendicular_mm:.1f}"
            print(f"{name}: {ours}; brute force {np.round(candidates[0], 1)}; tie {lenient[-1]:.1f}")
    tied = np.sum(np.less_equal(lenient, _TOLERANCE_MM))
    within = np.array(strict) <= _TOLERANCE_MM
    print(f"{len(enhancing)} of {len(masks)} masks have an enhancing lesion. Within {_TOLERANCE_MM} mm:")
    print(f"  longest {within[:, 0].sum()}, perpendicular {within[:, 1].sum()}")
    print(f"  both, of a line within {_NEAR_TIE_MM} mm of the longest: {tied}")
    print(f"  median difference (mm): {np.median(strict, axis=0).round(2)}")

    for registered in (True, False):
        for axis in "xy":
            stable = [
                category_after_tilt(mask, axis, registered=registered) is Category.STABLE
                for mask in enhancing.values()
            ]
            print(f"Tilted about {axis}, {registered=}: {sum(stable)} of {len(stable)} stable")


if __name__ == "__main__":
    typer.run(main)
