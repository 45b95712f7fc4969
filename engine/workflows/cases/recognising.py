"""Whether a model has seen a case that is in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.imaging.case import Case
from engine.imaging.preprocessing.fingerprint import fingerprint_of
from engine.workflows.cases.patients import TrainingRecord, seen_by


@dataclass
class CaseIdentity:
    name: str
    patient: str | None
    fingerprint: dict[str, str]
    scan_group: str | None = None

    @classmethod
    def of(cls, case: Case) -> "CaseIdentity":
        return cls(case.name, case.details.patient, fingerprint_of(case))

    def was_seen_by(self, cards: Sequence[TrainingRecord]) -> bool:
        return bool(seen_by(cards, [self])[0])
