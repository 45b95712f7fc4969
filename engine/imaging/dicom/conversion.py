"""Has dcm2niix convert a series, after undoing the encodings that it cannot read."""

import math
import os
import re
import subprocess
import tempfile
from pathlib import Path

import dcm2niix
import pydicom
from pydicom import encaps, uid

from engine.errors import InputError
from engine.imaging.dicom.series import UNREADABLE, Series
from engine.imaging.formats.archives import copy_out
from engine.imaging.formats.image_file import MAX_VOXELS
from engine.imaging.formats.nifti import open_nifti

_CONVERSION_SECONDS = 600
# No user's defaults file, sidecar or comment; and the slices stay in the scanner's order.
_OPTIONS = ("-g", "i", "-b", "n", "-z", "n", "-c", "", "-x", "i", "-m", "y", "-f", "series")
# Runs a command, and kills it when its standard input closes, as it does however this process ends.
_TIED_TO_US = ("sh", "-c", 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@"', "sh")
_COMPLAINT = re.compile(
    r"error|unsupported|unable|not large enough|missing images|varies|corrupt", re.IGNORECASE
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
        for number, path in enumerate(paths, 1):
            try:
                _make_readable(path)
            except (*UNREADABLE, AttributeError, RuntimeError) as error:
                raise InputError(
                    f"{name} is damaged: the picture in file {number} of its {len(paths)} cannot be decoded. "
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


def run_tied(command: list[str]) -> str:
    """What the command printed. It never outlives this process, so it cannot write after a clean-up."""
    watched, held = os.pipe()
    try:
        return subprocess.run(
            [*_TIED_TO_US, *command],
            stdin=watched,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
            timeout=_CONVERSION_SECONDS,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return f"Error: no result after {_CONVERSION_SECONDS} seconds"
    finally:
        os.close(watched)
        os.close(held)


def _make_readable(path: Path) -> None:
    """dcm2niix reads neither deflated files, nor 12-bit JPEG, nor a frame in several fragments."""
    try:
        syntax = pydicom.filereader.read_file_meta_info(path).get("TransferSyntaxUID")
    except pydicom.errors.InvalidDicomError:
        return  # a file without a preamble is never compressed
    is_deflated = syntax == uid.DeflatedExplicitVRLittleEndian
    if not is_deflated and syntax not in (
        *uid.JPEGTransferSyntaxes,
        *uid.JPEGLSTransferSyntaxes,
        *uid.JPEG2000TransferSyntaxes,
    ):
        return
    image = pydicom.dcmread(path)
    if is_deflated:
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    elif syntax == uid.JPEGExtended12Bit:
        _decode_jpeg(image, path)
    else:
        frames = encaps.generate_frames(
            image.PixelData, number_of_frames=int(image.get("NumberOfFrames") or 1)
        )
        image.PixelData = encaps.encapsulate(list(frames))
    image.save_as(path)


def _decode_jpeg(image: pydicom.FileDataset, path: Path) -> None:
    """With the GDCM inside SimpleITK, since pydicom's only decoder for 12 bits is under the GPL."""
    import SimpleITK as sitk

    # ITK would apply a rescaling or an inversion, so it gets the stored pixels and nothing else.
    bare = image.group_dataset(0x0028)
    for keyword in ("RescaleSlope", "RescaleIntercept"):
        bare.pop(keyword, None)
    bare = pydicom.Dataset(dict(bare.items()))
    bare.add_new("PhotometricInterpretation", "CS", "MONOCHROME2")
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare["PixelData"] = image["PixelData"]
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    bare.save_as(path, enforce_file_format=True)
    pixels = sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    del image.PixelData
    image.add_new("PixelData", "OW", pixels.tobytes())


def _complaint(printed: str, first_file: Path) -> str | None:
    """dcm2niix's first reason. Paths, and lines that quote the header's free text, are held back."""
    header = pydicom.dcmread(first_file, stop_before_pixels=True, force=True)
    free_text = " ".join(str(header.get(keyword) or "") for keyword in _NAMING)
    private_words = set(re.findall(r"[^\W_]{3,}", free_text.casefold()))
    for line in filter(_COMPLAINT.search, printed.splitlines()):
        line = re.sub(r"['\"]?" + re.escape(str(first_file.parent)) + r"\S*", "", line)
        if private_words.isdisjoint(re.findall(r"[^\W_]+", line.casefold())):
            return f'dcm2niix says: "{line.strip(" .:")[:200]}".'
    return None
