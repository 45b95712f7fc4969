"""Cross-validates the network that classifies slices."""

import numpy as np
from torch import Tensor

from engine.classifiers.alexnet_gru import PRESETS, Ensemble, slices_of, train_ensemble
from engine.classifiers.answers import RowAnswers
from engine.classifiers.plans import NETWORK
from engine.classifiers.records import Study, Training
from engine.classifiers.summaries import Patients, result_of
from engine.errors import InputError, unknown_name
from engine.imaging.naming import missing_sequences
from engine.segmenters.loading import encode_weights
from engine.workflows.cases.store import load_case
from engine.workflows.features.run import stored_mask
from engine.workflows.progress import Progress, part_of
from engine.workflows.studies.design import Partition
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.subjects import MaskedCase


def add_network(
    study: Study, request: StudyRequest, partition: Partition, training: Training, progress: Progress
) -> None:
    """Adds its result to the study, and its final weights to `training`."""
    if request.preset not in PRESETS:
        raise unknown_name("preset", request.preset, PRESETS)
    samples = partition.development.samples
    scans = [_slices(case, request) for case in partition.development.stored]
    test_scans = [_slices(case, request) for case in partition.test.stored] if partition.test else []
    [folds] = partition.folds
    count = int(folds.max()) + 1

    def scans_in(rows: np.ndarray) -> list[Tensor]:
        return [scans[place] for place in np.flatnonzero(rows)]

    def trained_on(rows: np.ndarray, step: int) -> Ensemble:
        def report(share: float) -> None:
            part_of(progress, step, count + 1)(share, f"Training the networks, {step + 1} of {count + 1}")

        settings = PRESETS[request.preset]
        return train_ensemble(
            settings, scans_in(rows), samples.labels[rows], samples.patients[rows], request.seed, report
        )

    answers = RowAnswers.blank(len(folds), len(study.classes))
    for fold in range(count):
        tested = folds == fold
        answers.probabilities[tested] = trained_on(~tested, fold).probabilities(scans_in(tested))
        answers.prevalence[tested] = samples.rows(~tested).prevalence
    study.results.append(result_of(NETWORK, answers, Patients.of(samples)))
    if not partition.trainable.any():
        return
    final = trained_on(partition.trainable, count)
    training.preset = request.preset
    training.calibration = final.calibration
    training.weights = encode_weights(final.networks)
    if partition.test and study.held_out:
        answers = RowAnswers(
            final.probabilities(test_scans), np.tile(samples.prevalence, (len(test_scans), 1))
        )
        scored = result_of(NETWORK, answers, Patients.of(partition.test.samples))
        scored.internal = study.lead.metrics
        study.held_out.results.append(scored)


def _slices(masked: MaskedCase, request: StudyRequest) -> Tensor:
    obstacle = missing_sequences(masked.row.name, masked.row.files, ["t1ce"], request.recipe)
    if obstacle:
        raise InputError(obstacle)
    case = load_case(masked.row)
    _, mask = stored_mask(masked.row, case, masked.model)
    return slices_of(case.sequences["t1ce"], mask, request.region, PRESETS[request.preset].side)
