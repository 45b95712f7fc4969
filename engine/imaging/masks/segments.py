"""Masks made of named segments, which may overlap: Slicer's, DICOM's, and a file for each label."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.formats.label_names import Meaning, meaning_of, regions_of
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import GivenMask, mask_of_values
from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap
from engine.wording import listed

_DEFAULT_NAME = re.compile(r"(segment|segmentation|label|roi|mask)?[\W_]*\d*", re.IGNORECASE)
_LEAST_SHARE_INSIDE = 0.9


@dataclass(frozen=True)
class Segment:
    number: int
    """What a mapping such as 1=core calls it."""
    name: str
    voxels: Callable[[], np.ndarray]
    """Gives booleans on the mask's grid. A segment that is left out is never read."""

    @property
    def meaning(self) -> Meaning | None:
        return meaning_of(self.name)


def mask_of_segments(segments: Sequence[Segment], grid: Grid, name: str, scheme: Scheme | None) -> GivenMask:
    """Reads segments by their names. The scheme serves only where those do not say which tissue is meant."""
    used = [segment for segment in segments if segment.meaning is not Meaning.NOT_TUMOUR]
    meanings = {segment.meaning for segment in used}
    regions = () if None in meanings else regions_of([meaning for meaning in meanings if meaning])
    is_vague = Meaning.TUMOUR in meanings
    has_default_names = bool(used) and all(_DEFAULT_NAME.fullmatch(segment.name) for segment in used)

    if regions and not (scheme and is_vague):
        given = _by_names(used, grid, name, regions)
        if scheme:
            text = f"{name} is read by the names of its segments, and not as {scheme.title}."
            given = replace(given, warnings=(Caution(Concern.LABELS_ASSUMED, text),))
    elif used and (scheme or has_default_names):
        given = _by_numbers(used, grid, name, scheme)
    else:
        raise unclear_segments(segments, name)
    return with_left_out(given, [segment for segment in segments if segment not in used])


def unclear_segments(segments: Sequence[Segment], name: str) -> InputError:
    if not segments:
        return InputError(f"{name} holds no segments. Export it again.")
    found = ", ".join(f"{segment.number} '{segment.name}'" for segment in segments)
    return InputError(
        f"{name} has the segments {found}, whose names do not say which is which part of the tumour. "
        "Call them enhancing, necrosis, oedema or whole tumour, or map their numbers, "
        "such as 1=enhancing,2=core,3=oedema,4=ignore (--labels)."
    )


def with_left_out(given: GivenMask, segments: Sequence[Segment]) -> GivenMask:
    if not segments:
        return given
    names = listed([f"'{segment.name}'" for segment in segments])
    text = f"Left out of {given.name}, as no part of the tumour: {names}."
    return replace(given, warnings=(*given.warnings, Caution(Concern.FILE_LEFT_OUT, text)))


def _by_names(segments: Sequence[Segment], grid: Grid, name: str, regions: tuple[str, ...]) -> GivenMask:
    drawn: dict[Meaning, np.ndarray] = {}
    for meaning in Meaning:
        alike = [segment for segment in segments if segment.meaning is meaning]
        if alike:
            drawn[meaning] = _union(alike)
    labels = _painted([(meaning.tissue, voxels) for meaning, voxels in drawn.items()], grid)
    assumed = None
    if Meaning.TUMOUR in drawn:
        vague = listed([f"'{segment.name}'" for segment in segments if segment.meaning is Meaning.TUMOUR])
        assumed = f"whole tumour only ({vague})" if len(drawn) == 1 else f"named, with {vague} as tumour core"
    elif drawn.keys() == {Meaning.OEDEMA}:
        assumed = "whole tumour only (oedema is all that is marked)"
    return GivenMask(name, LabelMap(labels, grid, regions), assumed=assumed)


def _by_numbers(segments: Sequence[Segment], grid: Grid, name: str, scheme: Scheme | None) -> GivenMask:
    numbers = [segment.number for segment in segments]
    is_binary = scheme is not None and scheme.fits([1, 255]) and len(scheme.regions) == 1
    if is_binary or (scheme is None and len(segments) == 1):
        return mask_of_values(_union(segments).astype(np.uint8), grid, name, scheme)
    if scheme is None:
        values = np.zeros(grid.shape, np.int32)
        for segment in segments:
            voxels = segment.voxels()
            if values[voxels].any():
                raise unclear_segments(segments, name)
            values[voxels] = segment.number
        return mask_of_values(values, grid, name, None)
    if not scheme.fits(numbers):
        raise unclear_segments(segments, name)
    order = [meaning.tissue for meaning in Meaning]
    tumour = [segment for segment in segments if scheme.tissues[segment.number]]
    tumour.sort(key=lambda segment: order.index(scheme.tissues[segment.number]))
    labels = _painted([(scheme.tissues[segment.number], segment.voxels()) for segment in tumour], grid)
    return GivenMask(name, LabelMap(labels, grid, scheme.regions))


def _union(segments: Sequence[Segment]) -> np.ndarray:
    voxels = segments[0].voxels()
    for segment in segments[1:]:
        voxels = voxels | segment.voxels()
    return voxels


def _painted(layers: Sequence[tuple[int, np.ndarray]], grid: Grid) -> np.ndarray:
    """Later layers win, unless an earlier one lies inside them, as necrosis does in a filled rim."""
    labels = np.zeros(grid.shape, np.uint8)
    for position, (tissue, voxels) in enumerate(layers):
        own = voxels
        for _, earlier in layers[:position]:
            size = np.count_nonzero(earlier)
            is_inside = np.count_nonzero(earlier & voxels) >= _LEAST_SHARE_INSIDE * size
            if is_inside and size < np.count_nonzero(voxels):
                own = own & ~earlier
        labels[own] = tissue
    return labels
