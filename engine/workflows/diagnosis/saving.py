"""Saves a study's pipeline as a classifier, and converts the classifiers of the first release."""

from pathlib import Path

import numpy as np

from db.files import data_dir, whole_folder, write_whole
from engine.classifiers.cards import ClassifierCard
from engine.classifiers.plans import Pipeline, Samples
from engine.classifiers.records import Study
from engine.errors import InputError, unknown_name
from engine.learning.cards import CARD_FILE, WEIGHTS_FILE
from engine.workflows.diagnosis.saved_classifiers import (
    Classifier,
    digest_of,
    list_classifiers,
    require_free_classifier_name,
    savable,
    seen_in,
)
from engine.workflows.models.seen import remember_patients

_LEAST_PATIENTS = 4


def save_classifier(study: Study, pipeline: str | None, name: str) -> list[str]:
    """Saves one of the study's pipelines, by default the leading one. Returns what the user should know."""
    require_free_classifier_name(name)
    card = card_of(study, pipeline)
    assert study.training is not None
    remember_patients(card.version, seen_in(study.training, card.columns))
    with whole_folder(data_dir("classifiers") / name) as folder:
        write_classifier(folder, card, study.training.weights)
    if card.stand_in_error is None:
        return []
    return [
        "kNN and RBF or cubic SVMs are made of training rows, so the saved classifier has a stand-in that "
        "holds none. On the training patients, its probabilities differ by "
        f"{card.stand_in_error:.3f} on average."
    ]


def card_of(study: Study, pipeline: str | None) -> ClassifierCard:
    pipeline = pipeline or study.lead.name
    if not study.training:
        raise InputError(f"No classifier can be saved from '{study.name}'. Its notes or its methods say why.")
    if pipeline not in savable(study):
        raise unknown_name("pipeline that can be saved", pipeline, savable(study))
    result = savable(study)[pipeline]
    samples = study.training.samples()
    if not samples.can_train(len(study.classes), _LEAST_PATIENTS):
        raise InputError(f"Too few of the patients of '{study.name}' are left. Run the study again.")
    card = ClassifierCard(
        study=study.name,
        target=study.target,
        classes=study.classes,
        source=study.source,
        pipeline_name=pipeline,
        metrics=result.metrics,
        patients=study.patient_count,
        prevalence=samples.prevalence.tolist(),
        preset=study.training.preset,
        calibration=study.training.calibration,
    )
    if result.final:
        _add_model(card, result.final, samples, study.seed)
        _remove_training_rows(card, samples)
    card.version = digest_of(card.model_dump_json().encode() + study.training.weights)
    return card


def write_classifier(folder: Path, card: ClassifierCard, weights: bytes = b"") -> None:
    if weights:
        write_whole(folder / WEIGHTS_FILE, weights)
    write_whole(folder / CARD_FILE, card.model_dump_json().encode() + b"\n")


def converted(saved: Classifier) -> Classifier:
    """A format 1 classifier is fitted one last time, and its card rewritten. Its answers stay the same."""
    if not saved.released:
        return saved
    card = saved.card.model_copy()
    if saved.released.pipeline:
        _add_model(card, saved.released.pipeline, saved.released.training.samples(), saved.released.seed)
    [patients] = saved.seen
    remember_patients(card.version, patients)
    write_classifier(saved.folder, card)
    return Classifier(saved.folder, card)


def convert_released_classifiers() -> None:
    for saved in list_classifiers().values():
        converted(saved)


def _add_model(card: ClassifierCard, pipeline: Pipeline, training: Samples, seed: int) -> None:
    from engine.classifiers.fitting.pipelines import distribution_of, fit_pipeline

    card.columns = pipeline.columns
    card.model = fit_pipeline(pipeline, training, seed)
    card.distribution = distribution_of(training.only(card.columns).values)


def _remove_training_rows(card: ClassifierCard, training: Samples) -> None:
    from engine.classifiers.fitting.stand_ins import without_training_rows

    exact = card.model
    if exact and exact.holds_training_rows:
        values = training.only(card.columns).values
        card.model = without_training_rows(exact, values)
        changes = card.model.probabilities(values, 0) - exact.probabilities(values, 0)
        card.stand_in_error = float(np.abs(changes).max(1).mean())
