"""Between a notebook's objects and the engine's."""

import gzip
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.spatialimages import SpatialImage

from engine.errors import InputError
from engine.workflows.home.scratch import private_temp

PathLike = str | os.PathLike[str]
Image = PathLike | SpatialImage
"""A file of any format that the command reads, or a nibabel image."""


class InputWarning(UserWarning):
    """What the command would print as a warning or a note."""


def warn(messages: Iterable[object]) -> None:
    for message in messages:
        warnings.warn(str(message), InputWarning, stacklevel=3)


def path_of(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path is needed here, and this is a {type(path).__name__}.")
    return Path(path).expanduser()


@contextmanager
def as_file(image: Image, name: str) -> Iterator[Path]:
    """An image in memory is written out, so that it meets the same checks as a file."""
    if not isinstance(image, str | os.PathLike | SpatialImage):
        raise InputError(
            f"The {name} is a {type(image).__name__}, which does not say where its voxels are. "
            "Give a path, or a nibabel image."
        )
    with private_temp(), tempfile.TemporaryDirectory() as folder:
        if not isinstance(image, SpatialImage):
            yield path_of(image)
            return
        path = Path(folder, f"{name}.nii")
        nifti = nib.Nifti1Image.from_image(image)
        # An image that was made with another's header would be rounded to that header's type.
        if not nib.is_proxy(image.dataobj):
            nifti.set_data_dtype(np.asarray(image.dataobj).dtype)
        nifti.to_filename(path)
        yield path


def image_of(content: bytes) -> nib.Nifti1Image:
    """From the bytes of a .nii.gz file."""
    return nib.Nifti1Image.from_bytes(gzip.decompress(content))
