"""Which cases are one patient, and which a model has seen."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from engine.imaging.preprocessing.fingerprint import first_matches


class Identified(Protocol):
    """A stored case, or those of its columns that say who it is."""

    name: Any
    patient: Any
    scan_group: Any
    fingerprint: Any


class TrainingRecord(Protocol):
    """The patients that a segmenter or a classifier has learnt from."""

    @property
    def fingerprints(self) -> list[dict[str, str]]: ...

    @property
    def seen_cases(self) -> set[str]: ...


def patients_of(rows: Sequence[Identified]) -> list[str]:
    """A name for each case's patient. Cases that share a patient or a scan get the same one."""
    return joined_patients([row.patient for row in rows], [row.scan_group for row in rows])


def joined_patients(patients: Sequence[str], groups: Sequence[str | None]) -> list[str]:
    """Patients who share a group all get the name that is first in the alphabet."""
    joined_to = {patient: patient for patient in patients}

    def shared_name(patient: str) -> str:
        while joined_to[patient] != patient:
            patient = joined_to[patient]
        return patient

    first_in_group: dict[str, str] = {}
    for patient, group in zip(patients, groups, strict=True):
        if group:
            other = first_in_group.setdefault(group, patient)
            first, second = sorted((shared_name(other), shared_name(patient)))
            joined_to[second] = first
    return [shared_name(patient) for patient in patients]


def seen_by(records: Sequence[TrainingRecord], rows: Sequence[Identified]) -> np.ndarray:
    """For each case, whether one of these models was trained or validated on its scans.

    Names are a poor guide, and count only where the case or the record has no fingerprint.
    """
    distinct = {tuple(bits.items()): bits for record in records for bits in record.fingerprints}
    seen = first_matches([row.fingerprint or {} for row in rows], list(distinct.values())) >= 0
    all_names = {name for record in records for name in record.seen_cases}
    names_only = {name for record in records if not record.fingerprints for name in record.seen_cases}
    for index, row in enumerate(rows):
        if row.name in (names_only if row.fingerprint else all_names):
            seen[index] = True
    return np.asarray(seen)
