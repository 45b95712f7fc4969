"""An image file of any format whose header has been read, and the checks that all formats share."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.grid import Grid

MAX_VOXELS = 1024 * 1024 * 320
_READ_ERRORS: tuple[Any, ...] = (OSError, EOFError, ValueError, RuntimeError, zlib.error, isal_zlib.error)


class NotOneVolumeError(InputError):
    """The file is sound, but holds something other than one 3-D volume of intensities."""


@dataclass(frozen=True)
class NamedFile:
    path: Path
    name: str
    """What the user calls it, which a copy's path no longer shows."""
    channel: int | None = None
    """Which volume of a 4-D file is meant."""
    label: str | None = None
    """The one label that a mask file holds, in its name's words, such as 'edema'."""
    parts: tuple["NamedFile", ...] = ()
    """Of a mask with a file for each label, all those files. `path` is then the first's."""


@dataclass(frozen=True)
class ImageFile:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    affine: np.ndarray
    read: Callable[[int], np.ndarray]
    """The volume with this number."""
    has_orientation: bool = True
    doubts: tuple[Caution, ...] = ()
    description: str = ""

    def __post_init__(self) -> None:
        if not np.isfinite(self.affine).all() or abs(np.linalg.det(self.affine)) < 1e-12:
            raise InputError(f"{self.name} has a header whose voxels have no size. Export it again.")

    @property
    def grid(self) -> Grid:
        return Grid((*self.shape, 1, 1)[:3], self.affine)

    @property
    def warnings(self) -> tuple[Caution, ...]:
        warnings = list(self.doubts)
        if not self.has_orientation:
            text = (
                f"{self.name} states no orientation. It is read as {self.grid.orientation}: "
                "left and right may be swapped."
            )
            warnings.append(Caution(Concern.GEOMETRY, text))
        directions = self.affine[:3, :3] / self.grid.spacing_mm
        if not np.allclose(directions.T @ directions, np.eye(3), atol=1e-3):
            text = f"{self.name} has sheared axes. Distances are measured as if they were square."
            warnings.append(Caution(Concern.GEOMETRY, text))
        return tuple(warnings)

    def voxels(self, channel: int | None = None) -> tuple[np.ndarray, tuple[Caution, ...]]:
        """One 3-D array, with NaN read as background, and all warnings about the file."""
        self._require_one_volume(channel)
        with explained(self.name):
            data = self.read(channel or 0)
        data = data.astype(data.dtype.newbyteorder("="), copy=False)
        if data.dtype.kind != "f":
            return data, self.warnings
        finite = np.isfinite(data)
        if finite.all():
            return data, self.warnings
        count = finite.size - np.count_nonzero(finite)
        text = f"{self.name} has {count:,} NaN or infinite voxels, read as background."
        return np.where(finite, data, 0), (*self.warnings, Caution(Concern.MISSING_VOXELS, text))

    def _require_one_volume(self, channel: int | None) -> None:
        shape = " x ".join(map(str, self.shape))
        volumes = math.prod(self.shape[3:])
        if self.dtype.kind not in "iuf":
            raise InputError(
                f"{self.name} holds colour or complex voxels, not intensities. "
                "Export the scan in grey levels."
            )
        if len(self.shape) < 3 or min(self.shape) < 1 or (volumes > 1 and channel is None):
            guess = ": it may be a time series" if volumes > 1 else ""
            raise NotOneVolumeError(
                f"{self.name} is {shape}, not one 3-D volume{guess}. "
                "Give each sequence as a 3-D file of its own."
            )
        if channel and channel >= volumes:
            raise InputError(f"{self.name} is {shape}, with fewer channels than its dataset.json lists.")
        if math.prod(self.shape) > MAX_VOXELS:
            raise InputError(
                f"{self.name} is {shape}, over the limit of {MAX_VOXELS:,} voxels. "
                "Crop it to the head or resample it to 1 mm."
            )


@contextmanager
def explained(name: str, header_errors: tuple[Any, ...] = (), kind: str = "") -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(
            f"{name}, or the data file that goes with it, does not exist. Check the path."
        ) from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be opened. Check its permissions.") from error
    except header_errors as error:
        raise InputError(
            f"{name} has no readable {kind} header: it is cut short, or is another kind of file. "
            "Copy or export it again."
        ) from error
    except _READ_ERRORS as error:
        raise InputError(
            f"{name} is truncated or damaged: its voxels cannot be read "
            "to the end. Copy or download it again."
        ) from error
