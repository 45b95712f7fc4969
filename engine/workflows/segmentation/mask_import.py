"""Stores another tool's or a reader's mask of a case."""

import tempfile
from pathlib import Path

from engine.errors import InputError
from engine.imaging.discovery.found import Entry
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.placing import read_case_mask
from engine.imaging.naming import sequence_in
from engine.workflows.cases.store import StoredCase, load_case
from engine.workflows.segmentation.run import keep_mask


def import_entry(
    row: StoredCase, entry: Entry, model: str, scheme: Scheme | None, saw_case: bool | None
) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        return import_mask(row, entry.on_disk(Path(scratch)), model, scheme, saw_case)


def import_mask(
    row: StoredCase, file: NamedFile, model: str, scheme: Scheme | None, saw_case: bool | None
) -> list[str]:
    """In place of any mask that the model had for the case. Returns notes on how the file was read."""
    case = load_case(row)
    try:
        mask, warnings, assumed = read_case_mask(
            file, case, scheme, sequence_in(file.name) or (case.origin.output if case.origin else None)
        )
    except InputError as error:
        raise InputError(f"{row.name}: {error}") from error
    keep_mask(row, case, model, mask, saw_case)
    return [*map(str, warnings), *([f"Masks with these labels are read as {assumed}."] if assumed else [])]
