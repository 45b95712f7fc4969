"""What the viewer draws, as one block of bytes that is the same each time.

Four bytes give the length of a JSON header. Gzipped 8-bit volumes follow it, sequences, masks,
overlays and borders, each with axes towards superior, anterior and right, the last running fastest.
"""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from isal import igzip

from engine.imaging.case import Case
from engine.imaging.grid import Grid, bounding_box, regrid
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.preprocessing.preparation import foreground
from engine.imaging.volume import REGION_TITLES, REGIONS, LabelMap, Volume
from engine.reporting import palette

if TYPE_CHECKING:
    from engine.clinical.diameters import Line
    from engine.clinical.midline import Plane

_MARGIN_VOXELS = 4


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
    """Drawn in three dimensions."""


@dataclass(frozen=True)
class Marks:
    midline: "Plane"
    lines: Sequence[tuple["Line", str]]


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
        scans = list(pool.map(lambda scan: grey_levels(scan, grid), case.sequences.values()))
        masks = [pane.mask.on(grid).data if pane.mask else np.zeros(grid.shape, np.uint8) for pane in panes]
        overlays = pool.map(
            lambda one: _heat_levels(one, grid), [one for pane in panes for one in pane.overlays.values()]
        )
        borders = pool.map(
            lambda one: _border_bits(one, grid), filter(None, (pane.supervoxels for pane in panes))
        )
        blobs = list(pool.map(_compress, [*(levels for levels, _ in scans), *masks, *overlays, *borders]))
    centre = tumour_centre(masks)
    drawn = marks and _marks(marks, grid, centre)
    if drawn and drawn["lines"]:  # open where the diameters are
        centre = [
            drawn["lines"][0]["slice"],
            *np.mean(drawn["lines"][0]["ends"], axis=0)[1:].astype(int).tolist(),
        ]
    header = {
        "mode": "present" if marks else "correct" if for_drawing else "compare",
        "marks": drawn,
        "identity": identity,
        "synthetic": synthetic,
        "shape": grid.shape,
        "spacing": grid.spacing_mm.tolist(),
        "affine": grid.affine[:3].tolist(),
        "fromMm": np.linalg.inv(grid.affine)[:3].tolist(),
        "firstSlice": [side.start for side in box],
        "sliceCount": axial.shape,
        "tumour": centre,
        "sequences": [
            {"title": ROLE_TITLES[name], **scale}
            for name, (_, scale) in zip(case.sequences, scans, strict=True)
        ],
        "panes": [
            {
                "title": pane.title,
                "colour": pane.colour,
                "caption": pane.caption,
                "legend": [{"title": title, "colour": colour} for title, colour in pane.legend],
                "isSolid": pane.is_solid,
                "isReference": pane.is_reference,
                "regions": pane.mask.regions if pane.mask else [],
                "borders": pane.supervoxels and {},
                "maps": [{"title": name.capitalize()} for name in pane.overlays],
            }
            for pane in panes
        ],
        "tissues": [{"title": title, "colour": colour} for title, colour in palette.TISSUES.values()],
        "regions": {
            name: {"title": REGION_TITLES[name], "labels": labels} for name, labels in REGIONS.items()
        },
        "colours": {
            "agreed": palette.AGREED,
            "missed": palette.MISSED,
            "extra": palette.EXTRA,
            "oneRegion": palette.ONE_REGION,
            "heat": palette.HEAT,
            "borders": palette.EXTRA,
        },
    }
    return _packed(header, blobs)


def mask_payload(mask: LabelMap, header: Mapping[str, Any]) -> bytes:
    """A new mask for the first pane of a viewer that is open. It may be cropped."""
    axial = mask.on(mask.grid.axial())
    place = {"first_mm": axial.grid.affine[:3, 3].tolist(), "shape": axial.grid.shape}
    return _packed({**header, **place}, [_compress(axial.data)])


def _packed(header: Mapping[str, Any], blobs: Sequence[bytes]) -> bytes:
    text = json.dumps({**header, "lengths": [len(blob) for blob in blobs]}).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *blobs])


def _marks(marks: Marks, grid: Grid, centre: list[int] | None) -> dict[str, Any]:
    """In indices. The midline gives the third from the first two and 1."""
    slopes = np.array(marks.midline.normal) @ grid.affine[:3, :3]
    offset, lines = float(marks.midline.right_of(grid.affine[:3, 3])), []
    for ends_mm, text in marks.lines:
        ends = np.linalg.solve(grid.affine, np.column_stack([ends_mm, [1, 1]]).T)[:3].T
        lines.append({"ends": ends.tolist(), "slice": round(ends[:, 0].mean()), "text": text})
    on_left = centre is not None and bool(slopes @ centre + offset < 0)
    return {
        "midline": (-np.array([*slopes[:2], offset]) / slopes[2]).tolist(),
        "lines": lines,
        "onLeft": on_left,
    }


def _compress(volume: np.ndarray) -> bytes:
    return igzip.compress(volume.tobytes(), compresslevel=1, mtime=0)


def _border_bits(supervoxels: Volume, grid: Grid) -> np.ndarray:
    """Bit n is set where the next voxel along axis n is in another supervoxel."""
    numbers, bits = regrid(supervoxels.data, supervoxels.grid, grid), np.zeros(grid.shape, np.uint8)
    for axis in range(3):
        along = numbers.swapaxes(0, axis)
        bits.swapaxes(0, axis)[:-1] |= (along[1:] != along[:-1]).view(np.uint8) << axis
    return bits


def _heat_levels(overlay: Volume, grid: Grid) -> np.ndarray:
    return np.asarray((regrid(overlay.data, overlay.grid, grid, smooth=True) * 255 + 0.5).astype(np.uint8))


def grey_levels(scan: Volume, grid: Grid) -> tuple[np.ndarray, dict[str, float]]:
    """Levels from 0 to 255; the intensities at both ends; and the level to open as white."""
    data = regrid(scan.data, scan.grid, grid)
    signal = data != scan.background
    sample = data[::2, ::2, ::2][signal[::2, ::2, ::2]]
    low, white, high = np.percentile(sample if sample.size else data, [0.5, 99.8, 99.99]).tolist()
    low = min(low, 0.0)
    per_level = (high - low) / 255 or 1.0
    levels = ((data - np.float32(low)) / np.float32(per_level) + 0.5).clip(0, 255).astype(np.uint8)
    levels *= signal
    return levels, {"low": low, "high": high, "white": min(255.0, 1.05 * (white - low) / per_level)}


def tumour_centre(masks: Sequence[np.ndarray]) -> list[int] | None:
    """A voxel of the first mask with any tumour, in the middle of its fullest axial slice."""
    for mask in masks:
        areas = np.count_nonzero(mask, axis=(1, 2))
        if areas.any():
            points = np.argwhere(mask[areas.argmax()])
            nearest = np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()
            return [int(areas.argmax()), *points[nearest].tolist()]
    return None
