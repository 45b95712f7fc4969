"""Rewrites the DICOM files that dcm2niix cannot read: deflated, 12-bit JPEG, and frames in fragments."""

import sys
from collections.abc import Sequence
from pathlib import Path

import pydicom
from pydicom import encaps, uid

from engine.imaging.dicom.child_process import run_tied

_IN_FRAGMENTS = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
# pydicom's only decoder for 12 bits is under the GPL, so this uses the GDCM inside SimpleITK. It runs apart,
# since it prints for every file, and printing is the only way in which it tells of corrupt data.
_JPEG_DECODER = """
import pathlib, sys, SimpleITK
for path in pathlib.Path(sys.argv[1]).glob("*.jpeg"):
    pixels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path, imageIO="GDCMImageIO"))
    path.with_suffix(".pixels").write_bytes(pixels.tobytes())
    path.unlink()
"""


def make_readable(paths: Sequence[Path]) -> None:
    """In place, for files of one scratch folder. Raises one of `series.UNREADABLE` if one is damaged."""
    in_12_bit_jpeg = []
    for path in paths:
        syntax = _transfer_syntax(path)
        if syntax == uid.JPEGExtended12Bit:
            in_12_bit_jpeg.append(path)
        elif syntax == uid.DeflatedExplicitVRLittleEndian:
            _inflate(path)
        elif syntax in _IN_FRAGMENTS:
            _join_fragments(path)
    if in_12_bit_jpeg:
        _decode_jpeg(in_12_bit_jpeg)


def _transfer_syntax(path: Path) -> str | None:
    try:
        return str(pydicom.filereader.read_file_meta_info(path).get("TransferSyntaxUID"))
    except pydicom.errors.InvalidDicomError:
        return None  # a file without a preamble is never compressed


def _inflate(path: Path) -> None:
    image = pydicom.dcmread(path)
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    image.save_as(path)


def _join_fragments(path: Path) -> None:
    image = pydicom.dcmread(path)
    frames = encaps.generate_frames(image["PixelData"].value, number_of_frames=_frame_count(image))
    image.PixelData = encaps.encapsulate(list(frames))
    image.save_as(path)


def _decode_jpeg(paths: Sequence[Path]) -> None:
    for path in paths:
        _only_pixels(pydicom.dcmread(path)).save_as(path.with_suffix(".jpeg"), enforce_file_format=True)
    if "Corrupt" in run_tied([sys.executable, "-c", _JPEG_DECODER, str(paths[0].parent)]):
        raise ValueError("corrupt JPEG data")
    for path in paths:
        image = pydicom.dcmread(path)
        pixels = path.with_suffix(".pixels").read_bytes()
        path.with_suffix(".pixels").unlink()
        if len(pixels) * 8 != image.Rows * image.Columns * _frame_count(image) * image.BitsAllocated:
            raise ValueError("the picture has another size than its header says")
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        image["PixelData"] = pydicom.DataElement("PixelData", "OW", pixels)
        image.save_as(path)


def _only_pixels(image: pydicom.Dataset) -> pydicom.Dataset:
    """Without the rescaling or inversion, which ITK would apply and dcm2niix then apply again."""
    bare = pydicom.Dataset()
    kept = "Rows Columns SamplesPerPixel BitsAllocated BitsStored HighBit PixelRepresentation PixelData"
    for keyword in kept.split():
        bare[keyword] = image[keyword]
    bare.NumberOfFrames = _frame_count(image)
    bare.PhotometricInterpretation = "MONOCHROME2"
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = uid.JPEGExtended12Bit
    return bare


def _frame_count(image: pydicom.Dataset) -> int:
    return int(image.get("NumberOfFrames") or 1)
