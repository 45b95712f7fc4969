"""Computes the estimates that a stored case does not have yet."""

from functools import cached_property

from engine.imaging.volume import LabelMap
from engine.reporting.studies.estimates import Outcome
from engine.workflows.cases.store import load_case
from engine.workflows.diagnosis.compute import CaseClassifier
from engine.workflows.diagnosis.saved_classifiers import Classifier
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.features.run import stored_mask
from engine.workflows.models.catalogue import model_named
from engine.workflows.progress import Progress, silent


class StoringClassifier:
    """As `CaseClassifier`, but with the store's masks, and keeping what it computes."""

    def __init__(self, store: DiagnosisStore) -> None:
        self._store = store

    def outcome(self, classifier: Classifier) -> Outcome:
        outcome = self._store.outcome(classifier)
        if outcome is None:
            outcome = self._classifier.outcome(classifier)
            self._store.save(classifier, outcome)
        return outcome

    @cached_property
    def _classifier(self) -> CaseClassifier:
        store = self._store
        case = load_case(store.row)

        def mask_of(name: str) -> LabelMap:
            _, mask = stored_mask(store.row, case, model_named(name, store.row))
            return mask

        return CaseClassifier(case, store.segmenter, mask_of, confirmed=store.confirmed)


def ensure_diagnosis(store: DiagnosisStore, progress: Progress = silent) -> None:
    storing = StoringClassifier(store)
    waiting = store.waiting_classifiers()
    for index, classifier in enumerate(waiting):
        progress(index / len(waiting), f"Applying {classifier.name}")
        storing.outcome(classifier)
