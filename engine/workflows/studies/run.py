"""Runs a study, and stores its record."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.classifiers.crossing import CrossValidation, cross_validate
from engine.classifiers.plans import MAJORITY, NETWORK, OUTER_FOLDS, VOLUME, Plan, Samples, answers_of
from engine.classifiers.recipes import Variant
from engine.classifiers.records import Indices, Study, Training
from engine.classifiers.summaries import Patients, add_features, result_of, swaps_of
from engine.evaluation.classification import indices
from engine.evaluation.splits import patient_folds
from engine.workflows.progress import Progress, part_of, silent
from engine.workflows.studies.request import LEAST_PATIENTS, StudyRequest, Subjects
from engine.workflows.studies.store import store_study
from engine.workflows.studies.table_subjects import table_subjects

_NETWORK_FOLDS = _SLICE_FOLDS = 5
_MOST_FOR_LEAVE_ONE_OUT = 500


def run_study(request: StudyRequest, progress: Progress = silent) -> tuple[int, Study]:
    """With its id."""
    if request.cohort:
        from engine.workflows.studies.cohort_subjects import cohort_subjects

        subjects, masked = cohort_subjects(request, part_of(progress, 0, 4))
        progress = part_of(progress, 1 / 3, 4 / 3)
    else:
        subjects, masked = table_subjects(request), []
    started, samples, plan = time.perf_counter(), subjects.samples, request.kind.plan
    count = min(OUTER_FOLDS if plan else _NETWORK_FOLDS, samples.fewest_patients)
    folds = patient_folds(samples.patients.tolist(), samples.labels, count, request.seed)
    patients, trainable = Patients.of(samples), subjects.trainable
    left = samples.rows(trainable)
    if len(set(left.labels)) < len(subjects.classes) or left.fewest_patients < LEAST_PATIENTS - 1:
        subjects.notes.append("Too few patients are outside the test split for a model to be saved.")
        trainable = np.zeros_like(trainable)
    study = Study(
        name=request.name
        or f"{request.target} in {Path(request.data).name if request.table else request.data}",
        recipe=request.recipe,
        data=Path(request.data).name if request.table else request.data,
        target=request.target,
        classes=subjects.classes,
        source=subjects.source,
        seed=request.seed,
        notes=subjects.notes,
        patients=patients.first(samples.patients),
        labels=patients.first(samples.labels),
        folds=patients.first(folds),
        groups=patients.groups(subjects.groups),
    )
    training = Training(
        cases=np.array(subjects.cases)[trainable].tolist(),
        fingerprints=subjects.fingerprints,
        labels=samples.labels[trainable].tolist(),
    )
    if plan:
        _cross_features(study, training, request, replace(subjects, trainable=trainable), folds, progress)
    else:
        from engine.workflows.studies.slice_study import cross_network

        crossed = cross_network(request, masked, samples, folds, trainable, training, progress)
        study.results.append(result_of(NETWORK, crossed, patients))
    study.results += [
        result_of(name, crossed, patients)
        for name, crossed in _baselines(subjects, folds, request.seed).items()
    ]
    study.training, study.seconds = (
        training if trainable.any() else None,
        round(time.perf_counter() - started, 1),
    )
    return store_study(study), study


def _cross_features(
    study: Study,
    training: Training,
    request: StudyRequest,
    subjects: Subjects,
    folds: np.ndarray,
    progress: Progress,
) -> None:
    plan, patients, seed = request.kind.plan or Plan(), Patients.of(subjects.samples), request.seed
    main = _matching(subjects.samples, request.kind.columns) or subjects.samples
    variants = {
        name: one
        for name, variant in request.kind.variants.items()
        if (one := _varied(variant, subjects, main))
    }
    steps = 1 + len(variants) + bool(subjects.slices)

    def reporting(step: int, what: str) -> Callable[[float], None]:
        part_of(progress, step, steps)(0, f"Cross-validating {what}")
        return lambda share: part_of(progress, step, steps)(share, f"Cross-validating {what}")

    crossed = cross_validate(plan, main, folds, seed, reporting(0, "the pipelines"), subjects.trainable)
    study.results += [result_of(name, one, patients) for name, one in crossed.items()]
    lead, study.feature_count = next(iter(crossed.values())), len(main.columns)
    add_features(study, main, patients)
    study.swaps = swaps_of(lead, patients)
    study.at_weights = {
        str(weight): result_of("", CrossValidation(chances, lead.shares), patients).indices
        for weight, chances in lead.at_weights.items()
    }
    finals = (one.final for one in crossed.values() if one.final)
    training.columns = list(dict.fromkeys(name for final in finals for name in final.columns))
    training.values = main.only(training.columns).values[subjects.trainable].tolist()
    for step, (name, samples) in enumerate(variants.items(), 1):
        alone = request.kind.variants[name].leave_one_out
        own_folds = np.unique(samples.patients, return_inverse=True)[1] if alone else folds
        varied = cross_validate(plan, samples, own_folds, seed, reporting(step, name))
        study.results += [result_of(pipeline, one, patients, name) for pipeline, one in varied.items()]
    if subjects.slices and len(set(subjects.slices.labels)) == len(subjects.classes):
        study.leak = _slice_leak(
            plan,
            _matching(subjects.slices, request.kind.columns) or subjects.slices,
            seed,
            reporting(steps - 1, "by slice"),
        )


def _matching(samples: Samples, pattern: str) -> Samples | None:
    names = [name for name in samples.columns if re.search(pattern, name)]
    return samples.only(names) if names else None


def _varied(variant: Variant, subjects: Subjects, main: Samples) -> Samples | None:
    """None if it does not apply to these subjects, or would change nothing."""
    if variant.leave_one_out:
        return main if len(set(main.patients)) <= _MOST_FOR_LEAVE_ONE_OUT else None
    if variant.changes:
        return (
            _matching(subjects.with_changes(variant.changes), variant.columns)
            if subjects.with_changes
            else None
        )
    found = _matching(subjects.samples, variant.columns)
    return found if found and list(found.columns) != list(main.columns) else None


def _baselines(subjects: Subjects, folds: np.ndarray, seed: int) -> dict[str, CrossValidation]:
    samples, count = subjects.samples, len(subjects.classes)
    # Of all patients: among even classes, each training fold's own majority is its test fold's minority.
    commonest = np.bincount(Patients.of(samples).labels).argmax()
    found = {MAJORITY: CrossValidation(np.eye(count)[[commonest] * len(folds)], np.ones((len(folds), count)))}
    if subjects.volumes is not None:
        sizes = replace(samples.only([]), values=np.cbrt(subjects.volumes)[:, None], columns=["volume"])
        [crossed] = cross_validate(Plan(("all",), ("logistic",)), sizes, folds, seed).values()
        found[VOLUME] = CrossValidation(crossed.chances, crossed.shares)
    return found


def _slice_leak(
    plan: Plan, slices: Samples, seed: int, progress: Callable[[float], None]
) -> dict[str, dict[str, Indices]]:
    """The same slices twice: split as the complex-network paper does, and split by patient."""
    found: dict[str, dict[str, Indices]] = {}
    leaky = replace(slices, patients=np.arange(len(slices.labels)).astype(str))
    for how, samples in (("slice", leaky), ("patient", slices)):
        folds = patient_folds(samples.patients.tolist(), samples.labels, _SLICE_FOLDS, seed)
        for name, one in cross_validate(plan, samples, folds, seed, progress).items():
            found.setdefault(name, {})[how] = indices(
                samples.labels, one.chances, answers_of(one.chances, one.shares)
            )
    return found
