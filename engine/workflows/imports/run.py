"""Imports a case. To one that is stored already it adds what is new, and takes nothing away."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from db import cases, predictions
from db.cases import CaseEdit
from db.files import data_dir, partial_folder
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Concern
from engine.imaging.discovery.found import EXTRACTORS, Choices, FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.placing import with_reference
from engine.imaging.loading.reading import about, read_files
from engine.imaging.loading.recognition import with_recognised_roles
from engine.imaging.naming import REFERENCE, SEQUENCES, suffix_of, titles
from engine.imaging.preprocessing.fingerprint import fingerprint_of
from engine.workflows.cases.damage import DamagedCaseError, damaged_masks, mask_damage_message
from engine.workflows.cases.details import merge_details
from engine.workflows.cases.store import (
    StoredCase,
    details_of,
    load_case,
    load_mask,
    require_name,
    warnings_of,
)
from engine.workflows.cases.writing import (
    CaseFiles,
    ScanFile,
    add_case,
    add_case_mask,
    encode_scan,
    find_case_mask,
    has_corrected_reference,
    is_about_reference,
    replace_reference,
    set_warnings,
)
from engine.workflows.imports.rebuilding import rebuild
from engine.workflows.models.catalogue import CaseMaskKind
from engine.workflows.progress import Progress, silent


@dataclass(frozen=True)
class ImportedCase:
    row: StoredCase
    case: Case
    changes: list[str]
    """A sentence for each thing that changed, or was kept, in a case that was stored already."""


@dataclass(frozen=True)
class _Upload:
    found: FoundCase
    files: Mapping[str, NamedFile]
    scheme: Scheme | None
    digests: Mapping[str, str]
    """Of each scan, by role."""


def import_case(found: FoundCase, cohort: str, scheme: Scheme | None = None) -> StoredCase:
    return import_found(found, cohort, scheme).row


def import_found(
    found: FoundCase,
    cohort: str,
    scheme: Scheme | None = None,
    progress: Progress = silent,
    check: Callable[[Case], None] = lambda _: None,
) -> ImportedCase:
    """Scans that are stored already are not prepared again. `check` may refuse before anything is stored."""
    require_name("case", found.name)
    require_name("cohort", cohort)
    row = cases.find(cohort, found.name)
    with tempfile.TemporaryDirectory() as scratch:
        progress(0.05, f"Reading {found.name}")
        found = with_recognised_roles(found)
        files = found.on_disk(Path(scratch))
        with about(found.name):
            digests = _scan_digests(files)
        upload = _Upload(found, files, found.scheme_or(scheme) if REFERENCE in files else None, digests)
        if row is None:
            prepared = _prepare(upload, progress)
            check(prepared.case)
            return ImportedCase(add_case(prepared, cohort, found.details), prepared.case, [])

        added = _added_sequences(row, upload)
        if not added:
            try:
                return _update(row, upload, check)
            except DamagedCaseError as error:
                if upload.digests.keys() != _sequences_of(row):
                    raise DamagedCaseError(f"{error} That takes all of its sequences.") from error
        prepared = _prepare(upload, progress)
        check(prepared.case)
        change = f"{titles(added)} added" if added else "its damaged files are mended"
        return _rebuild(row, upload, prepared, change)


def _prepare(upload: _Upload, progress: Progress) -> CaseFiles:
    found = upload.found

    def tell(doing: str) -> None:
        progress(0.4, f"{found.name}: {doing}")

    case = read_files(found, upload.files, upload.scheme, tell)
    scans = {
        role: ScanFile(_content(case, role, upload), upload.files[role].name, upload.digests[role])
        for role in case.sequences
    }
    reference_name = upload.files[REFERENCE].name if REFERENCE in upload.files else None
    return CaseFiles(case, scans, _case_digest(upload.digests, found.choices), reference_name)


def _update(row: StoredCase, upload: _Upload, check: Callable[[Case], None]) -> ImportedCase:
    """For scans that are all stored already."""
    case = load_case(row)
    choices = upload.found.choices
    offered = None
    if REFERENCE in upload.files:
        with about(row.name):
            offered = with_reference(
                replace(case, warnings=()),
                upload.files[REFERENCE],
                upload.scheme,
                choices.drawn_on,
                trust=choices.trust,
            )
    check(case)
    changes = _drop_damaged_masks(row)
    for caution in upload.found.cautions():
        if caution.concern is Concern.FILE_LEFT_OUT and caution not in case.warnings:
            changes.append(caution.text)
    with cases.editing(row) as edit:
        changes += merge_details(edit.row, upload.found.details)
        changes += _offer_reference(edit, offered, upload)
    return _imported(edit.row, case, changes)


def _rebuild(row: StoredCase, upload: _Upload, prepared: CaseFiles, change: str) -> ImportedCase:
    fingerprint = fingerprint_of(prepared.case)
    with partial_folder(data_dir("cases")) as folder, cases.editing(row) as edit:
        rebuild(edit, prepared, folder)
        edit.row.fingerprint = fingerprint
        changes = [change, *merge_details(edit.row, upload.found.details)]
        changes += _offer_reference(edit, prepared.case, upload)
    return _imported(edit.row, prepared.case, changes + _drop_damaged_masks(edit.row))


def _imported(row: StoredCase, case: Case, changes: list[str]) -> ImportedCase:
    reference = (
        load_mask(row, row.files[REFERENCE]["stored"]).on(case.grid) if REFERENCE in row.files else None
    )
    case = replace(case, reference=reference, warnings=warnings_of(row), details=details_of(row))
    return ImportedCase(row, case, [f"{row.name}: {change.removesuffix('.')}." for change in changes])


def _offer_reference(edit: CaseEdit, offered: Case | None, upload: _Upload) -> list[str]:
    """Makes the uploaded mask the reference, unless a correction is. Whichever is not stays as a mask."""
    if offered is None or offered.reference is None:
        return []
    row = edit.row
    if has_corrected_reference(row):
        kept = find_case_mask(edit, offered.reference)
        kept = kept or add_case_mask(edit, CaseMaskKind.IMPORTED_REFERENCE, offered.reference)
        return [f"the correction stays the reference, and the uploaded mask is kept as {kept.model}"]

    had_reference = REFERENCE in row.files
    earlier = replace_reference(edit, offered.reference, upload.files[REFERENCE].name)
    row.assumed_scheme = offered.assumed_scheme
    of_scans = [warning for warning in warnings_of(row) if not is_about_reference(warning)]
    set_warnings(row, [*of_scans, *offered.warnings])
    if earlier:
        return [f"reference mask replaced, and the earlier one kept as {earlier}"]
    return [] if had_reference else ["reference mask added"]


def _drop_damaged_masks(row: StoredCase) -> list[str]:
    """A model draws its mask again. Nobody else's can be made again, so those are only named."""
    changes = []
    for mask in damaged_masks(row, predictions.all_of_case(row.id)):
        if mask.model_version in predictions.NOT_OURS:
            changes.append(mask_damage_message(row, mask))
        else:
            predictions.remove(mask.id)
            changes.append(f"the damaged mask of {mask.model} is removed, and will be drawn again")
    return changes


def _added_sequences(row: StoredCase, upload: _Upload) -> list[str]:
    """Stops unless the scans are the stored case's: all of them and perhaps more, or some of them."""
    stored = _sequences_of(row)
    shared = {role: digest for role, digest in upload.digests.items() if role in stored}
    added = [role for role in SEQUENCES if role in upload.digests and role not in stored]
    lacking = [role for role in SEQUENCES if role in stored and role not in shared]
    if lacking:
        is_same = all(digest == _source_digest(row, role) for role, digest in shared.items())
    else:
        is_same = _case_digest(shared, upload.found.choices) == row.scan_digest
    if not is_same:
        raise InputError(
            f"The cohort '{row.cohort}' already has a case named {row.name}, with other scans or prepared "
            "another way. Use another name or cohort, or delete that case first."
        )
    if added and lacking:
        raise InputError(
            f"The cohort '{row.cohort}' already has a case named {row.name}. To add {titles(added)} to it, "
            f"give its {titles(lacking)} too: all are aligned together, and show that it is the same scan."
        )
    return added


def _sequences_of(row: StoredCase) -> set[str]:
    return set(row.files) - {REFERENCE}


def _source_digest(row: StoredCase, role: str) -> str:
    """Before schema 0006 none was noted, but a ready NIfTI file was kept as it came."""
    path = cases.folder_of(row) / row.files[role]["stored"]
    return row.files[role].get("source") or (_file_digest(path) if path.exists() else "")


def _content(case: Case, role: str, upload: _Upload) -> bytes:
    """A ready NIfTI file is kept as it came."""
    file = upload.files[role]
    is_ready = case.origin is not None and not case.origin.steps
    if is_ready and _is_nifti(file) and file.channel is None and not upload.found.identity:
        return file.path.read_bytes()
    return encode_scan(case.sequences[role])


def _is_nifti(file: NamedFile) -> bool:
    return suffix_of(file.path.name).startswith(".nii")


def _scan_digests(files: Mapping[str, NamedFile]) -> dict[str, str]:
    file_digest = cache(_file_digest)  # the channels of a 4-D file share it
    digests = {}
    for role, file in files.items():
        if role == REFERENCE:
            continue
        image = open_image(file.path, file.name)
        if not _is_nifti(file):  # other formats may keep their voxels in a second file
            voxels, _ = image.voxels(file.channel)
            digests[role] = hashlib.sha256(voxels.tobytes() + image.affine.tobytes()).hexdigest()
        elif file.channel is None:
            digests[role] = file_digest(file.path)
        else:
            digests[role] = f"{file_digest(file.path)} {file.channel}"
    return digests


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _case_digest(scan_digests: Mapping[str, str], choices: Choices) -> str:
    """Stored cases are recognised by it, so it must never change."""
    parts: list[object] = [*sorted(scan_digests.items())]
    if choices.grid:
        parts.append(choices.grid)
    if choices.extractor not in (None, EXTRACTORS[0]):
        parts.append(choices.extractor)
    return hashlib.sha256(repr(parts).encode()).hexdigest()
