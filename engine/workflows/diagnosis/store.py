"""The estimates that are kept for stored cases, one for each classifier. The web process reads this."""

from dataclasses import asdict, dataclass
from functools import cached_property

from pydantic import TypeAdapter

from engine.features.registry import FEATURES_VERSION
from engine.reporting.studies.estimates import Diagnosis, NotOffered, Outcome, reason_to_hold_back
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.cases.results import ResultKey, find_results, save_result
from engine.workflows.cases.store import StoredCase, details_of
from engine.workflows.diagnosis.saved_classifiers import Classifier, scan_classifiers
from engine.workflows.features.store import mask_files
from engine.workflows.models.catalogue import models_for

_KIND = "estimate"
_VERSION = 1
"""Raise it when the same classifier and mask give another estimate."""
_OUTCOME: TypeAdapter[Outcome] = TypeAdapter(Outcome)


@dataclass(frozen=True)
class DiagnosisStore:
    """For one case, in a segmenter's mask, or else in the reference, or else in the default model's."""

    row: StoredCase
    segmenter: str | None = None

    @property
    def mask_name(self) -> str | None:
        """None for the reference."""
        if self.segmenter or self.row.reference_digest:
            return self.segmenter
        return DEFAULT_MODEL

    @cached_property
    def confirmed(self) -> bool:
        return self.row.confirmed_mask is not None and self.row.confirmed_mask == self._mask_file(
            self.mask_name
        )

    @property
    def held_back(self) -> str | None:
        return reason_to_hold_back(details_of(self.row), confirmed=self.confirmed)

    def outcome(self, classifier: Classifier) -> Outcome | None:
        """None if it has not been computed."""
        if self.held_back:
            return NotOffered(classifier.name, self.held_back)
        key = self._key(classifier)
        stored = find_results(_KIND, [key])
        return _OUTCOME.validate_python(stored[key]) if stored else None

    def diagnosis(self) -> Diagnosis:
        """Of the classifiers that have been applied so far."""
        outcomes = [self.outcome(classifier) for classifier in scan_classifiers()]
        return Diagnosis(self.row.name, [outcome for outcome in outcomes if outcome])

    def waiting_classifiers(self) -> list[Classifier]:
        return [classifier for classifier in scan_classifiers() if self.outcome(classifier) is None]

    def save(self, classifier: Classifier, outcome: Outcome) -> None:
        save_result(_KIND, self._key(classifier), asdict(outcome))

    def _key(self, classifier: Classifier) -> ResultKey:
        files = [self._mask_file(name) for name in classifier.card.source.masks]
        files = files or [self._mask_file(self.mask_name)]
        tumour_type = details_of(self.row).tumour_type.value
        inputs = [self.row.scan_digest, tumour_type, files, classifier.version, FEATURES_VERSION, _VERSION]
        return ResultKey(self.row, f"{classifier.name} {self.mask_name or ''}", repr(inputs))

    def _mask_file(self, name: str | None) -> str | None:
        model = models_for(self.row).get(name) if name else None
        if name and model is None:
            return None
        return mask_files([self.row], model).get(self.row.id)
