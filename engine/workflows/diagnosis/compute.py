"""Applies saved classifiers to a case or to a table's rows, with no database."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.classifiers.edpk import branch_of
from engine.classifiers.plans import answers_of
from engine.errors import InputError
from engine.features.registry import FeatureRequest
from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import missing_sequences
from engine.imaging.preprocessing.fingerprint import fingerprint_of
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.imaging.volume import LabelMap
from engine.learning.cards import WEIGHTS_FILE
from engine.reporting.features.tables import REFERENCE_MASK
from engine.reporting.features.words import plain_name
from engine.segmenters.registry import DEFAULT_MODEL
from engine.tables.feature_table import Table
from engine.wording import listed
from engine.workflows.cases.patients import seen_by
from engine.workflows.diagnosis.saved_classifiers import Classifier, classifier_named
from engine.workflows.features.compute import extract
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment

if TYPE_CHECKING:
    from engine.classifiers.alexnet_gru import Ensemble
    from engine.classifiers.fitted import Fitted

Diagnosis = dict[str, Any]
"""`case`; `models`, an estimate by each classifier's name; and `not_offered`, a reason by name."""

_BEYOND = 0.1  # of the training range: with many features, some always lie just outside it


def diagnose_files(
    found: FoundCase, classifiers: Sequence[Classifier], segmenter: str | None, scheme: Scheme | None
) -> tuple[Diagnosis, tuple[Caution, ...]]:
    """With the warnings about the case's files."""
    case = read_found(found, scheme)
    result = diagnose(case, classifiers, segmenter, lambda name: next(segment(case, [find_model(name)])).mask)
    of_heads = [one for one in classifiers if one.card.source.with_skull]
    if of_heads and case.reference and case.origin and case.origin.steps:
        head = read_found(found.corrected({"extractor": "none"}), scheme)
        more = diagnose(head, of_heads, segmenter, lambda name: next(segment(head, [find_model(name)])).mask)
        result["models"] |= more["models"]
        reasons = result["not_offered"] | more["not_offered"]
        result["not_offered"] = {name: why for name, why in reasons.items() if name not in result["models"]}
    return result, case.warnings


def diagnose(
    case: Case,
    classifiers: Sequence[Classifier],
    segmenter: str | None,
    draw: Callable[[str], LabelMap],
    tumour_type: str | None = None,
) -> Diagnosis:
    """In the masks that a classifier was trained on. `segmenter`'s can stand in for the reference."""
    estimates, reasons, draw, with_skull = {}, {}, cache(draw), case.has_skull
    identity = SimpleNamespace(name=case.name, fingerprint=fingerprint_of(case))
    for one in classifiers:
        source = one.card.source
        names = source.masks or [segmenter or (REFERENCE_MASK if case.reference else DEFAULT_MODEL)]
        try:
            _require_like_training(one, case, with_skull, tumour_type_of(tumour_type), names[0])
            branch = branch_of(draw(names[1])) if len(names) == 2 else 0
            mask = (
                case.reference if case.reference and names[branch] == REFERENCE_MASK else draw(names[branch])
            )
            estimate = (
                _of_slices(one, case, mask)
                if source.kind == "slices"
                else _of_features(one, case, mask, branch)
            )
        except InputError as error:
            reasons[one.name] = str(error)
            continue
        if not source.masks and names[0] != REFERENCE_MASK:
            estimate["notices"].append(f"It learnt from reference masks, and this mask is {names[0]}'s.")
        if seen_by([one.card], [identity])[0]:
            estimate["notices"].append("It was trained on this patient: expect a flattering answer.")
        estimates[one.name] = estimate | {"mask": names[branch]}
    return {"case": case.name, "models": estimates, "not_offered": reasons}


def diagnose_table(path: Path, name: str, classifier: Classifier) -> list[Diagnosis]:
    if not classifier.card.pipeline:
        raise InputError(f"{classifier.name} takes scans, not a table of features.")
    columns = classifier.card.training.columns
    table = Table(
        path, name, columns[0].partition(" = ")[0], f"the column that {classifier.name} was trained on"
    )
    estimates = _estimates(classifier, table.values_of(columns), 0)
    return [
        {
            "case": case,
            "models": {classifier.name: one} if one else {},
            "not_offered": {} if one else {classifier.name: "Most of its features are missing."},
        }
        for case, one in zip(table.patients()[0], estimates, strict=True)
    ]


def _require_like_training(
    one: Classifier, case: Case, with_skull: bool, tumour_type: str, mask: str
) -> None:
    source, kinds = one.card.source, ("skull-stripped scans", "scans with skull")
    if source.kind == "table":
        raise InputError("It learnt from a table, and takes one with the same columns.")
    if with_skull != source.with_skull:
        raise InputError(f"It learnt from {kinds[source.with_skull]}, and these are {kinds[with_skull]}.")
    if source.tumour_types and tumour_type not in (*source.tumour_types, TumourType.NOT_STATED):
        raise InputError(
            f"It learnt from {' and '.join(source.tumour_types)}, and this is listed as {tumour_type}."
        )
    if source.kind == "slices" and not source.masks and mask != REFERENCE_MASK:
        raise InputError("It learnt from masks that experts drew, and needs such a reference mask.")
    if obstacle := missing_sequences(case.name, case.sequences, one.sequences, one.name):
        raise InputError(obstacle)


def _of_features(one: Classifier, case: Case, mask: LabelMap, branch: int) -> dict[str, Any]:
    request = FeatureRequest(**one.card.source.features)
    request = replace(request, sequences=one.sequences or request.sequences_of(case.sequences)[:1])
    found = extract(case, mask, request)
    named = dict(zip(request.settings.columns(request.sequences), found.values, strict=True))
    [estimate] = _estimates(one, np.array([[named[name] for name in one.card.training.columns]]), branch)
    if not estimate:
        raise InputError(str(found.reason))
    return estimate


def _of_slices(one: Classifier, case: Case, mask: LabelMap) -> dict[str, Any]:
    from engine.classifiers.alexnet_gru import PRESETS, slices_of

    region = one.card.source.features["region"]
    if region not in mask.structures or not mask.region(region).any():
        raise InputError("The mask marks no such tumour as it learnt from.")
    slices = slices_of(case.sequences["t1ce"], mask, region, PRESETS[str(one.card.training.preset)].side)
    return _estimate(one, _ensemble(one.name, one.version).chances([slices])[0], [])


def _estimates(one: Classifier, values: np.ndarray, branch: int) -> list[dict[str, Any] | None]:
    """For (rows, the card's columns); None for a row that lacks most of them."""
    model, known = _fitted(one.name, one.version), np.array(one.card.training.values)
    low, high = np.fmin.reduce(known), np.fmax.reduce(known)
    outside = np.abs(values - (low + high) / 2) > (0.5 + _BEYOND) * (high - low)
    branches, names = np.full(len(values), branch), np.array([plain_name(name) for name in model.columns])
    estimates: list[dict[str, Any] | None] = []
    for row, chances, shap, beyond in zip(
        values, model.chances(values, branches), model.shap_values(values, branches), outside, strict=True
    ):
        counts = {
            "lie outside the range that it was trained on": beyond,
            "are missing, and were filled in": np.isnan(row),
        }
        notices = [
            f"{which.sum()} of its {len(row)} features {what}: {listed(names[which].tolist(), 3)}."
            for what, which in counts.items()
            if which.any()
        ]
        estimate = _estimate(one, chances, notices)
        explained = one.card.classes.index(estimate["answer"])
        estimate["shap"] = {
            "class": estimate["answer"],
            "base": float(chances[explained] - shap[:, explained].sum()),
            "ranks": {
                name: None if np.isnan(value) else float(np.mean((column < value) + 0.5 * (column == value)))
                for name, value, column in zip(model.columns, row, known.T, strict=True)
            },
            "values": dict(zip(model.columns, shap[:, explained].tolist(), strict=True)),
        }
        estimates.append(estimate if np.isnan(row).mean() <= 0.5 else None)
    return estimates


def _estimate(one: Classifier, chances: np.ndarray, notices: list[str]) -> dict[str, Any]:
    card = one.card
    shares = np.bincount(card.training.labels) / len(card.training.labels)
    return {
        "target": card.target,
        "probabilities": dict(zip(card.classes, chances.tolist(), strict=True)),
        "training_shares": dict(zip(card.classes, shares.tolist(), strict=True)),
        "answer": card.classes[int(answers_of(chances, shares))],
        "scope": (
            f"It knows only {', '.join(card.classes[:-1])} and {card.classes[-1]}, and "
            f"names one of them for any tumour. {card.caution}"
        ).strip(),
        "notices": notices,
    }


@cache
def _fitted(name: str, version: str) -> "Fitted":
    from engine.classifiers.fitted import Fitted

    card = classifier_named(name).card
    assert card.pipeline is not None
    return Fitted(card.pipeline, card.training.samples(), card.seed)


@cache
def _ensemble(name: str, version: str) -> "Ensemble":
    from safetensors.torch import load_file

    from engine.classifiers.alexnet_gru import PRESETS, blank_ensemble

    one = classifier_named(name)
    ensemble = blank_ensemble(
        PRESETS[str(one.card.training.preset)], len(one.card.classes), one.card.training.calibration
    )
    ensemble.networks.load_state_dict(load_file(one.folder / WEIGHTS_FILE))
    return ensemble
