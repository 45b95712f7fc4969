"""PyRadiomics' 960 features of a sequence, as section 2.4 of the radiomics-ensemble paper chooses them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba import get_num_threads

from engine.evaluation.lesions import count_lesions
from engine.features import co_occurrence, filters, first_order, grey_groups, shape
from engine.features.names import BANDS, GLCM, LOG_SIGMAS_MM, RADIOMICS_IMAGES
from engine.features.protocol import Features, Panel, UnmeasurableError
from engine.features.settings import RadiomicsSettings
from engine.features.tumour import Lattice, Scan, Tumour
from engine.imaging.naming import ROLE_TITLES

MOST_LEVELS = 4096
_SPREAD = 100
_BATCHES = RADIOMICS_IMAGES[:2], RADIOMICS_IMAGES[2:3], RADIOMICS_IMAGES[3:7], RADIOMICS_IMAGES[7:]
"""Of about equal work, for threads. Wavelets that share their first pass stay together."""
_MOST_THREADS = len(_BATCHES)


def extract(tumour: Tumour, settings: RadiomicsSettings) -> Features:
    lattice, grid, textures = Lattice.of(tumour.inside), tumour.grid, []

    def first_orders(names: Sequence[str], images: np.ndarray, scan: Scan) -> list[list[float]]:
        found = []
        for name, values in zip(names, _filtered(tumour, scan, names), strict=True):
            images[RADIOMICS_IMAGES.index(name), lattice.places] = levels = _grey_levels(
                values, settings.bin_width
            )
            found.append(first_order.measures(values, levels, settings.shift, 1000 * grid.voxel_ml))
        return found

    with ThreadPoolExecutor(min(get_num_threads(), _MOST_THREADS)) as pool:
        form = pool.submit(shape.measures, tumour.inside, grid.spacing_mm)
        count = pool.submit(count_lesions, tumour.inside, grid.voxel_ml, settings.least_lesion_ml)
        for sequence in tumour.scans:
            images = lattice.blank(len(RADIOMICS_IMAGES))
            parts = pool.map(
                partial(first_orders, images=images, scan=_scan(tumour, sequence, settings)), _BATCHES
            )
            statistics = [row for rows in parts for row in rows]
            pairs = co_occurrence.measures(images, lattice.places, lattice.steps())[:, : len(GLCM)]
            textures += [
                form.result(),
                np.hstack([statistics, pairs, grey_groups.measures(images, lattice)]).ravel(),
            ]
    return Features(np.concatenate([[count.result()], *textures]))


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
        for title, values in zip(
            titles, _filtered(tumour, _scan(tumour, sequence, settings), RADIOMICS_IMAGES), strict=True
        )
    ]


def _scan(tumour: Tumour, sequence: str, settings: RadiomicsSettings) -> Scan:
    return (
        tumour.scan(sequence).standardised(_SPREAD)
        if settings.standardise
        else tumour.scan(sequence).as_stored()
    )


def _filtered(tumour: Tumour, scan: Scan, names: Sequence[str]) -> Iterator[np.ndarray]:
    """The region's values in some of `RADIOMICS_IMAGES`, in their order."""
    box, voxels = tumour.box, tumour.voxels
    if "original" in names:
        yield scan.part(box).take(voxels)
    for name, sigma in zip(RADIOMICS_IMAGES[1:], LOG_SIGMAS_MM, strict=False):
        if name in names:
            yield (
                filters.laplacian_of_gaussian(scan, box, sigma, tumour.grid.spacing_mm)
                .take(voxels)
                .astype(float)
            )
    if bands := [band for band in BANDS if f"wavelet-{band}" in names]:
        yield from (image.take(voxels) for _, image in filters.subbands(scan, box, "coif1", 1, bands))


def _grey_levels(values: np.ndarray, bin_width: float) -> np.ndarray:
    bins = np.floor(values / bin_width)
    bins -= bins.min() - 1
    if bins.max() > MOST_LEVELS:
        raise UnmeasurableError(
            f"A bin width of {bin_width:g} gives {bins.max():,.0f} grey levels, over the limit of "
            f"{MOST_LEVELS:,}. Choose wider bins."
        )
    return np.asarray(bins.astype(np.intp))
