"""What a file holds, as stored."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.imaging.discovery.found import Entry, left_over_notes
from engine.imaging.formats.image_file import ImageFile, NotOneVolumeError
from engine.imaging.formats.images import open_image
from engine.imaging.naming import REFERENCE, is_image, role_of
from engine.imaging.thumbnails import middle_slice, strip
from engine.imaging.volume import Volume

_MOST_LABELS = 8


@dataclass(frozen=True)
class Inspection:
    files: list[dict[str, Any]]
    """What `tumorboard inspect --json` prints of each file or series."""
    notes: list[str] = field(default_factory=list)
    """About the files that belong to no case."""


def inspect_path(path: Path) -> Inspection:
    """One image file, or each image file and DICOM series of a folder or archive."""
    is_one_file = not path.is_dir() and (is_image(path.name) or not path.exists())
    if is_one_file:
        return Inspection([inspect_file(path)])
    return _inspect_cases(path)


def inspect_file(path: Path) -> dict[str, Any]:
    return _facts(open_image(path), None) | {"taken_for": role_of(path.name)}


def thumbnail(entry: Entry) -> tuple[str | None, str]:
    """A data URL and the voxels' size, or else None and the reason."""
    if entry.is_dicom_mask:
        return None, "A mask in DICOM"
    with tempfile.TemporaryDirectory() as scratch:
        try:
            file = entry.on_disk(Path(scratch))
            image = open_image(file.path, file.name)
            data, _ = image.voxels(0 if entry.role == REFERENCE else file.channel)  # a mask may have layers
        except InputError as error:
            return None, str(error)
    is_mask = len(np.unique(data[::3, ::3, ::3])) <= _MOST_LABELS
    picture = strip([("", middle_slice(Volume(data, image.grid), fullest=is_mask))])
    return picture, f"{' x '.join(f'{step:.2g}' for step in image.grid.spacing_mm)} mm"


def _inspect_cases(path: Path) -> Inspection:
    from engine.imaging.loading.recognition import with_recognised_roles
    from engine.workflows.cases.finding import find_cases

    cases = find_cases(path)
    files = []
    for case in cases:
        if case.problem:
            raise InputError(case.problem)
        for entry in with_recognised_roles(case).entries:
            heading = {"case": case.name, "name": entry.name, "taken_for": entry.role, "reason": entry.reason}
            files.append(heading | _facts_of_entry(entry))
    return Inspection(files, left_over_notes(cases))


def _facts_of_entry(entry: Entry) -> dict[str, Any]:
    if entry.is_dicom_mask:
        return {"warnings": []}
    with tempfile.TemporaryDirectory() as scratch:
        try:
            file = entry.on_disk(Path(scratch))
            return _facts(open_image(file.path, file.name), file.channel)
        except InputError as error:
            return {"warnings": [str(error)]}


def _facts(file: ImageFile, channel: int | None) -> dict[str, Any]:
    """A file that is sound but is no scan, such as a time series, is described with a warning."""
    try:
        _, cautions = file.voxels(channel)
        warnings = [caution.text for caution in cautions]
    except NotOneVolumeError as error:
        warnings = [*(caution.text for caution in file.warnings), str(error)]
    return {
        "shape": list(file.shape),
        "spacing_mm": [round(float(step), 6) for step in file.grid.spacing_mm],
        "orientation": file.grid.orientation if file.has_orientation else None,
        "dtype": file.dtype.name,
        "warnings": warnings,
    }
