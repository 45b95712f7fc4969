"""A mask as named, coloured segments that do not overlap."""

from dataclasses import dataclass

import numpy as np

from engine.imaging.volume import REGION_TITLES, REGIONS, LabelMap, Tissue
from engine.reporting import palette


@dataclass(frozen=True)
class ExportedSegment:
    title: str
    colour: str
    tissues: tuple[Tissue, ...]


def segments_of(mask: LabelMap) -> list[ExportedSegment]:
    """Only those that the mask can speak of. With every region, they are in the order of our labels."""
    regions = mask.regions
    if len(regions) == 1:
        return [ExportedSegment(REGION_TITLES[regions[0]], palette.ONE_REGION, REGIONS[regions[0]])]
    segments = []
    if "TC" in regions:
        title, colour = palette.TISSUES[Tissue.CORE]
        if "ET" in regions:
            segments.append(ExportedSegment(title, colour, (Tissue.CORE,)))
        else:
            segments.append(ExportedSegment(REGION_TITLES["TC"], colour, REGIONS["TC"]))
    if "WT" in regions:
        tissues = (Tissue.OEDEMA,) if "TC" in regions else (Tissue.OEDEMA, Tissue.CORE)
        segments.append(ExportedSegment(*palette.TISSUES[Tissue.OEDEMA], tissues))
    if "ET" in regions:
        segments.append(ExportedSegment(*palette.TISSUES[Tissue.ENHANCING], (Tissue.ENHANCING,)))
    return segments


def numbered(labels: np.ndarray, segments: list[ExportedSegment]) -> np.ndarray:
    """Each voxel's segment, counted from 1."""
    numbers = np.zeros(len(Tissue) + 1, np.uint8)
    for number, segment in enumerate(segments, 1):
        numbers[list(segment.tissues)] = number
    return np.asarray(numbers[labels])
