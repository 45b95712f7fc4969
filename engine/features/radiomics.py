"""PyRadiomics' 960 features of a sequence, as section 2.4 of the radiomics-ensemble paper chooses them."""

from collections.abc import Iterator

import numpy as np

from engine.evaluation.lesions import count_lesions
from engine.features import co_occurrence, filters, first_order, grey_groups, shape
from engine.features.names import GLCM, LOG_SIGMAS_MM, RADIOMICS_IMAGES
from engine.features.protocol import Features, Panel, UnmeasurableError
from engine.features.settings import RadiomicsSettings
from engine.features.tumour import Lattice, Tumour
from engine.imaging.naming import ROLE_TITLES

MOST_LEVELS = 4096
_SPREAD = 100


def extract(tumour: Tumour, settings: RadiomicsSettings) -> Features:
    lattice, form = Lattice.of(tumour.inside), shape.measures(tumour.inside, tumour.grid.spacing_mm)
    parts: list[np.ndarray | list[float]] = [
        [count_lesions(tumour.inside, tumour.grid.voxel_ml, settings.least_lesion_ml)]
    ]
    for sequence in tumour.scans:
        images, statistics = lattice.blank(len(RADIOMICS_IMAGES)), []
        for image, values in zip(images, _filtered(tumour, sequence, settings), strict=True):
            image[lattice.places] = levels = _grey_levels(values, settings.bin_width)
            statistics.append(
                first_order.measures(values, levels, settings.shift, 1000 * tumour.grid.voxel_ml)
            )
        pairs = co_occurrence.measures(images, lattice.places, lattice.steps())[:, : len(GLCM)]
        parts += [form, np.hstack([statistics, pairs, grey_groups.measures(images, lattice)]).ravel()]
    return Features(np.concatenate(parts))


def picture(tumour: Tumour, settings: RadiomicsSettings) -> list[Panel]:
    titles = ["Original", *(f"LoG {sigma} mm" for sigma in LOG_SIGMAS_MM)]
    titles += [name.replace("wavelet-", "Wavelet ") for name in RADIOMICS_IMAGES[len(titles) :]]
    return [
        Panel(
            f"{ROLE_TITLES[sequence]}: the eleven images",
            title,
            tumour.shown(values),
            aspect=tumour.pixel_aspect,
        )
        for sequence in tumour.scans
        for title, values in zip(titles, _filtered(tumour, sequence, settings), strict=True)
    ]


def _filtered(tumour: Tumour, sequence: str, settings: RadiomicsSettings) -> Iterator[np.ndarray]:
    """The region's values in each of `RADIOMICS_IMAGES`."""
    scan, box, voxels = tumour.scan(sequence), tumour.box, tumour.voxels
    scan = scan.standardised(_SPREAD) if settings.standardise else scan.as_stored()
    yield scan.part(box).take(voxels)
    for sigma in LOG_SIGMAS_MM:
        yield (
            filters.laplacian_of_gaussian(scan, box, sigma, tumour.grid.spacing_mm).take(voxels).astype(float)
        )
    for _, band in filters.subbands(scan, box, "coif1", 1, with_low=True):
        yield band.take(voxels)


def _grey_levels(values: np.ndarray, bin_width: float) -> np.ndarray:
    bins = np.floor(values / bin_width)
    bins -= bins.min() - 1
    if bins.max() > MOST_LEVELS:
        raise UnmeasurableError(
            f"A bin width of {bin_width:g} gives {bins.max():,.0f} grey levels, over the limit of "
            f"{MOST_LEVELS:,}. Choose wider bins."
        )
    return np.asarray(bins.astype(np.intp))
