"""What the viewer draws, as one block of bytes that is the same each time.

Four bytes give the length of a JSON header. Gzipped 8-bit volumes follow it, each with axes towards superior,
anterior and right, the last running fastest. In the header, `volume` is the number of one of them.
"""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from isal import igzip

from engine.clinical.lines import Line, Plane
from engine.imaging.case import Case
from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import REGION_TITLES, REGIONS, LabelMap, Volume
from engine.reporting import palette

_MARGIN_VOXELS = 4
_COLOURS = {
    "agreed": palette.AGREED,
    "missed": palette.MISSED,
    "extra": palette.EXTRA,
    "oneRegion": palette.ONE_REGION,
    "heat": palette.HEAT,
    "borders": palette.EXTRA,
}


@dataclass(frozen=True, eq=False)
class Pane:
    title: str
    colour: str = palette.REFERENCE
    caption: str = ""
    mask: LabelMap | None = None
    is_reference: bool = False
    overlays: Mapping[str, Volume] = field(default_factory=dict)
    supervoxels: Volume | None = None
    legend: Sequence[tuple[str, str]] = ()
    """Titles and colours, if the mask's labels are not tissues."""
    is_solid: bool = False
    """Whether it is drawn in three dimensions."""
    sequences: Mapping[str, Volume] = field(default_factory=dict)
    """Another visit's scans, to show in place of the case's."""


@dataclass(frozen=True)
class Marks:
    midline: Plane
    lines: Sequence[tuple[Line, str]]
    """Diameters with their labels, for the first pane that shows the case's own scans."""


@dataclass(frozen=True, eq=False)
class GreyScan:
    levels: np.ndarray
    """From 0, the background, to 255."""
    low: float
    high: float
    """The intensities that the lowest and the highest level stand for."""
    white: float
    """The level that is shown as white at first."""


class _Volumes:
    """The volumes of one payload, all on one grid. Adding one gives its part of the header."""

    def __init__(self, grid: Grid, pool: ThreadPoolExecutor) -> None:
        self.grid = grid
        self.pool = pool
        self.arrays: list[np.ndarray] = []

    def add(self, voxels: np.ndarray) -> dict[str, Any]:
        self.arrays.append(voxels)
        return {"volume": len(self.arrays) - 1}

    def add_sequences(self, sequences: Mapping[str, Volume]) -> list[dict[str, Any]]:
        scans = self.pool.map(lambda scan: grey_scan(scan, self.grid), sequences.values())
        return [
            {"title": ROLE_TITLES[role], "low": scan.low, "high": scan.high, "white": scan.white}
            | self.add(scan.levels)
            for role, scan in zip(sequences, scans, strict=True)
        ]

    def add_pane(self, pane: Pane) -> dict[str, Any]:
        mask = pane.mask or LabelMap.blank(self.grid)
        heat_maps = self.pool.map(lambda overlay: _heat_levels(overlay, self.grid), pane.overlays.values())
        return self.add(mask.on(self.grid).data) | {
            "title": pane.title,
            "colour": pane.colour,
            "caption": pane.caption,
            "legend": [{"title": title, "colour": colour} for title, colour in pane.legend],
            "isSolid": pane.is_solid,
            "isReference": pane.is_reference,
            "regions": pane.mask.regions if pane.mask else [],
            "borders": self.add(_border_bits(pane.supervoxels, self.grid)) if pane.supervoxels else None,
            "maps": [
                {"title": name.capitalize()} | self.add(levels)
                for name, levels in zip(pane.overlays, heat_maps, strict=True)
            ],
            "sequences": self.add_sequences(pane.sequences),
            "lines": [],
        }


def viewer_payload(
    case: Case,
    panes: Sequence[Pane],
    *,
    identity: str,
    synthetic: bool,
    marks: Marks | None = None,
    for_drawing: bool = False,
) -> bytes:
    """`identity` tells the viewer when it is still on the same case, and so keeps its place."""
    axial = case.grid.axial()
    brain, crop = foreground(case)
    shown = regrid(brain, crop, axial).copy()
    for pane in panes:
        if pane.mask:
            shown |= pane.mask.on(axial).data > 0
    box = bounding_box(shown, _MARGIN_VOXELS) or ()
    grid = axial.cropped(box)

    with ThreadPoolExecutor() as pool:
        volumes = _Volumes(grid, pool)
        sequence_headers = volumes.add_sequences(case.sequences)
        pane_headers = [volumes.add_pane(pane) for pane in panes]
        blobs = list(pool.map(_compress, volumes.arrays))

    own_first = sorted(pane_headers, key=lambda pane: bool(pane["sequences"]))
    centre = tumour_centre([volumes.arrays[pane["volume"]] for pane in own_first])
    header = {
        "mode": "correct" if for_drawing else "compare",
        "marks": None,
        "identity": identity,
        "synthetic": synthetic,
        "shape": grid.shape,
        "spacing": grid.spacing_mm.tolist(),
        "affine": grid.affine[:3].tolist(),
        "fromMm": np.linalg.inv(grid.affine)[:3].tolist(),
        "firstSlice": [side.start for side in box],
        "sliceCount": axial.shape,
        "tumour": centre,
        "sequences": sequence_headers,
        "panes": pane_headers,
        "tissues": [{"title": title, "colour": colour} for title, colour in palette.TISSUES.values()],
        "regions": {
            name: {"title": REGION_TITLES[name], "labels": labels} for name, labels in REGIONS.items()
        },
        "colours": _COLOURS,
    }
    if marks:
        lines = [_line_header(line, label, grid) for line, label in marks.lines]
        own_first[0]["lines"] = lines
        header["mode"] = "present"
        header["marks"] = _midline_header(marks.midline, grid, centre)
        if lines:  # open where the diameters are
            _, row, column = np.mean(lines[0]["ends"], axis=0)
            header["tumour"] = [lines[0]["slice"], int(row), int(column)]
    return _packed(header, blobs)


def mask_payload(mask: LabelMap, header: Mapping[str, Any]) -> bytes:
    """A new mask for the first pane of a viewer that is open. It may be cropped."""
    axial = mask.on(mask.grid.axial())
    place = {"first_mm": axial.grid.affine[:3, 3].tolist(), "shape": axial.grid.shape}
    return _packed({**header, **place}, [_compress(axial.data)])


def grey_scan(scan: Volume, grid: Grid) -> GreyScan:
    data = regrid(scan.data, scan.grid, grid)
    signal = data != scan.background
    sample = data[::2, ::2, ::2][signal[::2, ::2, ::2]]
    low, white, high = np.percentile(sample if sample.size else data, [0.5, 99.8, 99.99]).tolist()
    low = min(low, 0.0)
    per_level = (high - low) / 255 or 1.0
    levels = ((data - np.float32(low)) / np.float32(per_level) + 0.5).clip(0, 255).astype(np.uint8)
    levels[~signal] = 0
    white_level = float(np.clip(1.05 * (white - low) / per_level, 1, 255))
    return GreyScan(levels, low=low, high=high, white=white_level)


def tumour_centre(masks: Sequence[np.ndarray]) -> list[int] | None:
    """A voxel of the first mask with any tumour, in the middle of its fullest axial slice."""
    for mask in masks:
        areas = np.count_nonzero(mask, axis=(1, 2))
        if areas.any():
            points = np.argwhere(mask[areas.argmax()])
            nearest = np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()
            return [int(areas.argmax()), *points[nearest].tolist()]
    return None


def _packed(header: Mapping[str, Any], blobs: Sequence[bytes]) -> bytes:
    text = json.dumps({**header, "lengths": [len(blob) for blob in blobs]}).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *blobs])


def _line_header(line: Line, label: str, grid: Grid) -> dict[str, Any]:
    ends = np.array([np.linalg.solve(grid.affine, [*end, 1])[:3] for end in line])
    return {"ends": ends.tolist(), "slice": round(ends[:, 0].mean()), "text": label}


def _midline_header(midline: Plane, grid: Grid, centre: list[int] | None) -> dict[str, Any]:
    """The midline as three numbers, which give a point's third index from its first two and 1."""
    slopes = np.array(midline.normal) @ grid.affine[:3, :3]
    offset = float(midline.right_of(grid.affine[:3, 3]))
    return {
        "midline": (-np.array([*slopes[:2], offset]) / slopes[2]).tolist(),
        "onLeft": centre is not None and bool(slopes @ centre + offset < 0),
    }


def _compress(volume: np.ndarray) -> bytes:
    return igzip.compress(volume.tobytes(), compresslevel=1, mtime=0)


def _border_bits(supervoxels: Volume, grid: Grid) -> np.ndarray:
    """Bit n is set where the next voxel along axis n is in another supervoxel."""
    numbers = regrid(supervoxels.data, supervoxels.grid, grid)
    bits = np.zeros(grid.shape, np.uint8)
    for axis in range(3):
        along = numbers.swapaxes(0, axis)
        bits.swapaxes(0, axis)[:-1] |= (along[1:] != along[:-1]).view(np.uint8) << axis
    return bits


def _heat_levels(overlay: Volume, grid: Grid) -> np.ndarray:
    return np.asarray((regrid(overlay.data, overlay.grid, grid, smooth=True) * 255 + 0.5).astype(np.uint8))
