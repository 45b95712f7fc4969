"""Reads scans, each on its own grid."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from engine.errors import InputError
from engine.imaging.cautions import Caution
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.loading.background import with_plain_background
from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import Volume

_MOST_LABELS = 8


class NotAScanError(InputError):
    """The file holds labels, not intensities."""


def read_scans(files: Mapping[str, NamedFile]) -> tuple[dict[str, Volume], tuple[Caution, ...]]:
    """The sequences among the files, with the warnings about them."""
    roles = [role for role in SEQUENCES if role in files]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(read_scan, (files[role] for role in roles)))
    scans = {role: scan for role, (scan, _) in zip(roles, results, strict=True)}
    return scans, tuple(warning for _, warnings in results for warning in warnings)


def read_scan(file: NamedFile) -> tuple[Volume, tuple[Caution, ...]]:
    image = open_image(file.path, file.name)
    data, warnings = image.voxels(file.channel)
    if len(np.unique(data[:, :, data.shape[2] // 2])) <= _MOST_LABELS:  # one slice settles it for real scans
        levels = len(np.unique(data))
        if levels == 1:
            raise InputError(f"{file.name} is blank: every voxel is {data.flat[0]:g}. Export it again.")
        if levels <= _MOST_LABELS:
            raise NotAScanError(
                f"{file.name} has only {levels} different values, so it is a mask, not a scan. "
                "Give it as the reference mask, or leave it out."
            )
    return with_plain_background(Volume(data, image.grid)), warnings
