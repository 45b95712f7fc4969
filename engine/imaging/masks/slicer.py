"""3D Slicer's .seg.nrrd: an NRRD whose header names each segment, its layer and its value."""

from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from engine.imaging.formats.image_file import ImageFile, explained
from engine.imaging.masks.segments import Segment
from engine.imaging.naming import suffix_of


def slicer_segments(path: Path, image: ImageFile) -> list[Segment]:
    """Returns no segments for any other image."""
    if suffix_of(path.name) not in (".nrrd", ".nhdr"):
        return []
    import nrrd

    header = nrrd.read_header(str(path))
    indices = list(takewhile(partial(_has_segment, header), count()))
    with explained(image.name, (ValueError,), "Slicer"):
        # Before version 4.11, each segment had a layer to itself, and neither key was written.
        layers = [int(header.get(f"Segment{index}_Layer", index)) for index in indices]
        values = [int(header.get(f"Segment{index}_LabelValue", 0)) for index in indices]
    have_own_values = all(values) and len(set(values)) == len(values)

    @lru_cache(maxsize=1)
    def layer(number: int) -> np.ndarray:
        return image.voxels(number)[0]

    def voxels(index: int) -> np.ndarray:
        data = layer(layers[index])
        return np.asarray(data == values[index] if values[index] else data != 0)

    return [
        Segment(
            number=values[index] if have_own_values else index + 1,
            name=str(header.get(f"Segment{index}_Name", "")),
            voxels=partial(voxels, index),
        )
        for index in indices
    ]


def _has_segment(header: Mapping[str, Any], index: int) -> bool:
    return f"Segment{index}_ID" in header or f"Segment{index}_Name" in header
