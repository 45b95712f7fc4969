"""The user's stored cases: adding, reading and deleting them."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from db import cases, predictions
from db.files import new_name, remove_folder, write_whole
from db.tables import CaseRow
from engine.errors import InputError, unknown_name
from engine.imaging.case import Case
from engine.imaging.fingerprint import Fingerprint, fingerprint_of, first_matches
from engine.imaging.masks import encode_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.preparation import PREPARATION_VERSION
from engine.imaging.reading import NamedFile, read_case
from engine.workflows.catalogue import all_models

StoredCase = CaseRow
UPLOADS_COHORT = "uploads"
SHIPPED_COHORT = "Shipped test results"
MAX_NAME_LENGTH = 120


def list_cases() -> list[StoredCase]:
    return cases.list_all()


def list_cohorts() -> list[str]:
    return cases.cohorts()


def cohort_cases(cohort: str) -> list[StoredCase]:
    """By name."""
    if rows := cases.list_all(cohort):
        return sorted(rows, key=lambda row: row.name)
    raise unknown_name("cohort", cohort, cases.cohorts())


def get_case(case_id: int) -> StoredCase:
    if row := cases.get(case_id):
        return row
    raise InputError(f"Case {case_id} is not stored here. It may have been deleted.")


def delete_case(case_id: int) -> None:
    """With its scans, masks, scores and cached training examples."""
    if row := cases.get(case_id):
        cases.remove(row)


def models_run() -> dict[int, list[str]]:
    """For each case's id, the models whose present version has segmented it."""
    models = all_models().values()
    return {
        case_id: [model.name for model in models if model.key in keys]
        for case_id, keys in predictions.models_run(PREPARATION_VERSION).items()
    }


def load_case(row: StoredCase) -> Case:
    folder = cases.folder_of(row)
    files = {role: NamedFile(folder / file["stored"], file["uploaded"]) for role, file in row.files.items()}
    return read_case(row.name, files)


def require_name(kind: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"Give the {kind} a name of 1 to {MAX_NAME_LENGTH} characters.")
    if kind == "cohort" and name == SHIPPED_COHORT:
        raise InputError(f"'{name}' is the name of the results that come with Tumorboard. Choose another.")


def store_case(
    case: Case,
    files: Mapping[str, NamedFile],
    cohort: str,
    details: Mapping[str, Any] | None = None,
    *,
    synthetic: bool = False,
) -> StoredCase:
    """Keep a case that `read_case` has read from `files`: scans as they came, the mask in our labels.

    Storing the same scans again makes no second case, but brings its reference and details up to date.
    """
    require_name("case", case.name)
    require_name("cohort", cohort)
    contents = {role: files[role].path.read_bytes() for role in case.sequences}
    digests = {role: _digest(content) for role, content in contents.items()}
    scan_digest = _digest(repr(sorted(digests.items())).encode())
    row = cases.find(cohort, case.name)
    if row and (row.scan_digest != scan_digest or row.synthetic != synthetic):
        raise InputError(
            f"The cohort '{cohort}' already has a case named {case.name}, with other scans. "
            "Use another name or cohort, or delete that case first."
        )
    is_new = row is None
    row = row or CaseRow(
        cohort=cohort,
        name=case.name,
        synthetic=synthetic,
        folder=new_name(),
        files={},
        scan_digest=scan_digest,
    )
    suffixes = {role: ".nii.gz" if _is_gzip(files[role].path) else ".nii" for role in contents}
    if case.reference is not None:
        contents[REFERENCE], suffixes[REFERENCE] = encode_mask(case.reference), ".nii.gz"
        row.reference_digest = digests[REFERENCE] = _digest(contents[REFERENCE])
        row.reference_volumes_ml, row.assumed_scheme = case.reference.volumes_ml(), case.assumed_scheme
    if is_new or case.reference is not None:
        row.warnings = list(case.warnings)
    for column, value in (details or {}).items():
        setattr(row, column, value)
    row.patient = row.patient or case.name
    if row.scan_group is None:
        row.fingerprint = fingerprint_of(case)
        row.scan_group = _scan_group(row.fingerprint)

    folder = cases.folder_of(row)
    folder.mkdir(exist_ok=True)
    try:
        for role, content in contents.items():
            stored = f"{role}-{digests[role][:12]}{suffixes[role]}"
            if not (folder / stored).exists():
                write_whole(folder / stored, content)
            row.files = {**row.files, role: {"stored": stored, "uploaded": files[role].name}}
        return cases.save(row)
    except BaseException:
        if is_new:
            remove_folder(folder)
        raise


def repeats_of(row: StoredCase) -> str | None:
    """A message, if its scans are also stored under another name or in another cohort."""
    others = [f"{name} ({cohort})" for name, cohort in cases.sharing_scans(row)]
    return (
        f"{row.name} has the same scans as {', '.join(others)}. Within a cohort they count as one patient."
        if others
        else None
    )


def ensure_fingerprints(rows: Sequence[StoredCase]) -> None:
    """For cases that were stored before there were fingerprints."""
    for row in rows:
        if row.scan_group is None:
            with suppress(InputError):  # it will be met, and reported, when the case is used
                row.fingerprint = fingerprint_of(load_case(row))
                row.scan_group = _scan_group(row.fingerprint)
                cases.set_columns(row.id, fingerprint=row.fingerprint, scan_group=row.scan_group)


def _scan_group(fingerprint: Fingerprint) -> str:
    stored = cases.fingerprints()
    [match] = first_matches([fingerprint], [one.fingerprint for one in stored])
    return str(stored[match].scan_group) if match >= 0 else new_name()


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
