"""The user's stored cases: listing, reading, editing and moving them."""

from collections import Counter
from collections.abc import Collection, Sequence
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
from engine.imaging.formats.masks import read_mask
from engine.imaging.formats.origin_file import decode_origin
from engine.imaging.loading.reading import read_stored
from engine.imaging.origin import Origin
from engine.imaging.preprocessing.fingerprint import Fingerprint, fingerprint_of, first_matches
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.volume import LabelMap
from engine.wording import listed
from engine.workflows.cases.damage import (
    damage_error,
    damage_message,
    damaged_files,
    is_sound,
    mask_damage_message,
)
from engine.workflows.cases.details import DETAIL_TITLES, set_detail
from engine.workflows.models.catalogue import all_models

StoredCase = CaseRow
UPLOADS_COHORT = "uploads"
SHIPPED_COHORT = "Shipped test results"
MAX_NAME_LENGTH = 120
SPLITS = ("train", "val", "test")


def list_cases() -> list[StoredCase]:
    return cases.list_all()


def list_cohorts() -> list[str]:
    return cases.cohorts()


def cohort_cases(cohort: str) -> list[StoredCase]:
    """Gives them in the order of their names."""
    if rows := cases.list_all(cohort):
        return sorted(rows, key=lambda row: row.name)
    raise unknown_name("cohort", cohort, cases.cohorts())


def get_case(case_id: int) -> StoredCase:
    if row := cases.get(case_id):
        return row
    raise InputError(f"Case {case_id} is not stored here. It may have been deleted.")


def confirm_mask(case_id: int, file: str | None) -> None:
    cases.set_columns(case_id, confirmed_mask=file)


def edit_details(case_ids: Collection[int], **details: Any) -> None:
    """Sets any of `DETAIL_TITLES` in all these cases. No later import changes what is set here."""
    if "patient" in details:
        require_name("patient", details["patient"] or "")
    if details.get("split") not in (None, "", *SPLITS):
        raise unknown_name("split", details["split"], SPLITS)
    if unknown := details.keys() - DETAIL_TITLES.keys():
        raise unknown_name("detail", min(unknown), DETAIL_TITLES)
    with cases.editing_all() as rows:
        for row in _chosen(rows, case_ids):
            for column, value in details.items():
                set_detail(row, column, value or None)
            row.edited = sorted({*(row.edited or ()), *details})


def move_cases(case_ids: Collection[int], cohort: str) -> None:
    """Moves all, with their masks and scores, or none. The cohort may be a new one."""
    require_name("cohort", cohort)
    with cases.editing_all() as rows:
        moving = [row for row in _chosen(rows, case_ids) if row.cohort != cohort]
        staying = [row for row in rows if row.cohort == cohort]
        names = Counter(row.name for row in (*moving, *staying))
        if doubled := sorted(name for name, count in names.items() if count > 1):
            raise InputError(
                f"'{cohort}' would have two cases named {listed(doubled)}. Nothing was moved. "
                "Leave these out, or choose another cohort."
            )
        for row in moving:
            row.former_cohorts = sorted({*(row.former_cohorts or ()), row.cohort})
            row.cohort = cohort


def _chosen(rows: Sequence[StoredCase], case_ids: Collection[int]) -> list[StoredCase]:
    wanted = set(case_ids)
    chosen = [row for row in rows if row.id in wanted]
    if len(chosen) < len(wanted):
        raise InputError("One of these cases was deleted meanwhile. Nothing was changed.")
    return chosen


def models_run() -> dict[int, list[str]]:
    """For each case's id, the models whose present version has segmented it."""
    models = all_models().values()
    return {
        case_id: [model.name for model in models if model.key in keys]
        for case_id, keys in predictions.models_run(PREPARATION_VERSION).items()
    }


def load_case(row: StoredCase) -> Case:
    """Raises `DamagedCaseError` if a stored file is damaged, and notes that in the case's `damage`."""
    folder = cases.folder_of(row)
    files = {role: NamedFile(folder / file["stored"], file["uploaded"]) for role, file in row.files.items()}
    # A file can be read without error and still be the wrong one, such as another case's from a backup.
    for role, file in row.files.items():
        checksum = file.get("checksum")
        if checksum and not is_sound(files[role].path, checksum):
            require_sound(row)
    try:
        case = read_stored(row.name, files)
    except (InputError, OSError):
        require_sound(row)
        raise
    origin = load_origin(row)
    if row.damage:
        cases.set_columns(row.id, damage=None)
    return replace(case, origin=origin, warnings=warnings_of(row), details=details_of(row))


def require_sound(row: StoredCase) -> None:
    if damaged := damaged_files(row):
        message = damage_message(row, list(damaged.values()))
        cases.set_columns(row.id, damage=message)
        raise damage_error(row, message)


def load_mask(row: StoredCase, file: str) -> LabelMap:
    """Reads any of the case's masks by its file's name. Raises `DamagedCaseError` if it is damaged."""
    try:
        return read_mask(cases.folder_of(row) / file)[0]
    except (InputError, FileNotFoundError) as error:
        for mask in predictions.all_of_case(row.id):
            if mask.file == file:
                raise damage_error(row, mask_damage_message(row, mask)) from error
        require_sound(row)
        raise InputError(f"That mask of {row.name} was deleted or replaced meanwhile.") from error


def load_origin(row: StoredCase) -> Origin | None:
    if not row.origin_file:
        return None
    path = cases.folder_of(row) / row.origin_file
    if not is_sound(path):
        require_sound(row)
    return decode_origin(path.read_bytes())


def details_of(row: StoredCase) -> CaseDetails:
    columns = ("patient", "scan_date", "tumour_type", "treatment_status", "synthetic")
    return CaseDetails.of_columns({column: getattr(row, column) for column in columns})


def warnings_of(row: StoredCase) -> tuple[Caution, ...]:
    return tuple(Caution(Concern(warning["concern"]), warning["text"]) for warning in row.warnings)


def require_name(kind: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"Give the {kind} a name of 1 to {MAX_NAME_LENGTH} characters.")
    if kind == "cohort" and name == SHIPPED_COHORT:
        raise InputError(f"'{name}' is the name of the results that come with Tumorboard. Choose another.")


def repeats_of(row: StoredCase) -> str | None:
    """A message, if its scans are also stored under another name or in another cohort."""
    others = [f"{name} ({cohort})" for name, cohort in cases.sharing_scans(row)]
    if not others:
        return None
    return f"{row.name} has the same scans as {', '.join(others)}. Within a cohort they count as one patient."


def ensure_fingerprints(rows: Sequence[StoredCase]) -> None:
    """Gives one to each case that was stored before there were fingerprints."""
    for row in rows:
        if row.scan_group is None:
            with suppress(InputError):  # it will be met, and reported, when the case is used
                row.fingerprint = fingerprint_of(load_case(row))
                row.scan_group = scan_group_of(row.fingerprint, cases.fingerprints())
                cases.set_columns(row.id, fingerprint=row.fingerprint, scan_group=row.scan_group)


def scan_group_of(fingerprint: Fingerprint, stored: Sequence[Any]) -> str:
    [match] = first_matches([fingerprint], [case.fingerprint for case in stored])
    return str(stored[match].scan_group) if match >= 0 else new_name()
