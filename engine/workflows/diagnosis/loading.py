"""Turns a saved classifier into one that answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.classifiers.cards import ClassifierCard
from engine.classifiers.protocol import Classification, LoadedClassifier, ShapValues
from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.imaging.case import Case
from engine.imaging.volume import LabelMap
from engine.learning.cards import WEIGHTS_FILE
from engine.tables.feature_table import Table, column_of_feature, naming_column
from engine.workflows.diagnosis.saved_classifiers import Classifier
from engine.workflows.diagnosis.saving import converted

_MOST_ROWS_EXPLAINED_AT_ONCE = 200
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
    columns = saved.card.columns
    table = Table(path, name, column_of_feature(columns[0]), f"the column that {saved.name} was trained on")
    values = table.values_of(columns)
    classifier = FeatureClassifier(saved)
    answers = []
    for start in range(0, len(values), _MOST_ROWS_EXPLAINED_AT_ONCE):
        answers += classifier.classify_rows(values[start : start + _MOST_ROWS_EXPLAINED_AT_ONCE], branch=0)
    return list(zip(table.row_names(naming_column(table.columns)), answers, strict=True))


def has_most_features(values: np.ndarray) -> np.ndarray:
    """For each row, whether it can be answered."""
    return np.asarray(np.isnan(values).mean(-1) <= 0.5)


class FeatureClassifier:
    def __init__(self, saved: Classifier) -> None:
        self._saved = converted(saved)
        card = self._saved.card
        if card.model is None or card.distribution is None:
            raise InputError(f"The card of {saved.name} holds no model. Copy its folder again.")
        self.model = card.model
        self._distribution = card.distribution

    def classify(self, case: Case, mask: LabelMap, branch: int = 0) -> Classification:
        from engine.workflows.features.compute import extract

        source = self._saved.card.source
        if any(column_of_feature(name) in source.covariates for name in self.model.columns):
            raise InputError(
                f"It also takes {' and '.join(source.covariates)}. Apply it to a table that has "
                "the features and those."
            )
        request = FeatureRequest(**source.features)
        request = replace(
            request, sequences=self._saved.sequences or request.sequences_of(case.sequences)[:1]
        )
        features = extract(case, mask, request)
        named = dict(zip(request.settings.columns(request.sequences), features.values, strict=True))
        [answer] = self.classify_rows(np.array([[named[name] for name in self.model.columns]]), branch)
        if not answer:
            raise InputError(str(features.reason))
        return answer

    def classify_rows(self, values: np.ndarray, branch: int) -> list[Classification | None]:
        from engine.classifiers.explaining import shap_values

        branches = np.full(len(values), branch)
        probabilities = self.model.probabilities(values, branches)
        effects = shap_values(self.model, values, branches)
        return [
            self._explained(row, probabilities[place], effects[place]) if has_most_features(row) else None
            for place, row in enumerate(values)
        ]

    def _explained(self, row: np.ndarray, probabilities: np.ndarray, effects: np.ndarray) -> Classification:
        names = self.model.columns
        likeliest = probabilities.argmax()
        shap = ShapValues(
            base=float(probabilities[likeliest] - effects[:, likeliest].sum()),
            values=dict(zip(names, effects[:, likeliest].tolist(), strict=True)),
        )
        ranks = zip(names, self._distribution.ranks(row).tolist(), strict=True)
        return replace(
            _classification(self._saved.card, probabilities),
            shap=shap,
            ranks={name: None if np.isnan(rank) else rank for name, rank in ranks},
            out_of_range=tuple(
                names[place] for place in np.flatnonzero(self._distribution.out_of_range(row))
            ),
            missing=tuple(names[place] for place in np.flatnonzero(np.isnan(row))),
        )


class SliceClassifier:
    def __init__(self, saved: Classifier) -> None:
        from safetensors.torch import load_file

        from engine.classifiers.alexnet_gru import PRESETS, blank_ensemble

        self._card = converted(saved).card
        self._settings = PRESETS[str(self._card.preset)]
        self._ensemble = blank_ensemble(self._settings, len(self._card.classes), self._card.calibration)
        self._ensemble.networks.load_state_dict(load_file(saved.folder / WEIGHTS_FILE))

    def classify(self, case: Case, mask: LabelMap, branch: int = 0) -> Classification:
        from engine.classifiers.alexnet_gru import slices_of

        region = self._card.source.features["region"]
        if region not in mask.structures or not mask.region(region).any():
            raise InputError("The mask marks no such tumour as it learnt from.")
        slices = slices_of(case.sequences["t1ce"], mask, region, self._settings.side)
        return _classification(self._card, self._ensemble.probabilities([slices])[0])


def _classification(card: ClassifierCard, probabilities: np.ndarray) -> Classification:
    return Classification(
        probabilities=dict(zip(card.classes, probabilities.tolist(), strict=True)),
        training_shares=dict(zip(card.classes, card.prevalence, strict=True)),
        answer=card.classes[int(probabilities.argmax())],
    )
