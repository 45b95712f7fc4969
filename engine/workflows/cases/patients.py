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
    """A segmenter's card, or a classifier's."""

    @property
    def fingerprints(self) -> list[dict[str, str]]: ...

    @property
    def seen_cases(self) -> set[str]: ...


def patients_of(rows: Sequence[Identified]) -> list[str]:
    """A name for each case's patient. Cases that share a patient or a scan get the same one."""
    return joined_patients([row.patient for row in rows], [row.scan_group for row in rows])


def joined_patients(patients: Sequence[str], groups: Sequence[str | None]) -> list[str]:
    """Patients who share a group get the same name."""
    names = {patient: patient for patient in patients}

    def root(name: str) -> str:
        while names[name] != name:
            name = names[name]
        return name

    holders: dict[str, str] = {}
    for patient, group in zip(patients, groups, strict=True):
        if group and holders.setdefault(group, patient) != patient:
            first, second = sorted((root(holders[group]), root(patient)))
            names[second] = first
    return [root(patient) for patient in patients]


def seen_by(cards: Sequence[TrainingRecord], rows: Sequence[Identified]) -> np.ndarray:
    """For each case, whether one of these models was trained or validated on its scans.

    Names are a poor guide, and count only where a fingerprint is missing.
    """
    prints = {tuple(one.items()): one for card in cards for one in card.fingerprints}
    seen = first_matches([row.fingerprint or {} for row in rows], list(prints.values())) >= 0
    names = {name for card in cards for name in card.seen_cases}
    unprinted = {name for card in cards if not card.fingerprints for name in card.seen_cases}
    return np.asarray(
        seen | np.array([row.name in (unprinted if row.fingerprint else names) for row in rows], bool)
    )
