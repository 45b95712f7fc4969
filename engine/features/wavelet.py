"""Multispectral co-occurrence of wavelet coefficients (Roy and Maji 2021), and what they compare it with.

For a sequence p with detail subbands W[p, q], and M[p, q] their 3 x 3 x 3 medians:

    G[p] = sum over q of |gradient of M[p, q]| / ||M[p, q]||,    F[q] = sum over p of G[p] W[p, q].

The matrix of subband q counts the pairs (F[q] at r, F[s] at r + d) over every s. docs/features.md lists
what is our reading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engine.features import co_occurrence, filters
from engine.features.median import NEIGHBOURHOOD, medians
from engine.features.names import CO_OCCURRENCE, HARALICK
from engine.features.protocol import Features, Panel
from engine.features.settings import DISTANCES, SCALES_MM, WaveletSettings
from engine.features.tumour import DIRECTIONS, Lattice, Tumour
from engine.imaging.naming import ROLE_TITLES

_SEVEN = [CO_OCCURRENCE.index(name) for name in HARALICK]
_TOP = 255
_MARGIN = 2  # a voxel for the median, and one for the gradient


@dataclass(frozen=True, eq=False)
class _Stack:
    """Images of grey levels, and how their pairs are taken."""

    images: np.ndarray
    places: np.ndarray
    steps: np.ndarray
    across: bool


def extract(tumour: Tumour, settings: WaveletSettings) -> Features:
    found = [
        co_occurrence.measures(stack.images, stack.places, stack.steps, across=stack.across)[:, _SEVEN]
        for sequences in settings.sources(list(tumour.scans)).values()
        for stack in _stacks(tumour, sequences, settings)
    ]
    return Features(np.concatenate(found).ravel())


def picture(tumour: Tumour, settings: WaveletSettings) -> list[Panel]:
    panels = []
    titles = [name.replace("level", "Level ").replace("-", " ") for name in settings.matrices]
    for source, sequences in settings.sources(list(tumour.scans)).items():
        name = ROLE_TITLES.get(source, "Fused")
        slices = []
        matrices = []
        for stack in _stacks(tumour, sequences, settings):
            slices += [tumour.shown(image[stack.places]) for image in stack.images]
            matrices += co_occurrence.matrices(stack.images, stack.places, stack.steps, across=stack.across)
        what = "images" if settings.variant.endswith("glcm") else "subbands"
        for title, pixels in zip(titles, slices, strict=True):
            panels.append(Panel(f"{name} {what}", title, pixels, aspect=tumour.pixel_aspect))
        group = f"{name} {what}: co-occurrence over 13 directions, on a log scale"
        for title, counts in zip(titles, matrices, strict=True):
            panels.append(Panel(group, title, counts, kind="matrix"))
    return panels


def _stacks(tumour: Tumour, sequences: Sequence[str], settings: WaveletSettings) -> Iterator[_Stack]:
    """Between them they give the settings' `matrices`, in order."""
    by_distance = settings.variant == "mglcm"
    by_scale = settings.variant == "ms-glcm"
    distances = DISTANCES if by_distance else (1,)
    if by_distance or by_scale:
        scan = tumour.scan(sequences[0]).standardised()
        spacing_mm = tumour.grid.spacing_mm
        scales = SCALES_MM if by_scale else (0,)
        values = np.array(
            [filters.gaussian(scan, tumour.box, scale, spacing_mm).take(tumour.voxels) for scale in scales]
        )
    else:
        values = _fused(tumour, sequences, settings)
    lattice = Lattice.of(tumour.inside, max(distances))
    images = lattice.blank(len(values))
    for image, row in zip(images, values, strict=True):
        image[lattice.places] = 1 + np.rint((row - row.min()) * (_TOP / (np.ptp(row) or 1)))
    across = not (by_distance or by_scale or settings.variant == "single-subband")
    for distance in distances:
        yield _Stack(images, lattice.places, lattice.steps(distance * DIRECTIONS), across)


def _fused(tumour: Tumour, sequences: Sequence[str], settings: WaveletSettings) -> np.ndarray:
    """(subbands, voxels). A sequence on its own is not weighted."""
    lattice = Lattice.of(tumour.inside, _MARGIN)
    box = tuple(slice(side.start - _MARGIN, side.stop + _MARGIN) for side in tumour.box)
    weighted = len(sequences) > 1 and not settings.variant.endswith("-fusion")
    gradient = _TextureGradient(tumour, lattice) if weighted else None
    fused = np.zeros((len(settings.matrices), len(lattice.places)))
    for sequence in sequences:
        scan = tumour.scan(sequence).standardised()
        values = np.empty_like(fused)
        weight = np.zeros(len(lattice.places))
        for row, (_, band) in zip(
            values, filters.subbands(scan, box, settings.wavelet, settings.levels), strict=True
        ):
            row[:] = band.take(lattice.places)
            if gradient:
                weight += gradient.of(band.ravel())
        if settings.variant == "maximum-fusion":
            np.copyto(fused, values, where=np.abs(values) > np.abs(fused))
        else:
            values *= weight if gradient else 1 / len(sequences)
            fused += values
    return fused


class _TextureGradient:
    """Medians are taken in the region and at its six neighbours, and nowhere else."""

    def __init__(self, tumour: Tumour, lattice: Lattice) -> None:
        near = ndimage.binary_dilation(np.pad(tumour.inside, _MARGIN))
        self._near = np.flatnonzero(near).astype(np.uint32)
        self._steps = lattice.steps(NEIGHBOURHOOD)
        numbers = np.zeros(near.size, np.intp)
        numbers[self._near] = np.arange(len(self._near))
        self._own = numbers[lattice.places]
        self._spans_mm = 2 * tumour.grid.spacing_mm
        self._sides = [
            (numbers[lattice.places + step], numbers[lattice.places - step])
            for step in lattice.steps(np.eye(3, dtype=int))
        ]

    def of(self, band: np.ndarray) -> np.ndarray:
        """One subband's term."""
        median = medians(band, self._near, self._steps)
        squares = sum(
            ((median.take(ahead) - median.take(behind)) / span) ** 2
            for (ahead, behind), span in zip(self._sides, self._spans_mm, strict=True)
        )
        return np.asarray(np.sqrt(squares / (np.square(median.take(self._own)).sum() or np.inf)))
