"""Writes a case's files: its scans, its reference, and the masks that belong to it alone."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from db import cases, predictions
from db.cases import CaseEdit
from db.files import data_dir, new_name, partial_folder, write_whole
from db.tables import CaseRow, PredictionRow
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.formats.masks import encode_mask, read_mask
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.formats.origin_file import encode_origin
from engine.imaging.naming import REFERENCE
from engine.imaging.preprocessing.fingerprint import fingerprint_of
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap, Volume
from engine.workflows.cases.damage import checksum_of, is_sound
from engine.workflows.cases.details import merge_details
from engine.workflows.cases.store import scan_group_of
from engine.workflows.models.catalogue import CaseMaskKind, is_case_mask_name

ORIGIN_FILE = "origin.json.gz"
_GZIP_START = b"\x1f\x8b"
_OF_THE_REFERENCE = (Concern.MASK_OUTSIDE_BRAIN, Concern.LABELS_ASSUMED, Concern.ASSISTED_REFERENCE)


@dataclass(frozen=True)
class ScanFile:
    content: bytes
    """A NIfTI file."""
    uploaded: str
    """What the user calls it."""
    source: str
    """The digest of what was uploaded."""


@dataclass(frozen=True)
class CaseFiles:
    """A case as it is about to be stored."""

    case: Case
    scans: Mapping[str, ScanFile]
    scan_digest: str
    reference_name: str | None


def add_case(
    files: CaseFiles, cohort: str, details: Mapping[str, Any], *, synthetic: bool = False
) -> CaseRow:
    case = files.case
    row = CaseRow(
        cohort=cohort,
        name=case.name,
        patient=case.name,
        attributes={},
        synthetic=synthetic,
        folder=new_name(),
        fingerprint=fingerprint_of(case),
    )
    merge_details(row, details)
    set_warnings(row, case.warnings)
    with partial_folder(data_dir("cases")) as folder:
        write_scans(row, folder, files)
        if case.reference and files.reference_name:
            write_reference(row, folder, case.reference, files.reference_name)
            row.assumed_scheme = case.assumed_scheme
        return cases.add(row, folder, scan_group_of)


def add_synthetic_case(case: Case, cohort: str) -> CaseRow:
    scans = {}
    for role, scan in case.sequences.items():
        content = encode_scan(scan, "synthetic")
        scans[role] = ScanFile(content, f"synthetic_{role}.nii.gz", hashlib.sha256(content).hexdigest())
    digest = hashlib.sha256(b"".join(scan.content for scan in scans.values())).hexdigest()
    return add_case(
        CaseFiles(case, scans, digest, f"synthetic_{REFERENCE}.nii.gz"), cohort, {}, synthetic=True
    )


def encode_scan(scan: Volume, description: str = "") -> bytes:
    """Whole numbers that were read as floats take half the space as integers."""
    data = scan.data
    if data.dtype.kind == "f" and np.abs(data).max() < 2**15:
        whole = data.astype(np.int16)
        if np.array_equal(whole, data):
            data = whole
    return encode_nifti(data, scan.grid, description)


def write_scans(row: CaseRow, folder: Path, files: CaseFiles) -> None:
    """Writes the scans and their origin into a new folder, and lists them alone in the row."""
    listed = {}
    for role, scan in files.scans.items():
        suffix = ".nii.gz" if scan.content.startswith(_GZIP_START) else ".nii"
        stored = f"{role}-{files.scan_digest:.12}{suffix}"
        write_whole(folder / stored, scan.content)
        listed[role] = _listing(stored, scan.uploaded, scan.content) | {"source": scan.source}
    row.files = listed
    row.scan_digest = files.scan_digest
    row.origin_file = None
    if files.case.origin:
        row.origin_file = ORIGIN_FILE
        write_whole(folder / ORIGIN_FILE, encode_origin(files.case.origin))


def write_reference(row: CaseRow, folder: Path, mask: LabelMap, uploaded: str) -> None:
    content = encode_mask(mask)
    row.reference_digest = hashlib.sha256(content).hexdigest()
    row.reference_volumes_ml = mask.volumes_ml()
    stored = f"{REFERENCE}-{row.reference_digest:.12}.nii.gz"
    write_whole(folder / stored, content)
    row.files = {**row.files, REFERENCE: _listing(stored, uploaded, content)}


def _listing(stored: str, uploaded: str, content: bytes) -> dict[str, str]:
    return {"stored": stored, "uploaded": uploaded, "checksum": checksum_of(content)}


def write_mask(folder: Path, mask: LabelMap) -> str:
    """Gives the file's name. It is new each time, so whatever was computed from a mask can name it."""
    file = f"mask-{new_name()}.nii.gz"
    write_whole(folder / file, encode_mask(mask))
    return file


def mask_row(row: CaseRow, model_key: tuple[str, str], mask: LabelMap) -> PredictionRow:
    """Writes a mask into the case's folder, and gives the row that is to point at it."""
    name, version = model_key
    try:
        file = write_mask(cases.folder_of(row), mask)
    except FileNotFoundError as error:
        raise cases.changed_meanwhile(row) from error
    return PredictionRow(
        case_id=row.id,
        scan_digest=row.scan_digest,
        preparation_version=PREPARATION_VERSION,
        model=name,
        model_version=version,
        file=file,
        sequences=[],
        volumes_ml=mask.volumes_ml(),
    )


def set_warnings(row: CaseRow, warnings: Sequence[Caution]) -> None:
    row.warnings = [asdict(warning) for warning in dict.fromkeys(warnings)]


def is_about_reference(warning: Caution) -> bool:
    return warning.concern in _OF_THE_REFERENCE


def has_corrected_reference(row: CaseRow) -> bool:
    """Such a reference bears its correction's name, which no file has."""
    return REFERENCE in row.files and is_case_mask_name(row.files[REFERENCE]["uploaded"])


def replace_reference(edit: CaseEdit, mask: LabelMap, uploaded: str) -> str | None:
    """The reference so far stays as one of the case's masks. Gives that mask's name."""
    row = edit.row
    folder = cases.folder_of(row)
    earlier = None
    if REFERENCE in row.files:
        old_file = row.files[REFERENCE]["stored"]
        old = read_mask(folder / old_file)[0]
        if same_mask(old, mask):
            return None
        earlier = find_case_mask(edit, old) or add_case_mask(edit, CaseMaskKind.EARLIER_REFERENCE, old)
        if row.confirmed_mask == old_file:
            row.confirmed_mask = earlier.file
    write_reference(row, folder, mask, uploaded)
    return earlier.model if earlier else None


def find_case_mask(edit: CaseEdit, mask: LabelMap, kind: CaseMaskKind | None = None) -> PredictionRow | None:
    """The first of the case's own masks that equals this one."""
    for held in edit.masks:
        path = cases.folder_of(edit.row) / held.file
        is_of_kind = held.model_version == predictions.CORRECTION and held.model.startswith(kind or "")
        if is_of_kind and is_sound(path) and same_mask(read_mask(path)[0], mask):
            return held
    return None


def add_case_mask(edit: CaseEdit, kind: CaseMaskKind, mask: LabelMap) -> PredictionRow:
    taken = {held.model for held in edit.masks}
    name = next(name for name in (f"{kind}-{number}" for number in count(1)) if name not in taken)
    added = mask_row(edit.row, (name, predictions.CORRECTION), mask)
    added.saw_case = False
    edit.add_mask(added)
    return added


def same_mask(first: LabelMap, second: LabelMap) -> bool:
    return first.regions == second.regions and np.array_equal(first.data, second.data)
