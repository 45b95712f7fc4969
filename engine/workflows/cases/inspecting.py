"""What a file holds, as stored."""

import tempfile
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.imaging.cautions import Caution, Concern
from engine.imaging.discovery.found import Entry
from engine.imaging.formats.image_file import ImageFile, NotOneVolumeError
from engine.imaging.formats.images import open_image
from engine.imaging.naming import is_image, role_of
from engine.imaging.thumbnails import middle_slice, strip
from engine.imaging.volume import Volume


def inspect_file(path: Path) -> dict[str, Any]:
    """A file that is sound but is no scan, such as a time series, is described with a warning."""
    return _facts(open_image(path), None) | {"taken_for": role_of(path.name)}


def inspect_all(path: Path) -> list[dict[str, Any]]:
    """Each image file and DICOM series of a folder or archive, or of one DICOM file."""
    from engine.workflows.cases.finding import find_cases

    listed = []
    for case in find_cases(path):
        if case.problem:
            raise InputError(case.problem)
        for entry in case.entries:
            facts: dict[str, Any] = {
                "case": case.name,
                "name": entry.name,
                "taken_for": entry.role,
                "reason": entry.reason,
            }
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    file = entry.on_disk(Path(scratch))
                    listed.append(facts | _facts(open_image(file.path, file.name), file.channel))
                except InputError as error:
                    listed.append(facts | {"warnings": [str(error)]})
    return listed


def is_one_file(path: Path) -> bool:
    return not path.is_dir() and (is_image(path.name) or not path.exists())


def thumbnail(entry: Entry) -> tuple[str | None, str]:
    """A data URL and the voxels' size, or else None and the reason."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            file = entry.on_disk(Path(scratch))
            image = open_image(file.path, file.name)
            data, _ = image.voxels(file.channel)
        except InputError as error:
            return None, str(error)
    is_mask = len(set(data[::3, ::3, ::3].ravel()[::7].tolist())) <= 8
    picture = strip([("", middle_slice(Volume(data, image.grid), fullest=is_mask))])
    return picture, f"{' x '.join(f'{step:.2g}' for step in image.grid.spacing_mm)} mm"


def _facts(file: ImageFile, channel: int | None) -> dict[str, Any]:
    try:
        _, warnings = file.voxels(channel)
    except NotOneVolumeError as error:
        warnings = (*file.warnings, Caution(Concern.OTHER, str(error)))
    return {
        "shape": list(file.shape),
        "spacing_mm": [round(float(step), 6) for step in file.grid.spacing_mm],
        "orientation": file.grid.orientation if file.has_orientation else None,
        "dtype": file.dtype.name,
        "warnings": [warning.text for warning in warnings],
    }
