"""Against the method as the manual states it, written slowly."""

import numpy as np
import pytest
import pywt
from scipy import ndimage

from engine.features import co_occurrence
from engine.features.median import NEIGHBOURHOOD, medians
from engine.features.names import BANDS, CO_OCCURRENCE, HARALICK
from engine.features.tumour import DIRECTIONS, Lattice
from tests.features.support import features, random_case, z_scores


def subbands(scan, wavelet, levels):
    transform = reversed(pywt.swtn(z_scores(scan), wavelet, levels, axes=(2, 1, 0)))
    return np.array(
        [one[name.replace("L", "a").replace("H", "d")] for one in transform for name in BANDS[1:]]
    )


def texture_gradient(bands, inside):
    filtered = [ndimage.median_filter(band, 3) for band in bands]
    return sum(np.linalg.norm(np.gradient(one), axis=0) / np.linalg.norm(one[inside]) for one in filtered)


def haralick(counts):
    p = counts / counts.sum()
    i, j = np.indices(p.shape) + 1
    mean_i, mean_j, gap, sums = (
        (p * i).sum(),
        (p * j).sum(),
        abs(i - j),
        np.bincount((i + j).ravel(), p.ravel()),
    )
    return [
        (p * gap**2).sum(),
        (p * (i - mean_i) * (j - mean_j)).sum()
        / np.sqrt((p * (i - mean_i) ** 2).sum() * (p * (j - mean_j) ** 2).sum()),
        (p / (1 + gap**2)).sum(),
        mean_i + mean_j,
        (p * (i + j - mean_i - mean_j) ** 2).sum(),
        -(sums[sums > 0] * np.log2(sums[sums > 0])).sum(),
        (p * (gap - (p * gap).sum()) ** 2).sum(),
    ]


def described(images, inside, *, across, distance=1):
    grey = [np.rint(255 * (one - one[inside].min()) / np.ptp(one[inside])).astype(int) for one in images]
    found = np.zeros((len(grey), 7))
    for step in distance * DIRECTIONS:
        here = (
            np.array(
                [
                    at
                    for at in np.argwhere(inside) + step
                    if inside[tuple(at % inside.shape)] and (at >= 0).all() and (at < inside.shape).all()
                ]
            )
            - step
        )
        for row, first in zip(found, grey, strict=True):
            counts = np.zeros((256, 256))
            for second in grey if across else [first]:
                np.add.at(counts, (first[*here.T], second[*(here + step).T]), 1)
            row += haralick(counts if across else counts + counts.T)
    return found.ravel() / len(DIRECTIONS)


def slowly(case, variant="multispectral", wavelet="db2", levels=2):
    inside, scans = case.reference.data > 0, case.sequences.values()
    if variant == "ms-glcm":
        spaces = [
            [ndimage.gaussian_filter(z_scores(one), sigma, mode="nearest") for sigma in (0, 1, 2, 4)]
            for one in scans
        ]
        return np.concatenate([described(space, inside, across=False) for space in spaces])
    if variant == "mglcm":
        return np.concatenate(
            [described([one.data], inside, across=False, distance=d) for one in scans for d in range(1, 7)]
        )
    bands = np.array([subbands(one, wavelet, levels) for one in scans])
    if variant == "each-sequence":
        return np.concatenate([described(one, inside, across=True) for one in bands])
    if variant == "maximum-fusion":
        fused = np.take_along_axis(bands, abs(bands).argmax(0)[None], 0)[0]
    elif variant == "average-fusion":
        fused = bands.mean(0)
    else:
        fused = sum(texture_gradient(one, inside) * one for one in bands)
    return described(fused, inside, across=variant != "single-subband")


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 98),
        ({"levels": 3, "wavelet": "haar"}, 147),
        ({"variant": "each-sequence", "levels": 1}, 4 * 49),
        ({"variant": "maximum-fusion", "levels": 1, "wavelet": "sym4"}, 49),
        ({"variant": "average-fusion", "levels": 1}, 49),
        ({"variant": "single-subband"}, 98),
        ({"variant": "ms-glcm"}, 4 * 4 * 7),
        ({"variant": "mglcm"}, 4 * 6 * 7),
    ],
)
@pytest.mark.slow
def test_equals_the_slow_statement(changes, count):
    case = random_case(count, (24, 24, 24))
    found = list(features(case, "wavelet", **changes).values())
    assert len(found) == count
    assert found == pytest.approx(slowly(case, **changes), rel=1e-4, abs=1e-5)


def test_two_subbands_of_three_voxels_worked_by_hand():
    lattice = Lattice.of(np.ones((1, 1, 3), bool))
    images = lattice.blank(2)
    images[:, lattice.places] = [[1, 2, 2], [2, 1, 3]]
    # The first subband's 1 is followed by 2 and 1, and its 2 by 2 and 3. No other direction has a pair.
    counts, _ = co_occurrence.matrices(images, lattice.places, lattice.steps(), across=True)
    assert counts.tolist() == [[1, 1, 0], [0, 1, 1], [0, 0, 0]]
    found, _ = co_occurrence.measures(images, lattice.places, lattice.steps(), across=True)
    assert [found[CO_OCCURRENCE.index(name)] for name in HARALICK] == pytest.approx(
        [0.5, 0.5**0.5, 0.75, 3.5, 1.25, 2, 0.25]
    )


def test_medians_are_scipys():
    data = np.random.default_rng(0).integers(0, 40, (12, 13, 14)).astype(float)
    lattice = Lattice.of(np.ones((10, 11, 12), bool))
    found = medians(data.ravel(), lattice.places, lattice.steps(NEIGHBOURHOOD))
    assert (found == ndimage.median_filter(data, 3).ravel()[lattice.places]).all()


def test_one_sequence_is_the_same_alone_as_among_each():
    alone, each = (
        features(random_case(1), "wavelet", ["t2"]),
        features(random_case(1), "wavelet", variant="each-sequence"),
    )
    assert len(alone) == 98
    assert alone.items() <= each.items()
