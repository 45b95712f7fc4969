"""Which of a cohort's cases some models can fairly be compared on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from engine.errors import unknown_name
from engine.imaging.tumour_types import tumour_type_of
from engine.workflows.benchmark.cohort import Cohort
from engine.workflows.cases.patients import seen_by
from engine.workflows.models.runnable import Model


@dataclass(frozen=True)
class Selection:
    cohort: str
    models: Sequence[str] = ()
    """None given is every model that can run, and every imported one with masks in the cohort."""
    split: str | None = None
    tumour_type: str | None = None
    """None pools the types."""
    include_seen: bool = False

    def asks_for(self, case: Any) -> bool:
        is_of_type = self.tumour_type in (None, tumour_type_of(case.tumour_type))
        return is_of_type and self.split in (None, case.split)


def eligible(
    selection: Selection, cohort: Cohort, models: Sequence[Model]
) -> tuple[list[int], dict[str, int], int]:
    """The cases' positions in the cohort; how many are left out, by reason; and how many seen ones are in."""
    if selection.split and selection.split not in cohort.splits:
        raise unknown_name(f"split of '{cohort.name}'", selection.split, cohort.splits)
    seen, only_synthetic = _seen_patients(cohort, models), all(case.synthetic for case in cohort.cases)
    chosen, reasons = [], []
    for position, (case, patient) in enumerate(zip(cohort.cases, cohort.patients, strict=True)):
        if not selection.asks_for(case):
            continue
        if not case.reference_digest:
            reasons.append("with no reference mask")
        elif case.synthetic and not only_synthetic:
            reasons.append("of synthetic data")
        elif patient in seen and not selection.include_seen:
            reasons.append("whose patient a compared model has seen")
        else:
            chosen.append(position)
    return chosen, dict(Counter(reasons)), sum(cohort.patients[position] in seen for position in chosen)


def _seen_patients(cohort: Cohort, models: Sequence[Model]) -> set[str]:
    recognised = seen_by([record for model in models for record in model.seen], cohort.cases)
    imported = [cohort.predictions.get(model.key, {}) for model in models if model.is_imported]
    declared = {case_id for masks in imported for case_id, mask in masks.items() if mask.saw_case}
    return {
        patient
        for patient, case, is_known in zip(cohort.patients, cohort.cases, recognised, strict=True)
        if is_known or case.id in declared
    }
