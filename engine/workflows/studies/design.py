"""Who trains and who tests: a study's test split and folds, and its record before any result."""

from dataclasses import dataclass

import numpy as np

from engine.classifiers.plans import OUTER_FOLDS
from engine.classifiers.records import Design, Study
from engine.classifiers.summaries import Patients
from engine.errors import InputError
from engine.evaluation.splits import patient_folds
from engine.reporting.studies.characteristics import characteristics_rows
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.classes import LEAST_PATIENTS
from engine.workflows.studies.subjects.subjects import Subjects

_NETWORK_FOLDS = 5
_MOST_GROUPS_LEFT_OUT = 30
_LEAST_PATIENTS_TO_FIT = 3


@dataclass(frozen=True, eq=False)
class Partition:
    development: Subjects
    """Those who are cross-validated."""
    folds: list[np.ndarray]
    """Each of their rows' fold, for each repetition."""
    trainable: np.ndarray
    """Their rows that a final model may learn from."""
    test: Subjects | None
    """Those who are scored once, by the final models."""


def partition_of(request: StudyRequest, subjects: Subjects) -> Partition:
    test = None
    if subjects.in_test_split.any() and (request.table or request.hold_out):
        test = subjects.rows(subjects.in_test_split)
        subjects = subjects.rows(~subjects.in_test_split)
        _require_honest_split(request, subjects, test)
    samples = subjects.samples
    trainable = ~subjects.in_test_split
    if not samples.rows(trainable).can_train(len(subjects.classes), LEAST_PATIENTS - 1):
        subjects.notes.append("Too few patients are outside the test split for a model to be saved.")
        trainable = np.zeros_like(trainable)
    if subjects.fold_column:
        return Partition(subjects, [_folds_by_group(subjects)], trainable, test)
    count = min(OUTER_FOLDS if request.kind.plan else _NETWORK_FOLDS, samples.fewest_patients)
    seeds = range(request.seed, request.seed + request.repeats)
    folds = [patient_folds(samples.patients.tolist(), samples.labels, count, seed) for seed in seeds]
    return Partition(subjects, folds, trainable, test)


def blank_study(
    request: StudyRequest, subjects: Subjects, design: Design, folds: np.ndarray | None = None
) -> Study:
    samples = subjects.samples
    patients = Patients.of(samples)
    group_column = subjects.fold_column.name if subjects.fold_column else None
    case_ids: list[list[int]] = [[] for _ in patients.labels]
    for owner, case in zip(patients.owners, subjects.stored, strict=False):
        case_ids[owner].append(case.row.id)
    described = [*subjects.covariates, *filter(None, [subjects.volume, subjects.fold_column])]
    return Study(
        name=request.name or f"{request.target} in {request.data}",
        recipe=request.recipe,
        design=design,
        data=request.data,
        target=request.target,
        classes=subjects.classes,
        source=subjects.source,
        seed=request.seed,
        notes=subjects.notes,
        left_out=subjects.left_out,
        patients=patients.first(samples.patients),
        case_ids=case_ids if subjects.stored else [],
        labels=patients.first(samples.labels),
        folds=patients.first(np.zeros_like(samples.labels) if folds is None else folds),
        group_column=group_column,
        batch_column=subjects.batch_column.name if subjects.batch_column else None,
        volume_name=subjects.volume.name if subjects.volume else None,
        groups=patients.groups(subjects.groups, always=group_column),
        characteristics=characteristics_rows(
            [column.rows(patients.first_rows) for column in described], patients.labels, subjects.classes
        ),
    )


def _require_honest_split(request: StudyRequest, development: Subjects, test: Subjects) -> None:
    on_both_sides = np.intersect1d(development.samples.patients, test.samples.patients)
    if on_both_sides.size:
        raise InputError(
            f"In {request.data}, {on_both_sides.size:,} of the test patients, such as "
            f"{on_both_sides[0]}, also have "
            "training rows or copies among them. Put each patient on one side of the split."
        )
    if not development.samples.can_train(len(development.classes), LEAST_PATIENTS):
        raise InputError(
            f"Outside its test split, {request.data} has under {LEAST_PATIENTS} patients of some class. "
            "Move patients to the training side, or do without the split."
        )


def _folds_by_group(subjects: Subjects) -> np.ndarray:
    assert subjects.fold_column is not None
    name = subjects.fold_column.name
    samples = subjects.samples
    groups, folds = np.unique(np.array(subjects.fold_column.texts), return_inverse=True)
    if len(groups) > _MOST_GROUPS_LEFT_OUT:
        raise InputError(
            f"'{name}' has {len(groups):,} values, and at most {_MOST_GROUPS_LEFT_OUT} can be "
            "left out in turn. Group them."
        )
    for fold, group in enumerate(groups):
        rest = samples.rows(folds != fold)
        shared = np.intersect1d(rest.patients, samples.patients[folds == fold])
        if shared.size:
            raise InputError(
                f"{shared[0]} has rows in {name} {group} and in another. Give each patient one {name}."
            )
        if not rest.can_train(len(subjects.classes), _LEAST_PATIENTS_TO_FIT):
            raise InputError(
                f"Without {name} {group}, some class has under {_LEAST_PATIENTS_TO_FIT} patients "
                "to train on, "
                "so it cannot be left out."
            )
    return folds
