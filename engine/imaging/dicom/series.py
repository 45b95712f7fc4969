"""Sorts DICOM files into studies and series by their headers."""

import struct
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.errors import BytesLengthException, InvalidDicomError

from engine.imaging.dicom.identity import Identity
from engine.imaging.dicom.series_roles import LEAST_SLICES, Acquisition
from engine.imaging.formats.archives import Member, explained_archive, opened

UNREADABLE = (
    InvalidDicomError,
    BytesLengthException,
    EOFError,
    OSError,
    ValueError,
    KeyError,
    struct.error,
    zlib.error,
)
_MR_IMAGES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
_MASK_KINDS = {uid.SegmentationStorage: "DICOM SEG", uid.RTStructureSetStorage: "RTSTRUCT"}
_MOST_PLANNING_PICTURES = 3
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


@dataclass(frozen=True)
class Series:
    uid: str
    number: str
    time: str
    frame_of_reference: str
    acquisition: Acquisition
    matrix: tuple[int, int]
    """Rows and columns."""
    pixel_mm: tuple[float, float]
    normal: tuple[float, ...]
    members: list[Member]
    heights_mm: list[float]
    """Of each slice, along its normal."""
    planning_pictures: int = 0
    """How many pictures lay among its slices, and were left out."""

    @property
    def is_reformat(self) -> bool:
        return "DERIVED" in self.acquisition.image_type or "REFORMATTED" in self.acquisition.image_type

    @property
    def order(self) -> tuple[str, str]:
        """Sorts series as they were scanned. The time settles only a tie, since exports blank or shift it."""
        return self.number.zfill(9), self.time

    @property
    def step_mm(self) -> float:
        """The usual distance between slices."""
        steps = np.sort(np.diff(sorted(self.heights_mm)))
        return float(steps[(len(steps) - 1) // 2]) if steps.size else 0.0

    def flaw(self) -> str | None:
        """Why its slices are not one even stack, as the rest of a sentence that starts with its name."""
        heights = sorted(self.heights_mm)
        steps = np.diff(heights)
        if not steps.size or steps.min() < 0.01:
            return (
                "is not one stack of slices: it has one slice, or several in one place, as a time series "
                "does. Leave it out."
            )
        widest = int(steps.argmax())
        if steps[widest] <= 1.2 * self.step_mm:
            return None
        missing = max(round(steps[widest] / self.step_mm) - 1, 1)
        return (
            f"has a gap of {steps[widest]:.3g} mm between its slices at {heights[widest]:.1f} and "
            f"{heights[widest + 1]:.1f} mm, where the others are {self.step_mm:.3g} mm apart: "
            f"{missing} missing after slice {widest + 1}. Export the whole series again."
        )


@dataclass(frozen=True)
class DicomStudy:
    uid: str
    identity: Identity
    date: str
    series: list[Series]


@dataclass(frozen=True)
class DicomMask:
    """A SEG or RTSTRUCT file."""

    member: Member
    title: str
    identity: Identity
    references: frozenset[str]
    """The UIDs of the studies and series that it names."""
    frames_of_reference: frozenset[str]


@dataclass
class DicomFiles:
    studies: list[DicomStudy] = field(default_factory=list)
    masks: list[DicomMask] = field(default_factory=list)
    other_images: Counter[str] = field(default_factory=Counter)
    """How many files hold images that are not MR, by their kind."""
    unreadable: int = 0
    identities: set[Identity] = field(default_factory=set)


@dataclass(frozen=True)
class _Image:
    """What is needed of one file, which is far smaller than its header."""

    member: Member
    matrix: tuple[int, int]
    normal: np.ndarray
    heights_mm: list[float]
    kind: tuple[str, str]
    """Its echo and image type: one series may hold two echoes, or magnitude and phase."""


def sort_dicom(members: Iterable[Member]) -> DicomFiles:
    """Files that are not DICOM are passed over, as is a second copy of a slice or a mask."""
    files = DicomFiles()
    studies: dict[tuple[str, ...], DicomStudy] = {}
    images: dict[tuple[Any, ...], list[_Image]] = defaultdict(list)
    seen: set[tuple[Any, ...]] = set()
    for member, file in opened(members):
        try:
            header = read_header(file)
            identity = _identity(header)
            files.identities.add(identity)
            study_key = (_text(header, "StudyInstanceUID"), identity.patient_id, _text(header, "StudyDate"))
            key = (study_key, _text(header, "SeriesInstanceUID"), _text(header, "SeriesNumber"))
            instance = (key, _text(header, "SOPInstanceUID"))
            sop_class = header.get("SOPClassUID")
            if sop_class in _MASK_KINDS and instance not in seen:
                seen.add(instance)
                files.masks.append(_mask(member, header))
            elif sop_class in _MR_IMAGES and "Rows" in header:
                image = _image(member, header)
                if (instance, image.kind, image.heights_mm[0]) not in seen:
                    seen.add((instance, image.kind, image.heights_mm[0]))
                    studies.setdefault(study_key, DicomStudy(study_key[0], identity, study_key[2], []))
                    images[key].append(image)
            elif sop_class not in _MASK_KINDS and "Rows" in header:
                files.other_images[_kind_of_image(header)] += 1
        except InvalidDicomError:
            continue
        except UNREADABLE:
            files.unreadable += 1
    _add_series(studies, images)
    files.studies = list(studies.values())
    return files


def source_headers(series: Series) -> list[dict[str, Any]]:
    """Each file's identifiers and geometry, as DICOM JSON, with nothing of the patient."""
    kept = set(_KEPT.split())

    def stripped(header: pydicom.Dataset) -> pydicom.Dataset:
        copy = pydicom.Dataset()
        for keyword in kept.intersection(header.dir()):
            value = header[keyword].value
            setattr(copy, keyword, list(map(stripped, value)) if keyword.endswith("Sequence") else value)
        return copy

    return [stripped(read_header(file)).to_json_dict() for _, file in opened(series.members)]


def read_header(file: IO[bytes]) -> pydicom.Dataset:
    with explained_archive("The archive"):
        # Old exports lack the preamble, and start with a tag of group 2 or 8.
        lacks_preamble = file.read(2) in (b"\x02\0", b"\x08\0")
        file.seek(0)
        return pydicom.dcmread(file, stop_before_pixels=True, force=lacks_preamble)


def frames_of(header: pydicom.Dataset, group: str) -> Iterator[pydicom.Dataset]:
    """For each frame, what holds the group's values: a classic file holds them itself."""
    shared = (header.get("SharedFunctionalGroupsSequence") or [pydicom.Dataset()])[0]
    for frame in header.get("PerFrameFunctionalGroupsSequence") or [shared]:
        yield (frame.get(group) or shared.get(group) or [header])[0]


def _add_series(
    studies: dict[tuple[str, ...], DicomStudy], images: dict[tuple[Any, ...], list[_Image]]
) -> None:
    stacks = []
    for (study_key, _, _), of_series in images.items():
        slices = _without_planning_pictures(of_series)
        by_kind = defaultdict(list)
        for image in slices:
            by_kind[image.kind].append(image)
        stacks += [(studies[study_key], stack, len(of_series) - len(slices)) for stack in by_kind.values()]
    first_files = opened(stack[0].member for _, stack, _ in stacks)
    for (study, stack, dropped), (_, file) in zip(stacks, first_files, strict=True):
        study.series.append(_series(read_header(file), stack, dropped))


def _without_planning_pictures(images: list[_Image]) -> list[_Image]:
    """Scanners put a picture of where the slices lie among them. It has another plane or size."""
    alike: list[list[_Image]] = []
    for image in images:
        group = next((group for group in alike if _are_parallel_and_equal(group[0], image)), None)
        if group:
            group.append(image)
        else:
            alike.append([image])
    stack = max(alike, key=lambda group: sum(len(image.heights_mm) for image in group))
    slices = sum(len(image.heights_mm) for image in stack)
    others = sum(len(image.heights_mm) for image in images) - slices
    return stack if slices >= LEAST_SLICES and others <= _MOST_PLANNING_PICTURES else images


def _are_parallel_and_equal(first: _Image, second: _Image) -> bool:
    return first.matrix == second.matrix and float(np.abs(first.normal - second.normal).max()) < 0.02


def _text(header: pydicom.Dataset, keyword: str) -> str:
    value = header.get(keyword) or ""
    return " ".join(map(str, value)) if isinstance(value, pydicom.multival.MultiValue) else str(value).strip()


def _numbers(header: pydicom.Dataset, group: str, *keywords: str) -> list[float]:
    holder = next(frames_of(header, group))
    try:
        return [float(value) for keyword in keywords for value in _text(holder, keyword).split()]
    except UNREADABLE:
        return []


def _identity(header: pydicom.Dataset) -> Identity:
    other_numbers = f"{_text(header, 'OtherPatientIDs')} {_text(header, 'AccessionNumber')}"
    return Identity(
        name=_text(header, "PatientName"),
        patient_id=_text(header, "PatientID"),
        birth_date=_text(header, "PatientBirthDate"),
        other_numbers=tuple(other_numbers.split()),
    )


def _kind_of_image(header: pydicom.Dataset) -> str:
    """Only words of the standard, since any other text could name the patient."""
    sop_class = uid.UID(_text(header, "SOPClassUID"))
    return sop_class.name.removesuffix(" Storage") if sop_class.keyword else "another kind"


def _image(member: Member, header: pydicom.Dataset) -> _Image:
    cosines = next(frames_of(header, "PlaneOrientationSequence")).get("ImageOrientationPatient") or [0] * 6
    normal = np.cross(*np.array(cosines, float).reshape(2, 3))
    heights = [
        float(normal @ np.array(frame.get("ImagePositionPatient") or [0] * 3, float))
        for frame in frames_of(header, "PlanePositionSequence")
    ]
    kind = (_text(header, "EchoNumbers"), _text(header, "ImageType"))
    return _Image(member, (header.Rows, header.Columns), normal, heights, kind)


def _series(header: pydicom.Dataset, stack: Sequence[_Image], planning_pictures: int) -> Series:
    def first_number(group: str, *keywords: str) -> float | None:
        return next(iter(_numbers(header, group, *keywords)), None)

    heights = [height for image in stack for height in image.heights_mm]
    pixel_mm = [*_numbers(header, "PixelMeasuresSequence", "PixelSpacing"), 1.0, 1.0]
    acquisition = Acquisition(
        description=_text(header, "SeriesDescription") or _text(header, "ProtocolName"),
        image_type=_text(header, "ImageType"),
        slices=len(heights),
        echo_ms=first_number("MREchoSequence", "EffectiveEchoTime", "EchoTime"),
        repetition_ms=first_number("MRTimingAndRelatedParametersSequence", "RepetitionTime"),
        inversion_ms=first_number("MRModifierSequence", "InversionTimes", "InversionTime"),
        technique=_text(header, "ScanningSequence"),
        agent="given" if header.get("ContrastBolusAgentSequence") else _text(header, "ContrastBolusAgent"),
    )
    return Series(
        uid=_text(header, "SeriesInstanceUID"),
        number=_text(header, "SeriesNumber"),
        time=_text(header, "SeriesTime") or _text(header, "AcquisitionTime"),
        frame_of_reference=_text(header, "FrameOfReferenceUID"),
        acquisition=acquisition,
        matrix=stack[0].matrix,
        pixel_mm=(pixel_mm[0], pixel_mm[1]),
        normal=tuple(stack[0].normal.tolist()),
        members=[image.member for image in stack],
        heights_mm=heights,
        planning_pictures=planning_pictures,
    )


def _mask(member: Member, header: pydicom.Dataset) -> DicomMask:
    # An RTSTRUCT names its series three sequences deep, and a SEG one deep.
    references = {_text(header, "StudyInstanceUID")}
    frames = {_text(header, "FrameOfReferenceUID")}
    holders = [
        *header.get("ReferencedSeriesSequence", ()),
        *header.get("StudiesContainingOtherReferencedInstancesSequence", ()),
        *header.get("ReferencedFrameOfReferenceSequence", ()),
    ]
    for holder in holders:
        for element in holder.iterall():
            if element.keyword == "SeriesInstanceUID":
                references.add(str(element.value))
            elif element.keyword == "FrameOfReferenceUID":
                frames.add(str(element.value))
    title = f"{_MASK_KINDS[header.SOPClassUID]} {_text(header, 'SeriesNumber')}".strip()
    return DicomMask(member, title, _identity(header), frozenset(references - {""}), frozenset(frames - {""}))
