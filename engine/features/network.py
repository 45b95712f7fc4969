"""A tumour's axial slices as networks of windows: section 3.3 of the complex-network paper.

Half-overlapping windows are nodes. Each is linked to those of its eight neighbours that are alike in
mean intensity and in entropy. docs/features.md lists what is our reading.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit, prange
from numpy.lib.stride_tricks import sliding_window_view

from engine.features.co_occurrence import weighted_log
from engine.features.names import NETWORK
from engine.features.protocol import Features, Panel, UnmeasurableError
from engine.features.settings import NetworkSettings
from engine.features.tumour import Tumour
from engine.imaging.naming import ROLE_TITLES

_AROUND = np.array([(0, down, along) for down in (-1, 0, 1) for along in (-1, 0, 1) if down or along])
_GREY_AT_MEAN = 96
_GREY_PER_DEVIATION = 32  # 0 to 255 is from 3 deviations below the mean to 5 above
_ENTROPY_LEVELS = 64
_ROUNDING = 1e-9  # entropies take few values, and often differ by just the threshold


@dataclass(frozen=True, eq=False)
class Windows:
    """The nodes of all slices, slice by slice."""

    grey: np.ndarray
    """The region's box with a margin of half a window, from 0 to 255."""
    corners: np.ndarray
    """(nodes, 3): each one's first pixel in `grey`."""
    intensity: np.ndarray
    entropy: np.ndarray
    neighbours: np.ndarray
    """(nodes, 8). A node stands in for each neighbour that it lacks."""

    def links(self, settings: NetworkSettings) -> np.ndarray:
        """As `neighbours`, for those that are alike."""
        alike = self.differences(self.intensity) <= settings.intensity_threshold + _ROUNDING
        alike &= self.differences(self.entropy) <= settings.entropy_threshold + _ROUNDING
        return np.where(alike, self.neighbours, np.arange(len(alike))[:, None])

    def differences(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(values[self.neighbours] - values[:, None]))


def windows_of(tumour: Tumour, sequence: str, window: int) -> Windows:
    """The windows that lie at least half in the region, counted from the corner of its box."""
    stride = window // 2
    scan = tumour.scan(sequence).standardised()
    margins = [(0, 0), *((stride, stride + -size % stride) for size in tumour.inside.shape[1:])]
    indices = [
        np.arange(side.start - before, side.stop + after).clip(0, size - 1)
        for side, (before, after), size in zip(tumour.box, margins, scan.data.shape, strict=True)
    ]
    grey = np.rint(_GREY_AT_MEAN + _GREY_PER_DEVIATION * scan.part(indices)).clip(0, 255).astype(np.uint8)
    grey[scan.as_stored().part(indices) == scan.background] = 0

    def tiles(image: np.ndarray) -> np.ndarray:
        return sliding_window_view(image, (window, window), (1, 2))[:, ::stride, ::stride]

    is_node = 2 * tiles(np.pad(tumour.inside, margins)).sum((3, 4), dtype=np.int16) >= window**2
    if not is_node.any():
        raise UnmeasurableError(f"The region fills half of no window of {window} x {window} pixels.")
    pixels = tiles(grey)[is_node].reshape(-1, window**2)
    places = np.argwhere(is_node)
    own = np.arange(len(places))
    numbers = np.full(np.add(is_node.shape, 2), -1)
    numbers[*(places + 1).T] = own
    around = numbers[*np.moveaxis(places[:, None] + 1 + _AROUND, 2, 0)]
    return Windows(
        grey,
        places * [1, stride, stride],
        pixels.mean(1),
        _entropies(pixels // (256 // _ENTROPY_LEVELS)),
        np.where(around < 0, own[:, None], around),
    )


def extract(tumour: Tumour, settings: NetworkSettings) -> Features:
    values = []
    rows = []
    for sequence in tumour.scans:
        windows = windows_of(tumour, sequence, settings.window)
        slices, starts, counts = np.unique(windows.corners[:, 0], return_index=True, return_counts=True)
        by_slice = _measures(windows, windows.links(settings), starts, counts)
        # By their nodes, so that the few windows at a tumour's poles do not count as much as its middle.
        means = np.ma.average(np.ma.masked_invalid(by_slice), axis=0, weights=counts)
        values.append(np.ma.filled(means, np.nan))
        for height_mm, count, measures in zip(_heights_mm(tumour, slices), counts, by_slice, strict=True):
            row: dict[str, Any] = {
                "sequence": sequence,
                "z_mm": round(float(height_mm), 3),
                "nodes": int(count),
            }
            for name, value in zip(NETWORK, measures, strict=True):
                row[name] = None if np.isnan(value) else float(value)
            rows.append(row)
    return Features(np.concatenate(values), rows)


def _heights_mm(tumour: Tumour, slices: np.ndarray) -> np.ndarray:
    """The world's z at the middle of some slices of the tumour's box."""
    y, x = np.subtract(tumour.grid.shape[1:], 1) / 2
    middles = [(tumour.box[0].start + index, y, x, 1) for index in slices]
    return np.asarray(middles @ tumour.grid.affine[2])


def picture(tumour: Tumour, settings: NetworkSettings) -> list[Panel]:
    panels = []
    for sequence in tumour.scans:
        windows = windows_of(tumour, sequence, settings.window)
        widest = np.bincount(windows.corners[:, 0]).argmax()
        nodes = np.flatnonzero(windows.corners[:, 0] == widest)
        links = windows.links(settings)[nodes] - nodes[0]
        starts, sides = np.nonzero(links > np.arange(len(nodes))[:, None])
        panels.append(
            Panel(
                "The window graph on the tumour's widest slice",
                f"{ROLE_TITLES[sequence]}: {len(nodes):,} nodes, {len(starts):,} links",
                windows.grey[widest].astype(float),
                aspect=tumour.pixel_aspect,
                nodes=windows.corners[nodes, 1:] + (settings.window - 1) / 2,
                links=np.column_stack([starts, links[starts, sides]]),
            )
        )
    return panels


def _measures(windows: Windows, links: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The measures of `NETWORK`, with a row for each slice."""

    def mean(by_node: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(by_node, starts) / counts)

    distances, reached = _paths(links, starts, counts)
    steps = mean(distances)
    others = mean(reached - 1)
    return np.column_stack(
        [
            mean((links != np.arange(len(links))[:, None]).sum(1)),
            np.divide(steps, others, out=np.full(len(counts), np.nan), where=others > 0),
            mean(windows.intensity),
            # A shortest path of d steps passes d - 1 nodes, whichever path it is.
            (steps - others) / np.maximum((counts - 1) * (counts - 2), 1),
            mean(np.log2(np.repeat(counts, counts) / reached)),
        ]
    )


@njit(cache=True, nogil=True)
def _entropies(levels: np.ndarray) -> np.ndarray:
    found = np.empty(len(levels))
    counts = np.zeros(_ENTROPY_LEVELS)
    size = levels.shape[1]
    for node in range(len(levels)):
        for level in levels[node]:
            counts[level] += 1
        logs = 0.0
        for level in levels[node]:
            logs += weighted_log(counts[level])
            counts[level] = 0
        found[node] = (weighted_log(float(size)) - logs) / size
    return found


@njit(cache=True, nogil=True, parallel=True)
def _paths(links: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the sum of its distances to those that it reaches, and their number with itself."""
    distances = np.empty(len(links), np.int64)
    reached = np.empty(len(links), np.int64)
    for index in prange(len(starts)):
        nodes = slice(starts[index], starts[index] + counts[index])
        _spread(links[nodes], starts[index], distances[nodes], reached[nodes])
    return distances, reached


@njit(cache=True, nogil=True)
def _spread(links: np.ndarray, first: int, distances: np.ndarray, reached: np.ndarray) -> None:
    """Breadth-first searches from 64 nodes at once, each with one bit of a word."""
    count = len(links)
    distances[:] = 0
    reached[:] = 1
    for start in range(0, count, 64):
        seen = np.zeros(count, np.uint64)
        grown = np.zeros(count, np.uint64)
        for node in range(start, min(start + 64, count)):
            seen[node] = np.uint64(1) << np.uint64(node - start)
        distance = 0
        arrivals = 1
        while arrivals:
            distance += 1
            arrivals = 0
            for node in range(count):
                word = seen[node]
                for side in range(8):
                    word |= seen[np.uint32(links[node, side] - first)]
                grown[node] = word
                new = _bits(word ^ seen[node])
                distances[node] += distance * new
                reached[node] += new
                arrivals += new
            seen, grown = grown, seen


@njit(cache=True, nogil=True)
def _bits(word: np.uint64) -> np.int64:
    count = np.int64(0)
    while word:  # the compiler makes one instruction of this
        word &= word - np.uint64(1)
        count += 1
    return count
