"""Mask files: into our labels, onto a scan's grid, and back out."""

from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.imaging.cautions import Caution
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import HOW_TO_NAME, SCHEMES, Scheme, guess_scheme
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.volume import CLASS_COUNT, REGIONS, LabelMap, Tissue

# In the header of the masks that we write. Without it, one that holds only core would read as binary.
_OUR_MARK = "tumorboard labels "
_MOST_LABELS = 32


def encode_mask(mask: LabelMap) -> bytes:
    return encode_nifti(mask.data, mask.grid, _OUR_MARK + " ".join(mask.regions))


def read_mask(
    path: Path, scheme: Scheme | None = None, name: str | None = None
) -> tuple[LabelMap, tuple[Caution, ...], str | None]:
    """The mask in our labels, warnings about it, and the title of its scheme if that was assumed."""
    file = open_image(path, name)
    data, warnings = file.voxels()
    box = bounding_box(data) or (slice(0, 1),) * 3
    whole = np.rint(data[box]) if data.dtype.kind == "f" else data[box]
    values = np.unique(whole[whole != 0])
    if len(values) > _MOST_LABELS or (data.dtype.kind == "f" and np.abs(whole - data[box]).max() > 0.01):
        raise InputError(
            f"{file.name} is not a mask: it holds intensities or probabilities from "
            f"{data.min():.4g} to {data.max():.4g}, not a few whole-number labels. "
            "Give the segmentation instead."
        )
    found = {int(value) for value in values}

    marked = tuple(region for region in REGIONS if region in file.description.split())
    assumed = None
    if file.description.startswith(_OUR_MARK) and marked and found <= set(Tissue):
        scheme = Scheme("", SCHEMES["brats2023"].tissues, marked)
    elif scheme is None:
        scheme = guess_scheme(found, file.name)
        assumed = scheme.title if scheme and found else None
    if scheme is None or not found <= scheme.tissues.keys():
        reason = f"do not fit {scheme.title}" if scheme else "have no single usual meaning"
        listed = ", ".join(map(str, sorted(found)))
        raise InputError(f"{file.name} has the labels {listed}, which {reason}. {HOW_TO_NAME}")

    labels = np.zeros(data.shape, np.uint8, order="F")
    for value in found:
        labels[box][whole == value] = scheme.tissues[value]
    return LabelMap(labels, file.grid, scheme.regions), warnings, assumed


def align_mask(mask: LabelMap, name: str, grid: Grid, grid_name: str) -> LabelMap:
    """The mask on `grid`, through world coordinates, with every labelled voxel kept."""
    both = f"{name} has {mask.grid.describe()}, and {grid_name} has {grid.describe()}"
    if mask.grid.lattice_step(grid) is None:
        raise InputError(
            f"{name} is on a different grid from {grid_name}: {both}. "
            f"Export the mask on the grid of {grid_name}."
        )
    aligned = mask.on(grid)
    if lost := np.count_nonzero(mask.data) - np.count_nonzero(aligned.data):
        raise InputError(
            f"The header of {name} puts {lost:,} of its labelled voxels outside {grid_name}: {both}. "
            f"Export the mask on the grid of {grid_name}."
        )
    return aligned


def require_oedema_outside(mask: LabelMap, name: str) -> None:
    """Stop when the label read as oedema lies inside the one read as core, as in a Decathlon mask."""
    box = bounding_box(mask.data)
    if box is None:
        return
    labels = np.pad(mask.data[box], 1)
    faces = np.zeros(CLASS_COUNT**2)
    for axis in range(3):
        along = np.moveaxis(labels, axis, 0)
        faces += np.bincount((along[1:] * CLASS_COUNT + along[:-1]).ravel(), minlength=faces.size)
    shared = faces.reshape(CLASS_COUNT, -1) + faces.reshape(CLASS_COUNT, -1).T
    np.fill_diagonal(shared, 0)
    exposed = shared[:, 0] / np.maximum(shared.sum(axis=1), 1)
    has_both = shared[Tissue.CORE].any() and shared[Tissue.OEDEMA].any()
    if has_both and exposed[Tissue.CORE] > 0.4 and exposed[Tissue.OEDEMA] < 0.6 * exposed[Tissue.CORE]:
        raise InputError(
            f"In {name}, label 2 lies inside label 1. Read as BraTS, that would be oedema inside "
            f"the core; in the Decathlon's scheme it is the other way round. {HOW_TO_NAME}"
        )
