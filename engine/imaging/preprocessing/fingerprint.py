"""512 bits that tell a scan from others, whatever its name, orientation or intensity scale.

The brain's intensities at 4 mm are replaced by their ranks, and their power spectrum is summed over
the 48 ways to turn and mirror a cube. Each bit says if a frequency is stronger than the trend.
The phases and the strengths themselves are gone, so no picture can be rebuilt.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from engine.imaging.case import Case
from engine.imaging.grid import regrid
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import Volume

Fingerprint = Mapping[str, str]
"""Each sequence's bits, in hexadecimal."""

BITS = 512
MOST_DIFFERING_BITS = 150
"""Scans of different patients differ in about 252 bits, with a deviation of 14."""
_SIDE, _VOXEL_MM = 48, 4.0
_LOWEST_CYCLES = 7
_TREND_DEGREE = 4
_LEAST_LEVELS = 32  # a scan with fewer has too little detail to be told from others
_ROWS_AT_ONCE = 2000


def fingerprint_of(case: Case) -> dict[str, str]:
    _, crop = foreground(case)
    half = crop.respaced(_VOXEL_MM / 2)
    coarse = crop.respaced(_VOXEL_MM)

    def shrunk(data: np.ndarray) -> np.ndarray:
        return regrid(regrid(data, crop, half, smooth=True), half, coarse, smooth=True)

    def bits_of(scan: Volume) -> str | None:
        data = regrid(scan.data, scan.grid, crop)
        inside = shrunk((data != scan.background).view(np.uint8)) > 0.99
        _, levels, counts = np.unique(shrunk(data)[inside], return_inverse=True, return_counts=True)
        if len(counts) < _LEAST_LEVELS:
            return None
        ranks = np.zeros(coarse.shape, np.float32)
        ranks[inside] = (counts.cumsum() - counts / 2 - len(levels) / 2)[levels]
        power = np.abs(np.fft.fftn(ranks, (_SIDE,) * 3, axes=(0, 1, 2))).ravel() ** 2
        orbits, chosen, trends = _frequencies()
        strength = np.log(np.bincount(orbits, power)[chosen] / np.bincount(orbits)[chosen] + 1e-9)
        peculiar = strength - trends @ (trends.T @ strength)
        return np.packbits(peculiar > np.median(peculiar)).tobytes().hex()

    with ThreadPoolExecutor() as pool:
        prints = zip(case.sequences, pool.map(bits_of, case.sequences.values()), strict=True)
        return {name: bits for name, bits in prints if bits}


@cache
def _frequencies() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frequency's number, which its turned and mirrored twins share; the numbers that give bits;
    and an orthonormal basis of the smooth trends over those, which all brains have in common."""
    cycles = np.minimum(np.arange(_SIDE), _SIDE - np.arange(_SIDE))
    triples = np.sort(np.reshape(np.meshgrid(cycles, cycles, cycles), (3, -1)), axis=0)
    # Along the axes, all brains and all scanners have the same peaks.
    kinds = np.array(list(combinations_with_replacement(range(1, _SIDE // 2), 3)))
    radii = np.square(kinds).sum(axis=1)
    chosen = kinds[np.argsort(radii, kind="stable")][np.sort(radii) >= _LOWEST_CYCLES**2][:BITS]
    scaled = np.column_stack([np.ones(BITS), chosen / chosen.max()])
    powers = [scaled[:, axes].prod(axis=1) for axes in combinations_with_replacement(range(4), _TREND_DEGREE)]
    orbits = np.ravel_multi_index(tuple(triples), (_SIDE,) * 3)
    numbers = np.ravel_multi_index(tuple(chosen.T), (_SIDE,) * 3)
    return np.asarray(orbits), np.asarray(numbers), np.linalg.qr(np.column_stack(powers)).Q


def first_matches(these: Sequence[Fingerprint], those: Sequence[Fingerprint]) -> np.ndarray:
    """For each of `these`, the index of the first of `those` that shares a scan with it, or -1."""
    found = np.full(len(these), len(those))
    for name in set().union(*these) & set().union(*those):
        rows, ours = _signs(these, name)
        columns, theirs = _signs(those, name)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = slice(start, start + _ROWS_AT_ONCE)
            same = ours[batch] @ theirs.T >= BITS - 2 * MOST_DIFFERING_BITS
            first = np.where(same.any(axis=1), columns[same.argmax(axis=1)], len(those))
            found[rows[batch]] = np.minimum(found[rows[batch]], first)
    return np.where(found < len(those), found, -1)


def _signs(prints: Sequence[Fingerprint], name: str) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the fingerprints that have this sequence, and its bits in them as -1 and 1."""
    holders = [index for index, fingerprint in enumerate(prints) if name in fingerprint]
    packed = np.frombuffer(bytes.fromhex("".join(prints[index][name] for index in holders)), np.uint8)
    return np.array(holders), np.unpackbits(packed).reshape(-1, BITS).astype(np.float32) * 2 - 1
