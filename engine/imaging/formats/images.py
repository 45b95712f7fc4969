"""Opens an image file by its suffix: NIfTI, NRRD, MetaImage or FreeSurfer's MGH."""

import re
from pathlib import Path
from typing import IO

import numpy as np

from engine.errors import InputError
from engine.imaging.formats.image_file import ImageFile, explained
from engine.imaging.formats.nifti import open_mgh, open_nifti
from engine.imaging.grid import LPS_TO_RAS
from engine.imaging.naming import suffix_of

_DATA_FILE = re.compile(rb"^(?:data ?file:|ElementDataFile *=) *(.*?) *\r?$", re.MULTILINE | re.IGNORECASE)
_HEADER_BYTES = 1 << 20
_NRRD_SPACES = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (1, 1, 1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (-1, 1, 1, 1)),
    **dict.fromkeys(("left-posterior-superior", "lps"), (-1, -1, 1, 1)),
}
_COLOUR = np.dtype("V3")


def open_image(path: Path, name: str | None = None) -> ImageFile:
    name = name or path.name
    suffix = suffix_of(path.name)
    if suffix in (".mgz", ".mgh"):
        return open_mgh(path, name)
    if suffix not in _OPENERS:
        return open_nifti(path, name)
    with explained(name), path.open("rb") as file:
        beside = data_file_of(name, path.name, file)
    if beside and not path.with_name(beside).exists():
        # Where the header's own name is held back, the data file's would give the patient away.
        data_file = beside if suffix_of(name) else "another file"
        raise InputError(f"{name} is a header, and its voxels are in {data_file}. Add that file.")
    return _OPENERS[suffix](path, name)


def data_file_of(name: str, file_name: str, header: IO[bytes]) -> str | None:
    """The name of the file beside a header that holds its voxels, if they are kept apart."""
    if suffix_of(file_name).startswith(".hdr"):
        return re.sub(r"(?i)hdr(?=(\.gz)?$)", lambda old: "IMG" if old[0].isupper() else "img", file_name)
    if suffix_of(file_name) not in _OPENERS:
        return None
    named = _DATA_FILE.search(header.read(_HEADER_BYTES))
    if named is None or named[1].upper() == b"LOCAL":
        return None
    beside = named[1].decode(errors="replace").removeprefix("./")
    # Otherwise a header could have any file of this machine read as a scan.
    if re.search(r"[/\\:%\0]|^LIST\b|^\.*$", beside):
        raise InputError(
            f"{name} keeps its voxels in another folder, or in several files. Save it as one .nrrd or .mha."
        )
    return beside


def _open_nrrd(path: Path, name: str) -> ImageFile:
    import nrrd  # SimpleITK cannot read NRRD's bzip2 encoding

    with explained(name, (nrrd.NRRDError, KeyError, ValueError, StopIteration), "NRRD"):
        header = nrrd.read_header(str(path))
        sizes = header["sizes"]
        directions = header.get("space directions", np.diag(header.get("spacings", np.ones(len(sizes)))))
        spatial = np.flatnonzero(np.isfinite(directions).all(axis=1))[:3]
        affine = np.eye(4)
        affine[: min(directions.shape[1], 3), : len(spatial)] = directions[spatial, :3].T
        affine[:3, 3] = [*header.get("space origin", ()), 0, 0, 0][:3]
        dtype = nrrd.reader._determine_datatype(header)
    space = _NRRD_SPACES.get(header.get("space", "").lower())
    order = [*spatial, *np.setdiff1d(range(len(sizes)), spatial)]

    def read(number: int) -> np.ndarray:
        try:
            data = nrrd.read(str(path))[0].transpose(order)
        except nrrd.NRRDError as error:
            raise EOFError from error
        return np.asarray(data.reshape(*data.shape[:3], -1)[..., number])

    return ImageFile(
        name,
        tuple(sizes[order].tolist()),
        _COLOUR if any("color" in kind for kind in header.get("kinds", ())) else dtype,
        (np.diag(space) if space else LPS_TO_RAS) @ affine,
        read,
        has_orientation=space is not None,
    )


def _open_metaimage(path: Path, name: str) -> ImageFile:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    with explained(name, (RuntimeError,), "MetaImage"):
        reader.ReadImageInformation()
    count = reader.GetDimension()
    affine = np.eye(4)
    axes = min(count, 3)
    affine[:axes, :axes] = (np.reshape(reader.GetDirection(), (count, count)) * reader.GetSpacing())[:3, :3]
    affine[:axes, 3] = reader.GetOrigin()[:3]
    one_voxel = sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID()))

    def read(number: int) -> np.ndarray:
        data = sitk.GetArrayFromImage(reader.Execute()).T
        return np.asarray(data[..., number] if count > 3 else data)

    dtype = _COLOUR if reader.GetNumberOfComponents() > 1 else one_voxel.dtype
    return ImageFile(name, reader.GetSize(), dtype, LPS_TO_RAS @ affine, read)


_OPENERS = {".nrrd": _open_nrrd, ".nhdr": _open_nrrd, ".mha": _open_metaimage, ".mhd": _open_metaimage}
