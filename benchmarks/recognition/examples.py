"""Stacks of slices to learn from: real scans, the same with a skull added or removed, and synthetic ones.

All examples of "something else" are synthetic, since the cohorts have only the four sequences.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from benchmarks.recognition.cohorts import ListedCase
from benchmarks.support.degrading import degrade
from engine.imaging.checks.network import OTHER
from engine.imaging.checks.slices import PIXEL_MM, sample_slices
from engine.imaging.grid import Grid
from engine.imaging.phantom import make_phantom
from engine.imaging.skull import has_skull
from engine.imaging.volume import Volume

EITHER_T1 = "t1 or t1ce"
_SLICES = 16
_PHANTOMS = 18
_FIRST_PHANTOM_SEED = 1000  # the tests use lower ones


@dataclass(frozen=True)
class Example:
    slices: np.ndarray
    label: str
    kind: str
    """Examples of one label and kind are drawn equally often."""
    case: str


def examples_of(case: ListedCase, rng: np.random.Generator) -> Iterator[Example]:
    scans = case.scans()
    name = case.folder.name
    for sequence, scan in scans.items():
        slices = _slices(scan)
        if case.cohort == "tumour-types":
            yield _example(slices, sequence, "mixed planes", name)
            continue
        is_head = has_skull(scan)
        if is_head:
            yield _example(slices, sequence, "head", name)
            yield _example(_peeled(slices, rng), sequence, "altered", name)
        else:
            yield _example(slices, sequence, "brain", name)
            thick = _slices(_thickened(scan, int(rng.integers(3, 8))), axis=0)
            yield _example(_with_shell(thick, sequence, rng), sequence, "altered", name)
        if scan.grid.spacing_mm.max() < 4:
            across = _slices(scan, axis=int(rng.integers(1, 3)))
            if not is_head and rng.random() < 0.5:
                across = _with_shell(across, sequence, rng)
            yield _example(across, sequence, "across", name)
        yield _example(_something_else(slices, sequence, rng), OTHER, "synthetic", name)
    if {"t1", "t1ce"} <= scans.keys() and case.cohort == "gliomas":
        yield _example(_subtraction(scans), OTHER, "synthetic", name)


def phantom_examples(rng: np.random.Generator) -> Iterator[Example]:
    """So that the demonstration's cases are recognised. Only their lesions enhance."""
    for number in range(_PHANTOMS):
        size = (1.0, 0.7, 0.0)[number // 3 % 3]
        centre = (rng.choice([-32, 32]), rng.uniform(-40, 25), rng.uniform(10, 30))
        phantom = make_phantom(
            spacing_mm=(2.0, 4.0, 1.5)[number % 3],
            seed=_FIRST_PHANTOM_SEED + number,
            lesions=[(centre, size)] if size else [],
        )
        scans = list(phantom.sequences.items())
        if number % 3 == 0:
            scans += [(role, scan) for role, (scan, _) in degrade(phantom, number, pixel_mm=1.5).items()]
        for sequence, scan in scans:
            label = EITHER_T1 if sequence in ("t1", "t1ce") and not size else sequence
            yield _example(_slices(scan), label, "phantom", f"phantom {number}")


def _example(slices: np.ndarray, label: str, kind: str, case: str) -> Example:
    return Example((slices / slices.max()).astype(np.float16), label, kind, case)


def _slices(scan: Volume, axis: int | None = None) -> np.ndarray:
    slices = sample_slices(scan, _SLICES, axis)
    assert slices is not None
    return slices


def _thickened(scan: Volume, count: int) -> Volume:
    """The cohorts' files have their axial slices along the last axis."""
    whole = scan.grid.shape[2] // count * count
    data = np.mean([scan.data[:, :, start:whole:count] for start in range(count)], axis=0, dtype=np.float32)
    affine = scan.grid.affine @ np.diag([1, 1, count, 1])
    return Volume(np.asarray(data), Grid(data.shape, affine))


def _tissue(slices: np.ndarray) -> np.ndarray:
    bright = slices > 0.08 * np.percentile(slices, 99)
    return np.stack([ndimage.binary_fill_holes(ndimage.binary_closing(plane)) for plane in bright])


def _depth_mm(inside: np.ndarray) -> np.ndarray:
    return np.stack([ndimage.distance_transform_edt(plane, PIXEL_MM) for plane in inside])


def _smooth_noise(shape: tuple[int, ...], pixels: float, rng: np.random.Generator) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), (0, pixels, pixels))
    return np.asarray(noise / noise.std())


def _peeled(slices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A rough brain extraction."""
    peeled = slices * (_depth_mm(_tissue(slices)) > rng.uniform(12, 18))
    return np.asarray(peeled) if np.mean(peeled > 0) > 0.1 else slices


def _with_shell(slices: np.ndarray, sequence: str, rng: np.random.Generator) -> np.ndarray:
    """Fluid, bone, marrow, bone and fat about the brain. Only the fluid depends on the sequence."""
    brain = _tissue(slices)
    fluid = rng.uniform(1, 2.2) if sequence == "t2" else 0.3
    levels = np.array([fluid, 0.1, rng.uniform(0.1, 1.2), 0.1, rng.uniform(0.4, 2.8), 0])
    depths = np.cumsum(rng.uniform([1, 1.5, 1, 1.5, 3], [4, 3, 4, 3, 8]))
    distance = _depth_mm(~brain) * np.exp(0.12 * _smooth_noise(slices.shape, 6, rng))
    shell = ndimage.gaussian_filter(levels[np.searchsorted(depths, distance)], (0, 0.5, 0.5))
    shell *= np.median(slices[brain]) * np.exp(0.2 * _smooth_noise(slices.shape, 1.5, rng))
    return np.where(brain, slices, shell)


def _something_else(slices: np.ndarray, sequence: str, rng: np.random.Generator) -> np.ndarray:
    tissue = _tissue(slices)
    relative = slices / np.median(slices[tissue])
    choice = rng.random()
    if sequence == "t1" or (sequence == "t1ce" and choice < 0.4):
        if choice < 0.8:
            return _ct(relative, tissue, rng)
        return np.asarray(relative.clip(0, 1.3) ** rng.uniform(8, 14))  # white matter alone, as in an FA map
    if choice < 0.8:
        pixels = rng.choice([0, 0.5, 1, 2, 4])
        noise = 1 + rng.uniform(0.03, 0.5) * _smooth_noise(slices.shape, pixels, rng)
        return np.asarray(noise.clip(0.02) * tissue)
    return np.asarray(ndimage.gaussian_filter(relative, (0, 4, 4)) * tissue)  # as coarse as a perfusion map


def _ct(t1: np.ndarray, tissue: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fluid is about 5 HU, grey matter 38, white matter 30 and bone 1,000."""
    white = rng.uniform(26, 38)
    units = np.interp(t1, [0.4, 0.8, 1.1], [rng.uniform(3, 15), 38, white])
    units += rng.uniform(1.5, 4) * _smooth_noise(t1.shape, rng.uniform(0, 0.6), rng)
    if rng.random() < 0.4:
        return np.asarray(units.clip(1) * tissue)
    depth = _depth_mm(tissue)
    units[(depth > rng.uniform(0, 6)) & (depth < rng.uniform(9, 15))] = 1000
    low, high = ((-1000, 2000), (0, 80), (0, 1000), (-100, 200))[rng.integers(4)]
    return np.asarray(np.where(tissue, units, -1000).clip(low, high) - low)


def _subtraction(scans: Mapping[str, Volume]) -> np.ndarray:
    before, after = (scans[role].data.astype(np.float32) for role in ("t1", "t1ce"))
    brain = before > 0
    difference = after / np.median(after[brain]) - before / np.median(before[brain])
    return _slices(Volume((difference + 0.1).clip(0.01, 0.8) * brain, scans["t1"].grid))
