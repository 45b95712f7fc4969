"""Masks in DICOM files: a Segmentation or an RT Structure Set."""

import re
import struct
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError

from engine.errors import InputError
from engine.imaging.formats.label_names import Meaning, meaning_of
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import GivenMask
from engine.imaging.grid import Grid
from engine.imaging.masks.dicom_seg import seg_segments
from engine.imaging.masks.rtstruct import StructureSet
from engine.imaging.masks.segments import Segment, mask_of_segments, unclear_segments, with_left_out

# pydicom parses lazily, so a missing or cut element shows as any of these, at its first use.
_DAMAGE = (
    *(InvalidDicomError, BytesLengthException, struct.error, EOFError, OSError),
    *(AttributeError, KeyError, IndexError, TypeError, ValueError, RuntimeError),
)


def dicom_mask(path: Path, name: str, scheme: Scheme | None, scans: Sequence[Grid]) -> GivenMask:
    try:
        file = pydicom.dcmread(path, force=True)  # planning systems often write no preamble
        if file.get("Modality") == "RTSTRUCT":
            return _structure_mask(file, name, scheme, scans)
        if file.get("Modality") == "SEG":
            segments, grid = seg_segments(file, name, scans)
            given = mask_of_segments(_without_patient(segments, file), grid, name, scheme)
            return replace(given, is_cropped=True)
    except _DAMAGE as error:
        raise InputError(f"{name} is a damaged or incomplete DICOM file. Export it again.") from error
    raise InputError(f"{name} is no mask in NIfTI, NRRD, MetaImage, DICOM SEG or RTSTRUCT. Check the file.")


def _structure_mask(
    file: pydicom.Dataset, name: str, scheme: Scheme | None, scans: Sequence[Grid]
) -> GivenMask:
    """A structure set holds organs under any names, so only what is known to be tumour is read."""
    structures = StructureSet(file, name)
    meanings = {number: meaning_of(title) for number, title in structures.names.items()}
    numbers = [number for number, meaning in meanings.items() if meaning not in (None, Meaning.NOT_TUMOUR)]
    unnamed = [number for number, meaning in meanings.items() if meaning is None]
    if scheme and len(numbers) != 1 and not scheme.fits([255]):
        is_vague = all(meanings[number] is Meaning.TUMOUR for number in numbers)
        if is_vague:  # a mapping then picks the structures
            numbers = [number for number in [*numbers, *unnamed] if number in scheme.tissues]
    if not numbers and len(unnamed) == 1:
        numbers = unnamed
    grid = structures.grid_of(numbers, scans)
    segments = _without_patient(structures.segments(grid), file)
    used = [segment for segment in segments if segment.number in numbers]
    if not used:
        raise unclear_segments(segments, name)
    given = mask_of_segments(used, grid, name, scheme)
    return with_left_out(given, [segment for segment in segments if segment not in used])


def _without_patient(segments: Sequence[Segment], file: pydicom.Dataset) -> list[Segment]:
    """Segments' names reach stored warnings, and people put the patient's name in them."""
    words = re.findall(r"[^\W_]{3,}", f"{file.get('PatientName', '')} {file.get('PatientID', '')}")
    private = [re.escape(word) for word in words if meaning_of(word) is None]
    if not private:
        return list(segments)
    pattern = re.compile(rf"(?<![^\W_])({'|'.join(private)})(?![^\W_])", re.IGNORECASE)
    return [replace(segment, name=pattern.sub("...", segment.name)) for segment in segments]
