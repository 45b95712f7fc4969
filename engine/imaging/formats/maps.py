"""Maps from 0 to 1 that go with a mask: each region's probability, attention, uncertainty."""

import io
from collections.abc import Iterator, Mapping

import numpy as np
from isal import igzip

from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.grid import Grid
from engine.imaging.naming import MAP_MARK
from engine.imaging.origin import Upload
from engine.imaging.volume import Volume

_STEPS = 255


def encode_arrays(volumes: Mapping[str, Volume]) -> bytes:
    """For the store: a gzipped .npz of arrays, each with its affine."""
    arrays = {name: volume.data for name, volume in volumes.items()}
    affines = {f"{name}.affine": volume.grid.affine for name, volume in volumes.items()}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays, **affines)
    return igzip.compress(file.getvalue(), compresslevel=1, mtime=0)


def decode_arrays(content: bytes) -> dict[str, Volume]:
    arrays = dict(np.load(io.BytesIO(igzip.decompress(content))))
    return {
        name: Volume(data, Grid(data.shape, arrays[f"{name}.affine"]))
        for name, data in arrays.items()
        if not name.endswith(".affine")
    }


def encode_maps(maps: Mapping[str, Volume]) -> bytes:
    """As `encode_arrays`, with each value rounded to eight bits."""
    return encode_arrays(
        {
            name: Volume(np.rint(volume.data * _STEPS).astype(np.uint8), volume.grid)
            for name, volume in maps.items()
        }
    )


def decode_maps(content: bytes) -> dict[str, Volume]:
    return {
        name: Volume(volume.data / np.float32(_STEPS), volume.grid)
        for name, volume in decode_arrays(content).items()
    }


def map_files(stem: str, maps: Mapping[str, Volume], output: Upload) -> Iterator[tuple[str, bytes]]:
    """For export: each map's file name, and its NIfTI in single precision on the uploaded grid."""
    for name, volume in maps.items():
        data = output.back(volume.data, volume.grid, smooth=True)
        yield f"{stem}{MAP_MARK}{name}.nii.gz", encode_nifti(data, output.grid, f"tumorboard map {name}")
