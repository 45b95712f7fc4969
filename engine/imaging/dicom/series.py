"""Sorts DICOM files into studies and series by their headers, and has dcm2niix convert a series."""

import struct
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError

from engine.errors import InputError
from engine.imaging.dicom.identity import Identity
from engine.imaging.dicom.series_roles import Acquisition
from engine.imaging.formats.archives import Member, copy_out, explained_archive, opened
from engine.imaging.formats.image_file import MAX_VOXELS
from engine.imaging.formats.nifti import open_nifti

_MR_IMAGES = tuple(f"1.2.840.10008.5.1.4.1.1.4{kind}" for kind in ("", ".1", ".4"))
_UNREADABLE = (InvalidDicomError, BytesLengthException, EOFError, OSError, ValueError, KeyError, struct.error)
_CONVERSION_SECONDS = 600
# All that a segmentation needs to refer to its source. Nothing else of a header is kept.
_KEPT = (
    "SOPClassUID SOPInstanceUID StudyInstanceUID SeriesInstanceUID FrameOfReferenceUID Modality StudyDate "
    "StudyTime SeriesNumber InstanceNumber Rows Columns NumberOfFrames PixelSpacing SliceThickness "
    "SpacingBetweenSlices ImageOrientationPatient ImagePositionPatient SharedFunctionalGroupsSequence "
    "PerFrameFunctionalGroupsSequence PixelMeasuresSequence PlaneOrientationSequence PlanePositionSequence"
)

# Scanners break the standard's rules for values all the time, and the warning would quote the value.
warnings.filterwarnings("ignore", module="pydicom")
pydicom.config.logger.disabled = True


@dataclass
class Series:
    number: str
    acquisition: Acquisition
    is_reformat: bool
    pixels: int
    members: list[Member] = field(default_factory=list)
    heights_mm: list[float] = field(default_factory=list)
    """Of each slice, along its normal."""


@dataclass
class DicomStudy:
    uid: str
    identity: Identity
    date: str
    series: dict[tuple[Any, ...], Series] = field(default_factory=dict)


def studies_in(members: Iterable[Member]) -> list[DicomStudy]:
    """Of MR images. Whatever else is among the files is passed over, as is a second copy of a slice."""
    studies: dict[tuple[str, ...], DicomStudy] = {}
    seen: set[tuple[Any, ...]] = set()
    for member, file in opened(members):
        try:
            header = _header(file)
            if header.get("SOPClassUID") not in _MR_IMAGES or "Rows" not in header:
                continue
            uid, identity, heights = (
                str(header.get("StudyInstanceUID", "")),
                _identity(header),
                _heights(header),
            )
            # One series may hold two echoes, or magnitude and phase.
            key = (
                header.get("SeriesInstanceUID"),
                header.get("SeriesNumber"),
                header.get("EchoNumbers"),
                _text(header, "ImageType"),
            )
            if (instance := (uid, key, header.get("SOPInstanceUID"), *heights[:1])) in seen:
                continue
            series = _series(header)
        except _UNREADABLE:
            continue
        seen.add(instance)
        date = _text(header, "StudyDate")
        study = studies.setdefault((uid, identity.patient_id, date), DicomStudy(uid, identity, date))
        series = study.series.setdefault(key, series)
        series.members.append(member)
        series.heights_mm += heights
    return list(studies.values())


def convert(series: Series, name: str, target: Path) -> None:
    """Write the series as the .nii file `target`."""
    import dcm2niix

    _require_one_stack(series, name)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        copy_out((member, Path(scratch, f"{index}.dcm")) for index, member in enumerate(series.members))
        # No user's defaults file, sidecar or comment; and the slices stay in the scanner's order.
        options = ["-g", "i", "-b", "n", "-z", "n", "-c", "", "-x", "i", "-m", "y", "-f", "series"]
        subprocess.run(
            [dcm2niix.bin, *options, "-o", scratch, scratch],
            capture_output=True,  # it prints patients' details
            timeout=_CONVERSION_SECONDS,
            check=False,
        )
        written = list(Path(scratch).glob("*.nii"))
        if len(written) != 1 or np.prod(open_nifti(written[0], name).shape[2:]) != len(series.heights_mm):
            raise InputError(
                f"{name} does not convert to one volume of {len(series.heights_mm)} slices: a file of it is "
                "damaged, or its slices differ in size or tilt. Export it again, or leave it out."
            )
        written[0].replace(target)


def source_headers(series: Series) -> list[dict[str, Any]]:
    """Each file's identifiers and geometry, as DICOM JSON, with nothing of the patient."""
    kept = set(_KEPT.split())

    def stripped(header: pydicom.Dataset) -> pydicom.Dataset:
        copy = pydicom.Dataset()
        for keyword in kept.intersection(header.dir()):
            value = header[keyword].value
            setattr(copy, keyword, list(map(stripped, value)) if keyword.endswith("Sequence") else value)
        return copy

    return [stripped(_header(file)).to_json_dict() for _, file in opened(series.members)]


def _header(file: IO[bytes]) -> pydicom.Dataset:
    with explained_archive("The archive"):
        start = file.read(132)
        file.seek(0)
        # Old exports lack the preamble, and start with a tag of group 2 or 8.
        bare = start[:2] in (b"\x02\0", b"\x08\0")
        return pydicom.dcmread(file, stop_before_pixels=True, force=bare, defer_size=None)


def _text(header: pydicom.Dataset, keyword: str) -> str:
    value = header.get(keyword) or ""
    return " ".join(map(str, value)) if isinstance(value, pydicom.multival.MultiValue) else str(value).strip()


def _identity(header: pydicom.Dataset) -> Identity:
    others = (_text(header, keyword) for keyword in ("OtherPatientIDs", "AccessionNumber"))
    main = (_text(header, keyword) for keyword in ("PatientName", "PatientID", "PatientBirthDate"))
    return Identity(next(main), next(main), next(main), tuple(" ".join(others).split()))


def frames_of(header: pydicom.Dataset, group: str) -> Iterator[pydicom.Dataset]:
    """For each frame, what holds the group's values: a classic file holds them itself."""
    shared = (header.get("SharedFunctionalGroupsSequence") or [pydicom.Dataset()])[0]
    for frame in header.get("PerFrameFunctionalGroupsSequence") or [shared]:
        yield (frame.get(group) or shared.get(group) or [header])[0]


def _heights(header: pydicom.Dataset) -> list[float]:
    cosines = next(frames_of(header, "PlaneOrientationSequence")).get("ImageOrientationPatient") or [0] * 6
    normal = np.cross(*np.array(cosines, float).reshape(2, 3))
    return [
        float(normal @ np.array(frame.get("ImagePositionPatient") or [0] * 3, float))
        for frame in frames_of(header, "PlanePositionSequence")
    ]


def _series(header: pydicom.Dataset) -> Series:
    def number(group: str, *keywords: str) -> float | None:
        holder = next(frames_of(header, group))
        values = " ".join(_text(holder, keyword) for keyword in keywords).split()
        return float(values[0]) if values else None

    image_type = _text(header, "ImageType")
    acquisition = Acquisition(
        _text(header, "SeriesDescription") or _text(header, "ProtocolName"),
        image_type,
        slices=0,
        echo_ms=number("MREchoSequence", "EffectiveEchoTime", "EchoTime"),
        repetition_ms=number("MRTimingAndRelatedParametersSequence", "RepetitionTime"),
        inversion_ms=number("MRModifierSequence", "InversionTimes", "InversionTime"),
        technique=_text(header, "ScanningSequence"),
        agent="given" if header.get("ContrastBolusAgentSequence") else _text(header, "ContrastBolusAgent"),
    )
    is_reformat = "DERIVED" in image_type or "REFORMATTED" in image_type
    return Series(_text(header, "SeriesNumber"), acquisition, is_reformat, header.Rows * header.Columns)


def _require_one_stack(series: Series, name: str) -> None:
    heights: Sequence[float] = sorted(series.heights_mm)
    if series.pixels * len(heights) > MAX_VOXELS:
        raise InputError(
            f"{name} has {series.pixels * len(heights):,} voxels, over the limit of {MAX_VOXELS:,}."
        )
    steps = np.diff(heights)
    if not steps.size or steps.min() < 0.01:
        raise InputError(
            f"{name} is not one stack of slices: it has one slice, or several in one place, as a time "
            "series does. Leave it out."
        )
    usual, at = np.sort(steps)[(len(steps) - 1) // 2], int(steps.argmax())
    if steps[at] > 1.2 * usual:
        raise InputError(
            f"{name} has a gap of {steps[at]:.3g} mm between its slices at {heights[at]:.1f} and "
            f"{heights[at + 1]:.1f} mm, where the others are {usual:.3g} mm apart: "
            f"{max(round(steps[at] / usual) - 1, 1)} missing after slice "
            f"{at + 1}. Export the whole series again."
        )
