"""Reading and writing NIfTI. nibabel parses headers; isal does the gzip, which is most of the time."""

import logging
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from engine.errors import InputError
from engine.imaging.grid import Grid

MAX_VOXELS = 512**3
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_READ_ERRORS: tuple[Any, ...] = (OSError, EOFError, ValueError, zlib.error, isal_zlib.error)

# nibabel prints each header field that it mends.
logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)


class NotOneVolumeError(InputError):
    """The file is sound, but holds something other than one 3-D volume of intensities."""


@dataclass(frozen=True)
class NiftiFile:
    """A file whose header has been read and whose voxels have not."""

    name: str
    image: Any
    grid: Grid
    has_orientation: bool
    warnings: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(size) for size in self.image.shape)

    @property
    def description(self) -> str:
        return str(self.image.header["descrip"].item().decode("ascii", "replace"))

    def voxels(self) -> tuple[np.ndarray, tuple[str, ...]]:
        """One 3-D array, with NaN read as background, and all warnings about the file."""
        self._require_one_volume()
        proxy = self.image.dataobj
        path = self.image.file_map["image"].filename
        size = math.prod(self.shape) * proxy.dtype.itemsize
        opener: Any = igzip.open if path.lower().endswith(".gz") else open
        with _explained(self.name), opener(path, "rb") as file:
            file.seek(proxy.offset)
            raw = file.read(size)
            file.read(1)  # reaching the end is what checks gzip's checksum
            data = np.frombuffer(raw, proxy.dtype).reshape(self.grid.shape, order="F")
        data = data.astype(data.dtype.newbyteorder("="), copy=False)
        if (proxy.slope, proxy.inter) != (1, 0):
            data = data.astype(np.float32) * np.float32(proxy.slope) + np.float32(proxy.inter)
        if data.dtype.kind != "f" or (finite := np.isfinite(data)).all():
            return data, self.warnings
        count = finite.size - np.count_nonzero(finite)
        warning = f"{self.name} has {count:,} NaN or infinite voxels, read as background."
        return np.where(finite, data, 0), (*self.warnings, warning)

    def _require_one_volume(self) -> None:
        shape = " x ".join(map(str, self.shape))
        if self.image.get_data_dtype().kind not in "iuf":
            raise InputError(
                f"{self.name} holds colour or complex voxels, not intensities. "
                "Export the scan in grey levels."
            )
        if len(self.shape) < 3 or min(self.shape) < 1 or math.prod(self.shape[3:]) > 1:
            raise NotOneVolumeError(
                f"{self.name} is {shape}, not one 3-D volume. Give each sequence as a 3-D file of its own."
            )
        if math.prod(self.shape) > MAX_VOXELS:
            raise InputError(
                f"{self.name} is {shape}, over the limit of {MAX_VOXELS:,} voxels. "
                "Crop it to the head or resample it to 1 mm."
            )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be opened. Check its permissions.") from error
    except (ImageFileError, HeaderDataError) as error:
        raise InputError(
            f"{name} has no readable NIfTI header: it is cut short, or is another kind of file. "
            "Copy or export it again as .nii or .nii.gz."
        ) from error
    except _READ_ERRORS as error:
        raise InputError(
            f"{name} is truncated or damaged: its voxels cannot be read to the end. "
            "Copy or download it again."
        ) from error


def open_nifti(path: Path, name: str | None = None) -> NiftiFile:
    """Read a header. Position comes from the sform, else the qform, else the voxel sizes alone."""
    name = name or path.name
    with _explained(name):
        image: Any = nib.load(path)
        if not isinstance(image, nib.Nifti1Pair):
            raise ImageFileError(name)
        header: Any = image.header
        sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    affine = np.array(image.affine)
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    if not np.isfinite(affine).all() or abs(np.linalg.det(affine)) < 1e-12:
        raise InputError(f"{name} has a header whose voxels have no size. Export it again.")
    grid = Grid(tuple(int(size) for size in (*image.shape, 1, 1)[:3]), affine)

    warnings = []
    has_orientation = sform is not None or qform is not None
    if not has_orientation:
        warnings.append(f"{name} states no orientation. It is read as LAS: left and right may be swapped.")
    elif sform is not None and qform is not None and not np.allclose(sform, qform, atol=0.01):
        warnings.append(f"{name} has a qform and an sform that disagree. The sform is used.")
    directions = affine[:3, :3] / grid.spacing_mm
    if not np.allclose(directions.T @ directions, np.eye(3), atol=1e-3):
        warnings.append(f"{name} has sheared axes. Distances are measured as if they were square.")
    return NiftiFile(name, image, grid, has_orientation, tuple(warnings))


def encode_nifti(data: np.ndarray, grid: Grid, description: str = "") -> bytes:
    """The bytes of a .nii.gz file, the same each time."""
    image: Any = nib.Nifti1Image(data, grid.affine)
    image.set_qform(grid.affine, code="scanner")
    image.set_sform(grid.affine, code="scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    return igzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
