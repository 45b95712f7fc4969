"""Finds the stored files of a case that are missing or are not as they were written."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from isal import igzip, isal_zlib

from db import cases, predictions
from db.tables import CaseRow, PredictionRow
from engine.errors import InputError
from engine.imaging.formats.images import open_image
from engine.imaging.naming import ROLE_TITLES

MEND_BY_IMPORT = "Import it again from the original files, which mends it and keeps its details and masks."
READ_ERRORS: tuple[type[Exception], ...] = (
    FileNotFoundError,
    EOFError,
    igzip.BadGzipFile,
    cast(type[Exception], isal_zlib.error),
    InputError,
)
_CHUNK_BYTES = 1 << 22


class DamagedCaseError(InputError):
    """Tumorboard's own copy of a case is damaged. That is no fault of a model, or of the user's files."""


def checksum_of(content: bytes) -> str:
    return f"{isal_zlib.crc32(content):08x} {len(content)}"


def is_sound(path: Path, checksum: str | None = None) -> bool:
    """Without a checksum of ours, gzip's own decides, or else whether the image can be read."""
    try:
        if checksum:
            return checksum_of(path.read_bytes()) == checksum
        if path.suffix != ".gz":
            open_image(path).voxels()
            return True
        with igzip.open(path) as file:
            while file.read(_CHUNK_BYTES):
                pass
        return path.stat().st_size > 0
    except READ_ERRORS:
        return False


def damaged_files(row: CaseRow) -> dict[str, str]:
    """Of the scans, the reference and the origin: what each is, by its file's name."""
    folder = cases.folder_of(row)
    damaged = {
        file["stored"]: ROLE_TITLES[role]
        for role, file in row.files.items()
        if not is_sound(folder / file["stored"], file.get("checksum"))
    }
    if row.origin_file and not is_sound(folder / row.origin_file):
        damaged[row.origin_file] = "record of preparation"
    return damaged


def damaged_masks(row: CaseRow, masks: Sequence[PredictionRow]) -> list[PredictionRow]:
    folder = cases.folder_of(row)
    return [
        mask
        for mask in masks
        if not all(is_sound(folder / name) for name in (mask.file, mask.maps_file) if name)
    ]


def damage_message(row: CaseRow, parts: Sequence[str], advice: str = MEND_BY_IMPORT) -> str:
    return f"{row.name} ({row.cohort}) is damaged: its stored {' and '.join(parts)} cannot be read. {advice}"


def mask_damage_message(row: CaseRow, mask: PredictionRow) -> str:
    if mask.model_version == predictions.CORRECTION:
        advice = f"Copy cases/{row.folder}/{mask.file} back from a backup, or delete that mask."
    elif mask.model_version == predictions.IMPORTED:
        advice = "Import that mask again."
    else:
        advice = MEND_BY_IMPORT
    return damage_message(row, [f"mask {mask.model}"], advice)


def damage_error(row: CaseRow, message: str) -> InputError:
    """A file is also missing when its case has just been deleted, which is no damage."""
    present = cases.get(row.id)
    if present is None or present.folder != row.folder:
        return cases.changed_meanwhile(row)
    return DamagedCaseError(message)
