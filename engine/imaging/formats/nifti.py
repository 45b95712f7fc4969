"""Reads NIfTI and MGH, and writes NIfTI. nibabel parses headers; isal does the gzip, the slow part."""

import logging
import math
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip

from engine.imaging.cautions import Caution, Concern
from engine.imaging.formats.image_file import ImageFile, explained
from engine.imaging.grid import Grid

# nibabel loads pydicom if it can, for what we never ask of it, which adds 0.2 s to every command.
_blocked = sys.modules.setdefault("pydicom", None) is None  # type: ignore[arg-type]
try:
    import nibabel as nib
    from nibabel.filebasedimages import ImageFileError
    from nibabel.freesurfer.mghformat import MGHError
    from nibabel.spatialimages import HeaderDataError
finally:
    if _blocked:
        del sys.modules["pydicom"]

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns

# nibabel prints each header field that it mends.
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


def open_nifti(path: Path, name: str) -> ImageFile:
    """Position comes from the sform, else the qform, else the voxel sizes alone."""
    with explained(name, (ImageFileError, HeaderDataError), "NIfTI"):
        image: Any = nib.load(path)
        if not isinstance(image, nib.Nifti1Pair):
            raise ImageFileError(name)
        header: Any = image.header
        sform, _ = header.get_sform(coded=True)
        qform, _ = header.get_qform(coded=True)
    affine = np.array(image.affine)
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    doubts = []
    if sform is not None and qform is not None and not np.allclose(sform, qform, atol=0.01):
        text = f"{name} has a qform and an sform that disagree. The sform is used."
        doubts.append(Caution(Concern.GEOMETRY, text))
    return ImageFile(
        name,
        tuple(int(size) for size in image.shape),
        image.get_data_dtype(),
        affine,
        partial(_volume, image),
        has_orientation=sform is not None or qform is not None,
        doubts=tuple(doubts),
        description=header["descrip"].item().decode("ascii", "replace"),
    )


def open_mgh(path: Path, name: str) -> ImageFile:
    with explained(name, (ImageFileError, HeaderDataError, MGHError, KeyError, TypeError), "MGH"):
        image: Any = nib.MGHImage.from_filename(path)
    shape = tuple(int(size) for size in image.shape)
    return ImageFile(name, shape, image.get_data_dtype(), np.array(image.affine), partial(_volume, image))


def _volume(image: Any, number: int) -> np.ndarray:
    proxy = image.dataobj
    path = image.file_map["image"].filename
    size = math.prod(map(int, image.shape[:3])) * proxy.dtype.itemsize
    opener: Any = igzip.open if path.lower().endswith((".gz", ".mgz")) else open
    with opener(path, "rb") as file:
        file.seek(proxy.offset + number * size)
        raw = file.read(size)
        file.read(1)  # reaching the end is what checks gzip's checksum
    data = np.frombuffer(raw, proxy.dtype).reshape(image.shape[:3], order="F")
    if (proxy.slope, proxy.inter) == (1, 0):
        return data
    return np.asarray(data.astype(np.float32) * np.float32(proxy.slope) + np.float32(proxy.inter))


def encode_nifti(data: np.ndarray, grid: Grid, description: str = "") -> bytes:
    """The bytes of a .nii.gz file, the same each time."""
    image: Any = nib.Nifti1Image(data, grid.affine, dtype=data.dtype)
    image.set_qform(grid.affine, code="scanner")
    image.set_sform(grid.affine, code="scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    return igzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
