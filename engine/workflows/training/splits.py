"""Which of a cohort's cases a model trains and validates on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.evaluation.splits import patient_folds, split_patients
from engine.imaging.naming import missing_sequences
from engine.imaging.volume import REGION_TITLES
from engine.learning.references import is_tumour_free, marked_regions
from engine.segmenters.registry import Architecture, architecture
from engine.workflows.cases.patients import patients_of
from engine.workflows.cases.store import StoredCase, cohort_cases

_BY_HOLDING_OUT = ("train", "val", "test")


@dataclass(frozen=True)
class Fold:
    number: int
    """From 1."""
    count: int


def split_cohorts(
    cohorts: Sequence[str], seed: int, model: str, fold: Fold | None = None
) -> tuple[list[StoredCase], list[StoredCase]]:
    """The cases to train and to validate a kind of model on. Test patients are in neither."""
    kind = architecture(model)
    splits = _joint_splits(cohorts, seed)
    usable = [row for row in splits if _can_teach(row, kind)]
    if fold:
        learnable = [row for row in usable if splits[row] in ("train", "val")]
        patients = dict(zip(splits, patients_of(list(splits)), strict=True))
        splits |= _fold_splits({row: patients[row] for row in learnable}, fold, seed)
    training = [row for row in usable if splits[row] == "train"]
    validation = [row for row in usable if splits[row] == "val"]

    complete = [row for row in training if set(kind.regions) <= set(row.reference_volumes_ml)]
    complete = [row for row in complete if not is_tumour_free(row.reference_volumes_ml)]
    if not complete or not validation:
        regions = ", ".join(REGION_TITLES[region].lower() for region in kind.regions)
        names = " with ".join(f"'{cohort}'" for cohort in cohorts)
        raise InputError(
            f"The cohort {names} has {len(complete)} cases to train on and {len(validation)} to validate "
            f"on, counting those whose reference mask marks {regions}. It needs at least one of each."
        )
    if kind.needs_all:
        for row in (*training, *validation):
            if obstacle := missing_sequences(row.name, row.files, kind.sequences, model):
                raise InputError(obstacle)
    return training, validation


def _fold_splits(patients: dict[StoredCase, str], fold: Fold, seed: int) -> dict[StoredCase, str | None]:
    """The fold's patients validate, and the others train. Each cohort is dealt evenly."""
    patient_count = len(set(patients.values()))
    if patient_count < fold.count:
        raise InputError(f"There are {patient_count} patients to learn from, too few for {fold.count} folds.")
    _, cohorts = np.unique([row.cohort for row in patients], return_inverse=True)
    dealt = patient_folds(list(patients.values()), cohorts, fold.count, seed)
    return {
        row: "val" if index + 1 == fold.number else "train"
        for row, index in zip(patients, dealt, strict=True)
    }


def _can_teach(row: StoredCase, kind: Architecture) -> bool:
    marked = marked_regions(row.reference_volumes_ml)
    if not kind.partial_labels:
        return set(kind.regions) <= marked
    # Without T1ce only the whole tumour is learnt.
    return "WT" in marked or (bool(marked) and "t1ce" in row.files)


def _joint_splits(cohorts: Sequence[str], seed: int) -> dict[StoredCase, str | None]:
    """Each cohort is split by itself. A patient who is in several gets the split that is held out most."""
    rows: list[StoredCase] = []
    splits: list[str | None] = []
    for cohort in cohorts:
        real = [row for row in cohort_cases(cohort) if not row.synthetic]
        rows += real
        splits += splits_of(real, seed)
    patients = patients_of(rows)
    most_held_out = _most_held_out(patients, splits)
    return {
        row: most_held_out[patient] if split else None
        for row, patient, split in zip(rows, patients, splits, strict=True)
    }


def _most_held_out(patients: Sequence[str], splits: Sequence[str | None]) -> dict[str, str]:
    chosen = {}
    for candidate in _BY_HOLDING_OUT:
        for patient, split in zip(patients, splits, strict=True):
            if split == candidate:
                chosen[patient] = candidate
    return chosen


def splits_of(rows: Sequence[StoredCase], seed: int) -> list[str | None]:
    """Each case's split: the cohort's own, or else one drawn among the patients who have a reference."""
    stated: dict[str, str] = {}
    for row in rows:
        if row.split and stated.setdefault(row.patient, row.split) != row.split:
            raise InputError(
                f"The patient {row.patient} is in both {row.split} and {stated[row.patient]}. "
                "Give each patient one split in cases.csv, and import it again."
            )
    patients = patients_of(rows)
    splits = _most_held_out(patients, [row.split for row in rows])
    if not splits:
        labelled = [patient for patient, row in zip(patients, rows, strict=True) if row.reference_digest]
        splits = split_patients(labelled, seed)
    elif "val" not in splits.values():
        drawn = split_patients((patient for patient, split in splits.items() if split == "train"), seed)
        splits |= {patient: "val" for patient, split in drawn.items() if split == "val"}
    return [splits.get(patient) for patient in patients]
