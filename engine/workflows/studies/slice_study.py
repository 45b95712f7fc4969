"""Cross-validates the network that classifies slices."""

from collections.abc import Sequence

import numpy as np

from engine.classifiers.alexnet_gru import PRESETS, Ensemble, slices_of, train_ensemble
from engine.classifiers.crossing import CrossValidation
from engine.classifiers.plans import Samples
from engine.classifiers.records import Training
from engine.errors import InputError, unknown_name
from engine.imaging.naming import missing_sequences
from engine.segmenters.loading import encode_weights
from engine.workflows.cases.store import load_case
from engine.workflows.features.run import stored_mask
from engine.workflows.progress import Progress, part_of
from engine.workflows.studies.cohort_subjects import Masked
from engine.workflows.studies.request import StudyRequest


def cross_network(
    request: StudyRequest,
    masked: Sequence[Masked],
    samples: Samples,
    folds: np.ndarray,
    trainable: np.ndarray,
    training: Training,
    progress: Progress,
) -> CrossValidation:
    """It also puts the final model into `training`."""
    if request.preset not in PRESETS:
        raise unknown_name("preset", request.preset, PRESETS)
    settings, scans = PRESETS[request.preset], []
    for one in masked:
        if obstacle := missing_sequences(one.row.name, one.row.files, ["t1ce"], request.recipe):
            raise InputError(obstacle)
        case = load_case(one.row)
        scans.append(
            slices_of(
                case.sequences["t1ce"],
                stored_mask(one.row, case, one.model)[1],
                request.region,
                settings.side,
            )
        )
    count = int(folds.max()) + 1

    def trained(rows: np.ndarray, step: int) -> Ensemble:
        within, message = (
            part_of(progress, step, count + 1),
            f"Training the networks, {step + 1} of {count + 1}",
        )
        chosen = [scans[at] for at in np.flatnonzero(rows)]
        return train_ensemble(
            settings,
            chosen,
            samples.labels[rows],
            samples.patients[rows],
            request.seed,
            lambda share: within(share, message),
        )

    shape = len(folds), samples.labels.max() + 1
    crossed = CrossValidation(np.empty(shape), np.empty(shape))
    for fold in range(count):
        crossed.chances[folds == fold] = trained(folds != fold, fold).chances(
            [scans[at] for at in np.flatnonzero(folds == fold)]
        )
        crossed.shares[folds == fold] = np.bincount(samples.labels[folds != fold]) / (folds != fold).sum()
    if trainable.any():
        final = trained(trainable, count)
        training.preset, training.calibration, training.weights = (
            request.preset,
            final.calibration,
            encode_weights(final.networks),
        )
    return crossed
