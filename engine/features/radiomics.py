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
    lattice = Lattice.of(tumour.inside)
    grid = tumour.grid

    def first_orders(names: Sequence[str], images: np.ndarray, scan: Scan) -> list[list[float]]:
        """Also writes the grey levels of each filtered image into `images`."""
        rows = []
        for name, values in zip(names, _filtered(tumour, scan, names), strict=True):
            levels = _grey_levels(values, settings.bin_width)
            images[RADIOMICS_IMAGES.index(name), lattice.places] = levels
            rows.append(first_order.measures(values, levels, settings.shift, 1000 * grid.voxel_ml))
        return rows

    values = []
    with ThreadPoolExecutor(min(get_num_threads(), _MOST_THREADS)) as pool:
        shape_measures = pool.submit(shape.measures, tumour.inside, grid.spacing_mm)
        lesion_count = pool.submit(count_lesions, tumour.inside, grid.voxel_ml, settings.least_lesion_ml)
        for sequence in tumour.scans:
            images = lattice.blank(len(RADIOMICS_IMAGES))
            scan = _scan(tumour, sequence, settings)
            batches = pool.map(partial(first_orders, images=images, scan=scan), _BATCHES)
            statistics = [row for rows in batches for row in rows]
            glcm = co_occurrence.measures(images, lattice.places, lattice.steps())[:, : len(GLCM)]
            groups = grey_groups.measures(images, lattice)
            values.append(shape_measures.result())
            values.append(np.hstack([statistics, glcm, groups]).ravel().tolist())
    return Features(np.concatenate([[lesion_count.result()], *values]))


def picture(tumour: Tumour, settings: RadiomicsSettings) -> list[Panel]:
    titles = ["Original", *(f"LoG {sigma} mm" for sigma in LOG_SIGMAS_MM)]
    titles += [name.replace("wavelet-", "Wavelet ") for name in RADIOMICS_IMAGES[len(titles) :]]
    panels = []
    for sequence in tumour.scans:
        group = f"{ROLE_TITLES[sequence]}: the eleven images"
        images = _filtered(tumour, _scan(tumour, sequence, settings), RADIOMICS_IMAGES)
        for title, values in zip(titles, images, strict=True):
            panels.append(Panel(group, title, tumour.shown(values), aspect=tumour.pixel_aspect))
    return panels


def _scan(tumour: Tumour, sequence: str, settings: RadiomicsSettings) -> Scan:
    scan = tumour.scan(sequence)
    return scan.standardised(_SPREAD) if settings.standardise else scan.as_stored()


def _filtered(tumour: Tumour, scan: Scan, names: Sequence[str]) -> Iterator[np.ndarray]:
    """The region's values in some of `RADIOMICS_IMAGES`, in their order."""
    box = tumour.box
    voxels = tumour.voxels
    if "original" in names:
        yield scan.part(box).take(voxels)
    for name, sigma in zip(RADIOMICS_IMAGES[1:], LOG_SIGMAS_MM, strict=False):
        if name in names:
            image = filters.laplacian_of_gaussian(scan, box, sigma, tumour.grid.spacing_mm)
            yield image.take(voxels).astype(float)
    bands = [band for band in BANDS if f"wavelet-{band}" in names]
    if bands:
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
