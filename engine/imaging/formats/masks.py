"""Mask files with a number for each label: into our labels, onto a scan's grid, and back out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.errors import InputError
from engine.imaging.cautions import Caution
from engine.imaging.formats.image_file import ImageFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import (
    HOW_TO_NAME,
    SCHEMES,
    Scheme,
    SchemeError,
    UnknownLabelsError,
    scheme_in_name,
    usual_scheme,
)
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.grid import Grid, bounding_box
from engine.imaging.volume import CLASS_COUNT, REGIONS, LabelMap, Tissue

# In the header of the masks that we write. Without it, one that holds only core would read as binary.
_OUR_MARK = "tumorboard labels "
_MOST_LABELS = 32
# Tools that store labels as scaled integers give back values such as 0.988 and 2.024.
_MOST_ROUNDING = 0.1


@dataclass(frozen=True)
class Guess:
    """How a mask was read when neither the user nor the file said what its values mean."""

    values: frozenset[int]
    scheme: Scheme
    is_from_name: bool = False
    """The file is named as a challenge's, whose scheme is known."""


@dataclass(frozen=True, eq=False)
class GivenMask:
    """A user's mask in our labels. If it has a `guess`, that has yet to be checked."""

    name: str
    mask: LabelMap
    warnings: tuple[Caution, ...] = ()
    assumed: str | None = None
    """How its labels were read, in words, if nobody said."""
    guess: Guess | None = None
    is_cropped: bool = False
    """Its format keeps only the part of the grid that is labelled."""

    def read_as(self, scheme: Scheme) -> "GivenMask":
        """The same mask with its guess settled."""
        assert self.guess is not None
        data = self.mask.data
        labels = np.arange(CLASS_COUNT, dtype=np.uint8)
        for value in self.guess.values:
            labels[self.guess.scheme.tissues[value]] = scheme.tissues[value]
        if (labels != np.arange(CLASS_COUNT)).any():
            data = labels[data]
        mask = LabelMap(data, self.mask.grid, scheme.regions)
        return replace(self, mask=mask, assumed=scheme.title, guess=None)


def encode_mask(mask: LabelMap) -> bytes:
    return encode_nifti(mask.data, mask.grid, _OUR_MARK + " ".join(mask.regions))


def is_our_mask(path: Path) -> bool:
    try:
        return open_image(path).description.startswith(_OUR_MARK)
    except InputError:
        return False


def read_mask(
    path: Path, scheme: Scheme | None = None, name: str | None = None
) -> tuple[LabelMap, tuple[Caution, ...], str | None]:
    """Returns the mask, warnings about it, and the title of its scheme if that was assumed.

    An assumed scheme is not checked, so users' masks go through `engine.imaging.masks` instead.
    """
    given = mask_in_image(open_image(path, name), scheme)
    return given.mask, given.warnings, given.assumed


def mask_in_image(file: ImageFile, scheme: Scheme | None) -> GivenMask:
    data, warnings = file.voxels()
    labels = whole_numbers(data, file.name)
    marked = tuple(region for region in REGIONS if region in file.description.split())
    if file.description.startswith(_OUR_MARK) and marked and labels.max() <= max(Tissue):
        scheme = Scheme("", SCHEMES["brats2023"].tissues, marked)
    return replace(mask_of_values(labels, file.grid, file.name, scheme), warnings=warnings)


def whole_numbers(data: np.ndarray, name: str) -> np.ndarray:
    """The labels of a mask, rounded. A scan or a probability map is refused."""
    if data.dtype.kind != "f":
        return data
    box = bounding_box(data) or (slice(0, 1),) * 3
    rounded = np.rint(data[box])
    allowed = _MOST_ROUNDING if rounded.any() else 0.01  # faint probabilities are no empty mask
    if np.abs(rounded - data[box]).max() > allowed:
        raise _not_a_mask(data, name)
    labels = np.zeros(data.shape, np.int32, order="F")
    labels[box] = rounded.clip(-1e9, 1e9)
    return labels


def mask_of_values(data: np.ndarray, grid: Grid, name: str, scheme: Scheme | None) -> GivenMask:
    """Reads whole numbers by the scheme, or else by the usual one for those numbers."""
    box = bounding_box(data) or (slice(0, 1),) * 3
    cropped = data[box]
    values = frozenset(np.unique(cropped[cropped != 0]).tolist())
    if len(values) > _MOST_LABELS:
        raise _not_a_mask(data, name)

    guess = None
    if scheme is None:
        named = scheme_in_name(name, values)
        scheme = named or usual_scheme(values, name)
        if scheme and values:
            guess = Guess(values, scheme, is_from_name=named is not None)
    if scheme is None or not scheme.fits(values):
        reason = f"do not fit {scheme.title}" if scheme else "have no single usual meaning"
        listed = ", ".join(map(str, sorted(values)))
        is_of_another_scheme = any(other.fits(values) for other in SCHEMES.values())
        error = SchemeError if is_of_another_scheme else UnknownLabelsError
        raise error(f"{name} has the labels {listed}, which {reason}. {HOW_TO_NAME}")

    labels = np.zeros(data.shape, np.uint8, order="F")
    for value in values:
        labels[box][cropped == value] = scheme.tissues[value]
    mask = LabelMap(labels, grid, scheme.regions)
    return GivenMask(name, mask, assumed=scheme.title if guess else None, guess=guess)


def _not_a_mask(data: np.ndarray, name: str) -> InputError:
    return InputError(
        f"{name} is not a mask: it holds intensities or probabilities from "
        f"{data.min():.4g} to {data.max():.4g}, not a few whole-number labels. "
        "Give the segmentation instead."
    )


def align_mask(mask: LabelMap, name: str, grid: Grid, grid_name: str) -> LabelMap:
    """The mask on `grid`, through world coordinates, with every labelled voxel kept."""
    both = f"{name} has {mask.grid.describe()}, against {grid.describe()} in {grid_name}"
    if mask.grid.lattice_step(grid) is None:
        raise InputError(
            f"{name} is on a different grid from {grid_name}: {both}. "
            f"Export the mask on the grid of {grid_name}."
        )
    aligned = mask.on(grid)
    lost = np.count_nonzero(mask.data) - np.count_nonzero(aligned.data)
    if lost:
        raise InputError(
            f"The header of {name} puts {lost:,} of its labelled voxels outside {grid_name}: {both}. "
            f"Export the mask on the grid of {grid_name}."
        )
    return aligned
