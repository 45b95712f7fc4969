"""Which of a cohort's cases some models can fairly be compared on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.errors import unknown_name
from engine.imaging.tumour_types import TumourType
from engine.reporting.benchmark.methods_text import LeftOut
from engine.workflows.benchmark.cohort import Cohort, CohortCase, type_of
from engine.workflows.cases.patients import seen_by
from engine.workflows.models.runnable import Model


@dataclass(frozen=True)
class Selection:
    cohort: str
    models: Sequence[str] = ()
    """With none, every model that can run, and every imported one with masks in the cohort."""
    split: str | None = None
    tumour_type: TumourType | None = None
    """None pools the types."""
    include_seen: bool = False
    count_missing: bool = False
    """Whether a mask that was never imported is that model's miss. Otherwise its case is left out."""

    def asks_for(self, case: CohortCase) -> bool:
        return self.tumour_type in (None, type_of(case)) and self.split in (None, case.split)


@dataclass
class Eligible:
    positions: list[int] = field(default_factory=list)
    """Of the cases in the cohort."""
    left_out: Counter[LeftOut] = field(default_factory=Counter)
    damaged: list[CohortCase] = field(default_factory=list)
    seen_included: int = 0


def eligible_cases(selection: Selection, cohort: Cohort, models: Sequence[Model]) -> Eligible:
    if selection.split and selection.split not in cohort.splits:
        raise unknown_name(f"split of '{cohort.name}'", selection.split, cohort.splits)
    imported = [cohort.predictions.get(model.key, {}) for model in models if model.is_imported]
    seen = _seen_patients(cohort, models)
    is_all_synthetic = all(case.synthetic for case in cohort.cases)

    eligible = Eligible()
    for position, (case, patient) in enumerate(zip(cohort.cases, cohort.patients, strict=True)):
        if not selection.asks_for(case):
            continue
        if not case.reference_digest:
            eligible.left_out[LeftOut.NO_REFERENCE] += 1
        elif case.synthetic and not is_all_synthetic:
            eligible.left_out[LeftOut.SYNTHETIC] += 1
        elif patient in seen and not selection.include_seen:
            eligible.left_out[LeftOut.SEEN] += 1
        elif case.damage:
            eligible.left_out[LeftOut.DAMAGED] += 1
            eligible.damaged.append(case)
        elif not selection.count_missing and any(case.id not in masks for masks in imported):
            eligible.left_out[LeftOut.NO_IMPORTED_MASK] += 1
        else:
            eligible.positions.append(position)
            if patient in seen:
                eligible.seen_included += 1
    return eligible


def _seen_patients(cohort: Cohort, models: Sequence[Model]) -> set[str]:
    recognised = seen_by([record for model in models for record in model.seen], cohort.cases)
    imported = [cohort.predictions.get(model.key, {}) for model in models if model.is_imported]
    declared = {case_id for masks in imported for case_id, mask in masks.items() if mask.saw_case}
    return {
        patient
        for patient, case, is_recognised in zip(cohort.patients, cohort.cases, recognised, strict=True)
        if is_recognised or case.id in declared
    }
