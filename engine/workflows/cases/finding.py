"""Finds cases among a user's files, and gives the key to their pseudonyms."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.imaging.details import Treatment
from engine.imaging.discovery.found import FoundCase
from engine.imaging.discovery.search import cases_among, members_at
from engine.imaging.formats.archives import Member
from engine.imaging.naming import FORMATS
from engine.imaging.tumour_types import TumourType
from engine.workflows.cases.pseudonyms import settled_pseudonym
from engine.workflows.cases.tables import join_tables, join_tables_above, tables_above
from engine.workflows.cases.words import with_answers
from engine.workflows.home.secret import home_secret


def find_cases(path: Path) -> list[FoundCase]:
    """The cases at `path`, each with the details of its table, which may lie in a folder above.

    A table that cannot be read stops no segmentation. It leaves type and treatment unknown, with a warning.
    """
    members = members_at(path)
    found = cases_in(members, str(path))
    try:
        joined = join_tables_above(join_tables(found, members), path, tables_above(path))
    except InputError as error:
        warning = "Warning: %s Until then, tumour type and treatment are unknown."
        logging.getLogger(__name__).warning(warning, error)
        unknown = {"tumour_type": TumourType.UNRECOGNISED, "treatment_status": Treatment.UNRECOGNISED}
        return [replace(case, details={**unknown, **case.details}) for case in found]
    return with_answers(joined.cases)


def cases_in(members: Sequence[Member], where: str) -> list[FoundCase]:
    """The cases among these files, without the details of any table."""
    found = cases_among(members, home_secret, settled_pseudonym)
    if not found:
        raise InputError(
            f"{where} holds no MRI scan as DICOM, {FORMATS}. Check that these are the right files."
        )
    return found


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
