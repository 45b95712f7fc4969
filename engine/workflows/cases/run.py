"""Stores cases in the library. Scans that are stored already are neither prepared nor stored again."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from db import cases
from db.files import new_name, remove_folder, write_whole
from db.tables import CaseRow
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.discovery.found import EXTRACTORS, FoundCase
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import open_image
from engine.imaging.formats.labels import Scheme
from engine.imaging.formats.masks import encode_mask
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.formats.origin_file import encode_origin
from engine.imaging.loading.placing import with_reference
from engine.imaging.loading.reading import about, read_case, with_source
from engine.imaging.naming import REFERENCE, suffix_of
from engine.imaging.preprocessing.fingerprint import fingerprint_of
from engine.imaging.volume import Volume
from engine.workflows.cases.store import StoredCase, load_case, require_name, scan_group_of
from engine.workflows.progress import Progress, silent


def import_case(found: FoundCase, cohort: str, scheme: Scheme | None = None) -> StoredCase:
    return import_and_load(found, cohort, scheme)[0]


def import_and_load(
    found: FoundCase,
    cohort: str,
    scheme: Scheme | None = None,
    progress: Progress = silent,
    check: Callable[[Case], None] = lambda _: None,
) -> tuple[StoredCase, Case]:
    """The same scans again make no second case, but bring its reference and details up to date.

    `check` may refuse the case before anything is stored.
    """
    require_name("case", found.name)
    require_name("cohort", cohort)
    with tempfile.TemporaryDirectory() as scratch:
        progress(0.05, f"Reading {found.name}")
        files = found.on_disk(Path(scratch))
        scheme = found.scheme_or(scheme) if REFERENCE in files else None
        with about(found.name):
            digest = _scan_digest(found, files)
        if row := cases.find(cohort, found.name):
            if row.scan_digest != digest:
                raise InputError(
                    f"The cohort '{cohort}' already has a case named "
                    f"{found.name}, with other scans or prepared "
                    "another way. Use another name or cohort, or delete that case first."
                )
            case = load_case(row)
            if REFERENCE in files:
                with about(found.name):
                    case = with_reference(case, files[REFERENCE], scheme, found.choices.drawn_on)
            contents = {}
        else:
            case = read_case(
                found.name,
                files,
                scheme,
                found.choices,
                lambda doing: progress(0.4, f"{found.name}: {doing}"),
            )
            case = with_source(case, found)
            contents = {role: _content(case, role, files[role], found) for role in case.sequences}
        check(case)
        names = {role: file.name for role, file in files.items()}
        return store_case(row or new_row(case, cohort, digest), case, contents, names, found.details), case


def new_row(case: Case, cohort: str, scan_digest: str, *, synthetic: bool = False) -> StoredCase:
    return CaseRow(
        cohort=cohort,
        name=case.name,
        synthetic=synthetic,
        folder=new_name(),
        files={},
        scan_digest=scan_digest,
        fingerprint=fingerprint_of(case),
    )


def store_case(
    row: StoredCase,
    case: Case,
    scans: Mapping[str, bytes],
    names: Mapping[str, str],
    details: Mapping[str, Any],
) -> StoredCase:
    """`scans` are NIfTI files' contents, and `names` what the user calls the files, both by role."""
    contents, is_new = dict(scans), row.id is None
    if case.reference and REFERENCE in names:
        contents[REFERENCE] = encode_mask(case.reference)
        row.reference_digest = hashlib.sha256(contents[REFERENCE]).hexdigest()
        row.reference_volumes_ml, row.assumed_scheme = case.reference.volumes_ml(), case.assumed_scheme
    row.warnings = [asdict(warning) for warning in case.warnings]
    for column, value in details.items():
        setattr(row, column, value)
    row.patient = row.patient or case.name
    folder = cases.folder_of(row)
    with cases.unfinished(row):
        try:
            folder.mkdir(exist_ok=True)
            for role, content in contents.items():
                suffix = ".nii.gz" if content.startswith(b"\x1f\x8b") else ".nii"
                stored = (
                    f"{role}-{row.reference_digest if role == REFERENCE else row.scan_digest:.12}{suffix}"
                )
                if not (folder / stored).exists():
                    write_whole(folder / stored, content)
                row.files = {**row.files, role: {"stored": stored, "uploaded": names[role]}}
            if is_new and case.origin:
                row.origin_file = "origin.json.gz"
                write_whole(folder / row.origin_file, encode_origin(case.origin))
            return cases.add(row, scan_group_of) if is_new else cases.save(row)
        except Exception:  # not Ctrl-C, which may come just after the row is stored
            if is_new and row.id is None:
                remove_folder(folder)
            raise


def _content(case: Case, role: str, file: NamedFile, found: FoundCase) -> bytes:
    """A ready NIfTI file is kept as it came."""
    as_it_came = case.origin and not case.origin.steps and file.channel is None and not found.identity
    if as_it_came and suffix_of(file.path.name).startswith(".nii"):
        return file.path.read_bytes()
    return encode_scan(case.sequences[role])


def encode_scan(scan: Volume, description: str = "") -> bytes:
    data = scan.data
    if (
        data.dtype.kind == "f"
        and np.abs(data).max() < 2**15
        and np.array_equal(whole := data.astype(np.int16), data)
    ):
        data = whole
    return encode_nifti(data, scan.grid, description)


def _scan_digest(found: FoundCase, files: Mapping[str, NamedFile]) -> str:
    @cache
    def of_file(path: Path) -> str:
        if suffix_of(path.name).startswith(".nii"):
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    def of_scan(file: NamedFile) -> str:
        image = open_image(file.path, file.name)
        if digest := of_file(file.path):
            return digest + ("" if file.channel is None else f" {file.channel}")
        # Other formats may keep their voxels in a second file.
        return hashlib.sha256(image.voxels(file.channel)[0].tobytes() + image.affine.tobytes()).hexdigest()

    digests = sorted((role, of_scan(file)) for role, file in files.items() if role != REFERENCE)
    grid, extractor = found.choices.grid, found.choices.extractor != EXTRACTORS[0] and found.choices.extractor
    return hashlib.sha256(repr([*digests, *filter(None, (grid, extractor))]).encode()).hexdigest()
