"""Which cases are one patient, and which a model has seen."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from engine.imaging.fingerprint import first_matches
from engine.learning.cards import Card


class Identified(Protocol):
    """A stored case, or those of its columns that say who it is."""

    name: Any
    patient: Any
    scan_group: Any
    fingerprint: Any


def patients_of(rows: Sequence[Identified]) -> list[str]:
    """A name for each case's patient. Cases that share a patient or a scan get the same one."""
    names = {row.patient: row.patient for row in rows}

    def root(name: str) -> str:
        while names[name] != name:
            name = names[name]
        return name

    holders: dict[str, str] = {}
    for row in rows:
        if row.scan_group and holders.setdefault(row.scan_group, row.patient) != row.patient:
            first, second = sorted((root(holders[row.scan_group]), root(row.patient)))
            names[second] = first
    return [root(row.patient) for row in rows]


def seen_by(cards: Sequence[Card], rows: Sequence[Identified]) -> np.ndarray:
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
