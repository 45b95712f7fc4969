"""A case for each DICOM study, under a name that does not give its patient away."""

import datetime
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from engine.imaging.dicom.series import DicomStudy
from engine.imaging.dicom.series_roles import role_of_series
from engine.imaging.discovery.found import Basis, Entry, FoundCase


def dicom_cases(studies: Sequence[DicomStudy], secret: bytes) -> list[tuple[PurePosixPath | None, FoundCase]]:
    """With the highest folder that holds the study and no other, if there is one."""
    folders = [_folder(study) for study in studies]
    holding = Counter(above for study in studies for above in _all_above(study))
    own = [
        next(
            (above for above in reversed([folder, *folder.parents]) if above.name and holding[above] == 1),
            None,
        )
        for folder in folders
    ]
    names = Counter(folder.name for folder in own if folder)
    cases = []
    for study, folder in zip(studies, own, strict=True):
        patient, pseudonym = study.identity.pseudonym(secret, study.uid + study.date)
        given = folder.name if folder and names[folder.name] == 1 else ""
        details: dict[str, Any] = {"patient": patient}
        with suppress(ValueError):
            details["scan_date"] = datetime.date.fromisoformat(study.date)
        name = pseudonym if not given or study.identity.may_be_in(given) else given
        case = FoundCase(name, _entries(study), details=details, identity=study.identity, folder_name=given)
        cases.append((folder, case))
    return cases


def _all_above(study: DicomStudy) -> set[PurePosixPath]:
    folders = {member.path.parent for series in study.series.values() for member in series.members}
    return {above for folder in folders for above in (folder, *folder.parents)}


def _folder(study: DicomStudy) -> PurePosixPath:
    paths = [member.path.parent.parts for series in study.series.values() for member in series.members]
    return PurePosixPath(*os.path.commonprefix(paths))  # noqa: RUF071 (whole parts, not letters)


def _entries(study: DicomStudy) -> tuple[Entry, ...]:
    entries, taken = [], Counter[str]()
    for series in sorted(study.series.values(), key=lambda series: series.number.zfill(9)):
        facts = replace(series.acquisition, slices=len(series.heights_mm))
        description = "" if study.identity.is_in(facts.description, shortest=3) else facts.description[:64]
        taken[name := f"Series {series.number} {description}".strip()] += 1
        role, reason = role_of_series(facts)
        entries.append(
            Entry(
                f"{name} ({taken[name]})" if taken[name] > 1 else name,
                role,
                series=series,
                reason=reason,
                basis=Basis.HEADER,
            )
        )
    acquired = {entry.role for entry in entries if entry.series and not entry.series.is_reformat}
    return tuple(
        replace(entry, role=None, reason="it is derived from another series")
        if entry.role and entry.role in acquired and entry.series and entry.series.is_reformat
        else entry
        for entry in entries
    )
