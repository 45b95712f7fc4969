"""A case for each DICOM study, under a name that does not give its patient away."""

import datetime
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from engine.imaging.dicom.identity import keyed_code
from engine.imaging.dicom.series import DicomFiles, DicomMask, DicomStudy
from engine.imaging.discovery.found import Basis, Choices, Entry, FoundCase
from engine.imaging.discovery.loose_files import PlacedCase
from engine.imaging.discovery.paths import identifying_tokens, is_container
from engine.imaging.discovery.privacy import SettlePseudonym
from engine.imaging.discovery.series_choice import series_entries
from engine.imaging.naming import REFERENCE, SEQUENCES


def dicom_cases(
    files: DicomFiles, images: Sequence[Entry], secret: bytes, settle: SettlePseudonym
) -> list[PlacedCase]:
    """`images` are the files in other formats that came with the DICOM."""
    folders = _own_folders(files.studies, images)
    folder_names = Counter(folder.name for folder in folders if folder)
    patients = _patients(files.studies, secret, settle)
    cases = []
    for study, folder, patient in zip(files.studies, folders, patients, strict=True):
        folder_name = folder.name if folder and folder_names[folder.name] == 1 else ""
        name = folder_name
        if not name or study.identity.may_be_in(name):
            name = f"{patient}-{keyed_code(secret, study.uid + study.date)[:4]}"
        details: dict[str, Any] = {"patient": patient}
        with suppress(ValueError):
            details["scan_date"] = datetime.date.fromisoformat(study.date)
        masks = [mask for mask in files.masks if _is_of(mask, study)]
        references = {uid for mask in masks for uid in mask.references}
        entries = series_entries(study, drawn_on=references)
        drawn_on = [entry.role for entry in entries if entry.series and entry.series.uid in references]
        case = FoundCase(
            name,
            (*entries, *(_entry_in_study(mask, study) for mask in masks)),
            details=details,
            identity=study.identity,
            folder_name=folder_name,
            choices=Choices(drawn_on=next(filter(None, drawn_on), None)),
        )
        aliases = (folder_name, study.identity.patient_id)
        cases.append(PlacedCase(case, folder or _folder(study), aliases, owns_folder=folder is not None))
    return cases


def masks_without_study(files: DicomFiles) -> list[Entry]:
    """They may belong to image files that were converted from their study."""
    return [
        mask_entry(mask) for mask in files.masks if not any(_is_of(mask, study) for study in files.studies)
    ]


def mask_entry(mask: DicomMask) -> Entry:
    return Entry(mask.title, REFERENCE, mask.member, basis=Basis.HEADER, is_dicom_mask=True)


def _is_of(mask: DicomMask, study: DicomStudy) -> bool:
    if mask.references.intersection(series.uid for series in study.series):
        return True
    return study.uid in mask.references and mask.identity.patient_id == study.identity.patient_id


def _entry_in_study(mask: DicomMask, study: DicomStudy) -> Entry:
    frames = {series.frame_of_reference for series in study.series} - {""}
    if frames and mask.frames_of_reference and frames.isdisjoint(mask.frames_of_reference):
        return mask_entry(mask).ruled_out("it was drawn in the space of another scan, such as a planning CT")
    return mask_entry(mask)


def _patients(studies: Sequence[DicomStudy], secret: bytes, settle: SettlePseudonym) -> list[str]:
    """A pseudonym for each study's patient. One person gets one, with or without middle names."""
    spellings = defaultdict(set)
    for study in studies:
        spellings[study.identity.person(secret)].add(study.identity)
    settled = {}
    for person, identities in spellings.items():
        if person:
            as_given = sorted(
                identities, key=lambda identity: ("^" not in identity.name, len(identity.name), identity.name)
            )
            variants = [variant for identity in as_given for variant in identity.spellings()]
            settled[person] = settle(
                person, [identity.pseudonym(secret, "") for identity in as_given + variants]
            )
    patients = []
    for study in studies:
        person = study.identity.person(secret)
        patients.append(
            settled[person] if person else study.identity.pseudonym(secret, study.uid + study.date)
        )
    return patients


def _own_folders(studies: Sequence[DicomStudy], images: Sequence[Entry]) -> list[PurePosixPath | None]:
    """For each study, the highest folder that holds it and no other case, if there is one."""
    studies_below = Counter(folder for study in studies for folder in _all_above(study))
    other_cases = {_case_folder(image) for image in images if image.role in SEQUENCES} - set(studies_below)
    cohorts = {above for folder in other_cases for above in folder.parents}
    unshared = {folder for folder, count in studies_below.items() if count == 1} - cohorts
    own = []
    for study in studies:
        lowest = _folder(study)
        from_the_top = reversed([lowest, *lowest.parents])
        own.append(next((folder for folder in from_the_top if folder.name and folder in unshared), None))
    return own


def _case_folder(image: Entry) -> PurePosixPath:
    """Files in p1/nifti or p1/T1 are p1's, and may have been converted from its DICOM."""
    folder = image.path.parent
    while folder.name and (is_container(folder.name) or not identifying_tokens(folder.name)):
        folder = folder.parent
    return folder


def _file_folders(study: DicomStudy) -> set[PurePosixPath]:
    return {member.path.parent for series in study.series for member in series.members}


def _all_above(study: DicomStudy) -> set[PurePosixPath]:
    return {above for folder in _file_folders(study) for above in (folder, *folder.parents)}


def _folder(study: DicomStudy) -> PurePosixPath:
    paths = [folder.parts for folder in _file_folders(study)]
    return PurePosixPath(*os.path.commonprefix(paths))  # noqa: RUF071 (whole parts, not letters)
