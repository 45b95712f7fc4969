"""Finds cases among a user's files, and gives the key to their pseudonyms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.imaging.discovery.found import FoundCase
from engine.imaging.discovery.search import cases_among, members_at
from engine.imaging.formats.archives import Member
from engine.imaging.naming import FORMATS
from engine.workflows.home.secret import home_secret


def find_cases(path: Path) -> list[FoundCase]:
    return cases_in(members_at(path), str(path))


def cases_in(members: Sequence[Member], where: str) -> list[FoundCase]:
    if found := cases_among(members, home_secret):
        return found
    raise InputError(f"{where} holds no MRI scan as DICOM, {FORMATS}. Check that these are the right files.")


def key_rows(found: Sequence[FoundCase]) -> list[dict[str, Any]]:
    """Who each DICOM case is. Tumorboard keeps no copy, and the same files give the same key again."""
    return [
        {
            "case": case.name,
            "patient": case.details["patient"],
            "patient_name": case.identity.name,
            "patient_id": case.identity.patient_id,
            "birth_date": case.identity.birth_date,
            "study_date": case.details.get("scan_date"),
            "folder": case.folder_name,
        }
        for case in found
        if case.identity
    ]
