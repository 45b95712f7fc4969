"""Has dcm2niix convert a series, and passes on its reason when it cannot."""

import math
import re
import tempfile
from pathlib import Path

import dcm2niix
import pydicom

from engine.errors import InputError
from engine.imaging.dicom.child_process import run_tied
from engine.imaging.dicom.decoding import make_readable
from engine.imaging.dicom.series import UNREADABLE, Series
from engine.imaging.formats.archives import copy_out
from engine.imaging.formats.image_file import MAX_VOXELS
from engine.imaging.formats.nifti import open_nifti

# No user's defaults file, sidecar or comment; and the slices stay in the scanner's order.
_OPTIONS = ("-g", "i", "-b", "n", "-z", "n", "-c", "", "-x", "i", "-m", "y", "-f", "series")
_COMPLAINT = re.compile(
    r"error|unsupported|failed|unable to (?!determine)|not large enough|missing images|vary|varies|corrupt",
    re.IGNORECASE,
)
_NAMING = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "SeriesDescription",
    "ProtocolName",
    "ImageComments",
)


def convert(series: Series, name: str, target: Path) -> None:
    """Write the series as the .nii file `target`."""
    slices = len(series.heights_mm)
    voxels = math.prod(series.matrix) * slices
    if voxels > MAX_VOXELS:
        raise InputError(f"{name} has {voxels:,} voxels, over the limit of {MAX_VOXELS:,}.")
    flaw = series.flaw()
    if flaw:
        raise InputError(f"{name} {flaw}")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        paths = [Path(scratch, f"{index}.dcm") for index in range(len(series.members))]
        copy_out(zip(series.members, paths, strict=True))
        try:
            make_readable(paths)
        except UNREADABLE as error:
            raise InputError(
                f"{name} is damaged: a compressed picture of it cannot be decoded. "
                "Export it again, or leave it out."
            ) from error
        printed = run_tied([dcm2niix.bin, *_OPTIONS, "-o", scratch, scratch])
        written = list(Path(scratch).glob("*.nii"))
        if len(written) != 1 or math.prod(open_nifti(written[0], name).shape[2:]) != slices:
            reason = (
                _complaint(printed, paths[0])
                or "A file of it is damaged, or its slices differ in size or tilt."
            )
            raise InputError(
                f"{name} does not convert to one volume of {slices} slices. {reason} "
                "Export it again, or leave it out."
            )
        written[0].replace(target)


def _complaint(printed: str, first_file: Path) -> str | None:
    """dcm2niix's first reason. Paths, and lines that quote the header's free text, are held back."""
    header = pydicom.dcmread(first_file, stop_before_pixels=True, force=True)
    free_text = " ".join(str(header.get(keyword) or "") for keyword in _NAMING)
    private_words = set(re.findall(r"[^\W_]{3,}", free_text.casefold()))
    for line in filter(_COMPLAINT.search, printed.splitlines()):
        line = re.sub(r"['\"]?" + re.escape(str(first_file.parent)) + r"\S*|\(see .*", "", line)
        if private_words.isdisjoint(re.findall(r"[^\W_]+", line.casefold())):
            return f'dcm2niix says: "{line.strip(" .:")[:200]}".'
    return None
