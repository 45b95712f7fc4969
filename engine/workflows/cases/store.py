"""The user's stored cases: listing, reading and deleting them."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from db import cases, predictions
from db.files import new_name
from db.tables import CaseRow
from engine.errors import InputError, unknown_name
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.details import CaseDetails
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.origin_file import decode_origin
from engine.imaging.loading.reading import read_stored
from engine.imaging.origin import Origin
from engine.imaging.preprocessing.fingerprint import Fingerprint, fingerprint_of, first_matches
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.workflows.models.catalogue import all_models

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


def confirm_mask(case_id: int, file: str | None) -> None:
    cases.set_columns(case_id, confirmed_mask=file)


def set_details(
    row: StoredCase, patient: str, scan_date: datetime.date | None, tumour_type: str, treatment_status: str
) -> None:
    require_name("patient", patient)
    cases.set_columns(
        row.id,
        patient=patient,
        scan_date=scan_date,
        tumour_type=tumour_type or None,
        treatment_status=treatment_status or None,
    )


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
    case = read_stored(row.name, files)
    return replace(case, origin=load_origin(row), warnings=warnings_of(row), details=details_of(row))


def details_of(row: StoredCase) -> CaseDetails:
    columns = ("patient", "scan_date", "tumour_type", "treatment_status", "synthetic")
    return CaseDetails.of_columns({column: getattr(row, column) for column in columns})


def warnings_of(row: StoredCase) -> tuple[Caution, ...]:
    return tuple(Caution(Concern(warning["concern"]), warning["text"]) for warning in row.warnings)


def load_origin(row: StoredCase) -> Origin | None:
    return decode_origin((cases.folder_of(row) / row.origin_file).read_bytes()) if row.origin_file else None


def require_name(kind: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"Give the {kind} a name of 1 to {MAX_NAME_LENGTH} characters.")
    if kind == "cohort" and name == SHIPPED_COHORT:
        raise InputError(f"'{name}' is the name of the results that come with Tumorboard. Choose another.")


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
                row.scan_group = scan_group_of(row.fingerprint, cases.fingerprints())
                cases.set_columns(row.id, fingerprint=row.fingerprint, scan_group=row.scan_group)


def scan_group_of(fingerprint: Fingerprint, stored: Sequence[Any]) -> str:
    [match] = first_matches([fingerprint], [one.fingerprint for one in stored])
    return str(stored[match].scan_group) if match >= 0 else new_name()
