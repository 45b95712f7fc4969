"""Computes a study. It stores nothing of it."""

import time
from dataclasses import replace

import numpy as np

from engine.classifiers.answers import RowAnswers
from engine.classifiers.records import Design, Result, Study, Training
from engine.classifiers.summaries import Patients, majority_result, result_of
from engine.workflows.progress import Progress, part_of, silent
from engine.workflows.studies.design import Partition, blank_study, partition_of
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.subjects import Subjects
from engine.workflows.studies.subjects.table import table_subjects


def compute_study(request: StudyRequest, progress: Progress = silent) -> Study:
    # Each kind of study imports its own libraries, which take seconds.
    if request.cohort:
        from engine.workflows.studies.subjects.cohort import cohort_subjects

        subjects = cohort_subjects(request, part_of(progress, 0, 4))
        progress = part_of(progress, 1 / 3, 4 / 3)
    else:
        subjects = table_subjects(request)
    started = time.perf_counter()
    if request.kind.plan and not subjects.samples.columns and not subjects.covariates:
        study = _of_supplied_alone(request, subjects)
    else:
        study = _cross_validated(request, partition_of(request, subjects), progress)
    study.seconds = round(time.perf_counter() - started, 1)
    return study


def _of_supplied_alone(request: StudyRequest, subjects: Subjects) -> Study:
    """Nothing is fitted, so no patient need be held out from anything."""
    if subjects.in_test_split.any():
        splits = ["test" if is_test else "train" for is_test in subjects.in_test_split]
        subjects = replace(subjects, groups={**subjects.groups, "split": splits})
        subjects.notes.append(
            "Nothing is fitted, so all rows are scored. The subgroups give each side of the split."
        )
    study = blank_study(request, subjects, Design.SUPPLIED)
    study.results = _supplied_results(subjects)
    return study


def _cross_validated(request: StudyRequest, partition: Partition, progress: Progress) -> Study:
    from engine.workflows.studies.feature_study import FeatureStudy

    subjects = partition.development
    design = Design.LEAVE_GROUP_OUT if subjects.fold_column else Design.CROSS_VALIDATION
    study = blank_study(request, subjects, design, partition.folds[0])
    study.repeats = len(partition.folds)
    if partition.test:
        study.held_out = blank_study(
            request, replace(partition.test, notes=[], left_out=[]), Design.TEST_SPLIT
        )
    training = _training_rows(partition)
    on_features = FeatureStudy(study, request, partition, progress)
    if request.kind.plan:
        on_features.add_pipelines(training)
    else:
        from engine.workflows.studies.slice_study import add_network

        add_network(study, request, partition, training, progress)
    study.results += _supplied_results(subjects)
    study.results.append(majority_result(Patients.of(subjects.samples).labels, len(subjects.classes)))
    on_features.add_volume_baseline()
    if study.held_out and partition.test:
        study.held_out.results += _supplied_results(partition.test)
    if subjects.batch_column:
        study.notes.append(
            "ComBat adjusts whole batches and not single cases, so no classifier can be saved."
        )
    elif partition.trainable.any():
        study.training = training
    return study


def _training_rows(partition: Partition) -> Training:
    subjects = partition.development.rows(partition.trainable)
    return Training(
        cases=subjects.cases,
        case_ids=[case.row.id for case in subjects.stored],
        fingerprints=[case.row.fingerprint or {} for case in subjects.stored],
        labels=subjects.samples.labels.tolist(),
    )


def _supplied_results(subjects: Subjects) -> list[Result]:
    """Their training prevalence is unknown, so their threshold is a half."""
    patients = Patients.of(subjects.samples)
    results = []
    for name, positive in subjects.supplied.items():
        probabilities = np.column_stack([1 - positive, positive])
        result = result_of(name, RowAnswers(probabilities, np.ones_like(probabilities)), patients)
        result.supplied = True
        results.append(result)
    return results
