"""What a file holds, as stored."""

from pathlib import Path
from typing import Any

from engine.imaging.naming import role_of
from engine.imaging.nifti import NotOneVolumeError, open_nifti


def inspect_file(path: Path) -> dict[str, Any]:
    """A file that is sound but is no scan, such as a time series, is described with a warning."""
    file = open_nifti(path)
    try:
        _, warnings = file.voxels()
    except NotOneVolumeError as error:
        warnings = (*file.warnings, str(error))
    return {
        "shape": list(file.shape),
        "spacing_mm": [round(float(step), 6) for step in file.grid.spacing_mm],
        "orientation": file.grid.orientation if file.has_orientation else None,
        "dtype": file.image.get_data_dtype().name,
        "taken_for": role_of(path.name),
        "warnings": list(warnings),
    }
