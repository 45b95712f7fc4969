"""Turns a saved classifier into one that answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.classifiers.fitted import Fitted
from engine.classifiers.plans import answers_of
from engine.classifiers.protocol import Classification, LoadedClassifier, ShapValues
from engine.classifiers.records import ClassifierCard
from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.imaging.case import Case
from engine.imaging.volume import LabelMap
from engine.learning.cards import WEIGHTS_FILE
from engine.tables.feature_table import Table
from engine.workflows.diagnosis.saved_classifiers import Classifier
from engine.workflows.features.compute import extract

_loaded: dict[str, LoadedClassifier] = {}


def load_classifier(saved: Classifier) -> LoadedClassifier:
    """Each version is loaded once in a process."""
    if saved.version not in _loaded:
        takes_slices = saved.card.source.kind == "slices"
        _loaded[saved.version] = SliceClassifier(saved) if takes_slices else FeatureClassifier(saved)
    return _loaded[saved.version]


def classify_table(saved: Classifier, path: Path, name: str) -> list[tuple[str, Classification | None]]:
    """Each row's name and answer. A row that lacks most of the features has no answer."""
    if saved.card.source.kind == "slices":
        raise InputError(f"{saved.name} takes scans, not a table of features.")
    columns = saved.card.training.columns
    table = Table(path, name, columns[0].partition(" = ")[0], f"the column that {saved.name} was trained on")
    answers = FeatureClassifier(saved).classify_rows(table.values_of(columns), 0)
    return list(zip(table.patients()[0], answers, strict=True))


def _classification(card: ClassifierCard, probabilities: np.ndarray) -> Classification:
    shares = np.bincount(card.training.labels) / len(card.training.labels)
    return Classification(
        probabilities=dict(zip(card.classes, probabilities.tolist(), strict=True)),
        training_shares=dict(zip(card.classes, shares.tolist(), strict=True)),
        answer=card.classes[int(answers_of(probabilities, shares))],
    )


class FeatureClassifier:
    def __init__(self, saved: Classifier) -> None:
        assert saved.card.pipeline is not None
        self._saved = saved
        self._model = Fitted(saved.card.pipeline, saved.card.training.samples(), saved.card.seed)

    def classify(self, case: Case, mask: LabelMap, branch: int = 0) -> Classification:
        request = FeatureRequest(**self._saved.card.source.features)
        request = replace(
            request, sequences=self._saved.sequences or request.sequences_of(case.sequences)[:1]
        )
        found = extract(case, mask, request)
        named = dict(zip(request.settings.columns(request.sequences), found.values, strict=True))
        [answer] = self.classify_rows(np.array([[named[name] for name in self._model.columns]]), branch)
        if not answer:
            raise InputError(str(found.reason))
        return answer

    def classify_rows(self, values: np.ndarray, branch: int) -> list[Classification | None]:
        card = self._saved.card
        names = np.array(self._model.columns)
        known = np.array(card.training.values)
        low, high = np.fmin.reduce(known), np.fmax.reduce(known)
        branches = np.full(len(values), branch)
        probabilities = self._model.chances(values, branches)
        effects = self._model.shap_values(values, branches)
        answers: list[Classification | None] = []
        for row, own, shap in zip(values, probabilities, effects, strict=True):
            answer = _classification(card, own)
            explained = card.classes.index(answer.answer)
            ranks = np.mean((known < row) + 0.5 * (known == row), axis=0)
            answer = replace(
                answer,
                shap=ShapValues(
                    float(own[explained] - shap[:, explained].sum()),
                    dict(zip(names.tolist(), shap[:, explained].tolist(), strict=True)),
                ),
                ranks={
                    name: None if np.isnan(value) else float(rank)
                    for name, value, rank in zip(names.tolist(), row, ranks, strict=True)
                },
                out_of_range=tuple(names[np.abs(row - (low + high) / 2) > 0.6 * (high - low)].tolist()),
                missing=tuple(names[np.isnan(row)].tolist()),
            )
            answers.append(answer if np.isnan(row).mean() <= 0.5 else None)
        return answers


class SliceClassifier:
    def __init__(self, saved: Classifier) -> None:
        from safetensors.torch import load_file

        from engine.classifiers.alexnet_gru import PRESETS, blank_ensemble

        self._card = card = saved.card
        self._settings = PRESETS[str(card.training.preset)]
        self._ensemble = blank_ensemble(self._settings, len(card.classes), card.training.calibration)
        self._ensemble.networks.load_state_dict(load_file(saved.folder / WEIGHTS_FILE))

    def classify(self, case: Case, mask: LabelMap, branch: int = 0) -> Classification:
        from engine.classifiers.alexnet_gru import slices_of

        region = self._card.source.features["region"]
        if region not in mask.structures or not mask.region(region).any():
            raise InputError("The mask marks no such tumour as it learnt from.")
        slices = slices_of(case.sequences["t1ce"], mask, region, self._settings.side)
        return _classification(self._card, self._ensemble.chances([slices])[0])
