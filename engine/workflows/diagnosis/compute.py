"""Applies saved classifiers to a case or to a table's rows, with no database."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from engine.classifiers.edpk import branch_of
from engine.classifiers.protocol import Classification
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.labels import Scheme
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import missing_sequences
from engine.imaging.volume import LabelMap
from engine.reporting.features.tables import REFERENCE_MASK
from engine.reporting.features.words import plain_name
from engine.reporting.studies.estimates import (
    Diagnosis,
    Estimate,
    Explanation,
    NotOffered,
    Outcome,
    reason_to_hold_back,
)
from engine.segmenters.registry import DEFAULT_MODEL
from engine.wording import listed
from engine.workflows.cases.recognising import CaseIdentity
from engine.workflows.diagnosis.loading import classify_table, load_classifier
from engine.workflows.diagnosis.saved_classifiers import Classifier
from engine.workflows.segmentation.compute import CaseSegmenter

MaskSource = Callable[[str], LabelMap]
"""Gives the case's mask by the model of this name: drawn now, or read from the store."""


class CaseClassifier:
    """Puts one case before classifiers, each in the kind of mask that it learnt from."""

    def __init__(
        self,
        case: Case,
        segmenter: str | None = None,
        mask_of: MaskSource | None = None,
        *,
        confirmed: bool = False,
    ) -> None:
        """`segmenter`'s mask stands in for the reference. `confirmed` says that someone has checked it."""
        self.case = case
        self._mask_name = segmenter or (REFERENCE_MASK if case.reference else DEFAULT_MODEL)
        self._model_mask = cache(mask_of or CaseSegmenter(case).mask_of)
        self._held_back = reason_to_hold_back(case.details, confirmed=confirmed)

    def diagnose(self, classifiers: Sequence[Classifier]) -> Diagnosis:
        return Diagnosis(self.case.name, [self.outcome(classifier) for classifier in classifiers])

    def outcome(self, classifier: Classifier) -> Outcome:
        if self._held_back:
            return NotOffered(classifier.name, self._held_back)
        try:
            self._require_like_training(classifier)
            return self._estimate(classifier)
        except InputError as error:
            return NotOffered(classifier.name, str(error))

    def _estimate(self, classifier: Classifier) -> Estimate:
        own_masks = classifier.card.source.masks
        # EDPK has two segmenters, and chooses between them by what the second one finds.
        branch = branch_of(self._mask(own_masks[1])) if len(own_masks) == 2 else 0
        mask_name = own_masks[branch] if own_masks else self._mask_name
        classification = load_classifier(classifier).classify(self.case, self._mask(mask_name), branch)
        estimate = _estimate_of(classifier, classification)
        cautions = list(estimate.cautions)
        if not own_masks and mask_name != REFERENCE_MASK:
            text = f"It learnt from reference masks, and this mask is {mask_name}'s."
            cautions.append(Caution(Concern.OTHER_KIND_OF_MASK, text))
        if self._identity.was_seen_by(classifier.seen):
            text = "It was trained on this patient: expect a flattering answer."
            cautions.append(Caution(Concern.SEEN_IN_TRAINING, text))
        return replace(estimate, cautions=tuple(cautions), mask=mask_name)

    def _require_like_training(self, classifier: Classifier) -> None:
        source = classifier.card.source
        tumour_type = self.case.details.tumour_type
        if source.kind == "table":
            raise InputError("It learnt from a table, and takes one with the same columns.")
        if self._has_skull and not source.with_skull:
            raise InputError("It learnt from skull-stripped scans, and these are scans with skull.")
        if source.with_skull and not self._has_skull:
            raise InputError(
                "It learnt from scans with skull, and these are skull-stripped scans. "
                "For raw scans, choose no brain extraction (--use extractor=none)."
            )
        if source.tumour_types and tumour_type.is_known and tumour_type not in source.tumour_types:
            learnt = " and ".join(source.tumour_types)
            raise InputError(f"It learnt from {learnt}, and this is listed as {tumour_type}.")
        if source.kind == "slices" and not source.masks and self._mask_name != REFERENCE_MASK:
            raise InputError("It learnt from masks that experts drew, and needs such a reference mask.")
        obstacle = missing_sequences(
            self.case.name, self.case.sequences, classifier.sequences, classifier.name
        )
        if obstacle:
            raise InputError(obstacle)

    def _mask(self, name: str) -> LabelMap:
        if name == REFERENCE_MASK and self.case.reference:
            return self.case.reference
        return self._model_mask(name)

    @cached_property
    def _has_skull(self) -> bool:
        return self.case.has_skull

    @cached_property
    def _identity(self) -> CaseIdentity:
        return CaseIdentity.of(self.case)


def diagnose_files(
    found: FoundCase,
    classifiers: Sequence[Classifier],
    segmenter: str | None = None,
    scheme: Scheme | None = None,
    *,
    confirmed: bool = False,
) -> tuple[Diagnosis, tuple[Caution, ...]]:
    """With the warnings about the case's files."""
    case = read_found(found, scheme)
    return CaseClassifier(case, segmenter, confirmed=confirmed).diagnose(classifiers), case.warnings


def diagnose_table(path: Path, name: str, classifier: Classifier) -> list[Diagnosis]:
    """One for each row. `name` is what the user calls the table."""
    diagnoses = []
    for row_name, classification in classify_table(classifier, path, name):
        outcome: Outcome
        if classification:
            outcome = _estimate_of(classifier, classification)
        else:
            outcome = NotOffered(classifier.name, "Most of its features are missing.")
        diagnoses.append(Diagnosis(row_name, [outcome]))
    return diagnoses


def _estimate_of(classifier: Classifier, classification: Classification) -> Estimate:
    card = classifier.card
    *others, last = card.classes
    scope = f"It knows only {', '.join(others)} and {last}, and names one of them for any tumour."
    explanation = None
    if shap := classification.shap:
        explanation = Explanation(classification.answer, shap.base, shap.values, classification.ranks)
    auc, low, high = card.metrics["auc"]
    return Estimate(
        classifier=classifier.name,
        target=card.target,
        probabilities=classification.probabilities,
        training_shares=classification.training_shares,
        answer=classification.answer,
        scope=f"{scope} {card.caution}".strip(),
        auc=(auc, low, high),
        patients=card.patients,
        cautions=_feature_cautions(classification),
        explanation=explanation,
    )


def _feature_cautions(classification: Classification) -> tuple[Caution, ...]:
    cautions = []
    for concern, features, problem in (
        (Concern.OUT_OF_RANGE, classification.out_of_range, "lie outside the range that it was trained on"),
        (Concern.MISSING_FEATURES, classification.missing, "are missing, and were filled in"),
    ):
        if features:
            names = listed([plain_name(feature) for feature in features], 3)
            text = f"{len(features)} of its {len(classification.ranks)} features {problem}: {names}."
            cautions.append(Caution(concern, text))
    return tuple(cautions)
