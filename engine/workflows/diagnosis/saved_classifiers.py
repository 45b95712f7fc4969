"""The classifiers that we ship, and those saved from studies. The web process reads this."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from db.files import data_dir, home, remove_folder
from engine.classifiers.cards import CLASSIFIER_FORMAT, ClassifierCard, ReleasedCard
from engine.classifiers.plans import NETWORK
from engine.classifiers.records import Result, Study, Training
from engine.errors import InputError, unknown_name
from engine.features.registry import FeatureRequest
from engine.imaging.naming import ROLE_TITLES
from engine.learning.cards import CARD_FILE
from engine.workflows.models.runnable import PRETRAINED, require_safe_name
from engine.workflows.models.seen import SeenPatients, forget_patients, recall_patients

SHIPPED_CLASSIFIERS = PRETRAINED / "classifiers"
_WIDE_ROW = 5


@dataclass(frozen=True)
class Classifier:
    folder: Path
    card: ClassifierCard
    released: ReleasedCard | None = None
    """The card on disk, while it is still in format 1."""

    @property
    def version(self) -> str:
        return self.card.version

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def seen(self) -> list[SeenPatients]:
        """The record of its training patients; none if it was trained elsewhere."""
        if self.released:
            return [seen_in(self.released.training, self.card.columns)]
        record = recall_patients(self.version)
        return [record] if record else []

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == SHIPPED_CLASSIFIERS

    @property
    def sequences(self) -> list[str]:
        """Those that its features are of."""
        source = self.card.source
        if source.kind == "table":
            return []
        if source.kind == "slices":
            return ["t1ce"]
        wanted = FeatureRequest(**source.features).wanted_sequences
        used = {name.partition("_")[0] for name in self.card.columns}
        return wanted if "fused" in used else [name for name in wanted if name in used]

    @property
    def takes(self) -> str:
        if self.card.source.kind == "table":
            return "A table"
        scans = ", ".join(ROLE_TITLES[name] for name in self.sequences)
        skull = "with skull" if self.card.source.with_skull else "no skull"
        return ", ".join(filter(None, [scans, skull, *self.card.source.covariates]))

    def description(self) -> dict[str, Any]:
        """With the keys by which segmenters are listed."""
        card = self.card
        return {
            "name": self.name,
            "task": "classification",
            "trained": True,
            "origin": "shipped" if self.is_shipped else "trained here",
            "sequences": self.sequences,
            "needs_all_sequences": True,
            "tumour_types": card.source.tumour_types,
            "summary": (
                f"{' or '.join(card.classes)}, by {card.pipeline_name}; "
                f"cross-validated AUC {card.metrics['auc'][0]:.3f}"
            ),
            "version": self.version,
            "validation_dice": None,
            "how_to_train": None,
            "classes": card.classes,
        }


def list_classifiers() -> dict[str, Classifier]:
    classifiers: dict[str, Classifier] = {}
    for folder in (SHIPPED_CLASSIFIERS, home() / "classifiers"):
        for path in sorted(folder.glob(f"[!.]*/{CARD_FILE}")):
            try:
                classifiers.setdefault(path.parent.name, _parsed(path.parent, path.read_bytes()))
            except (OSError, ValueError, KeyError, TypeError) as error:  # one must not hide the others
                logging.getLogger(__name__).warning("%s cannot be read: %s", path, error)
    return classifiers


@lru_cache(maxsize=32)
def _parsed(folder: Path, text: bytes) -> Classifier:
    card_format = json.loads(text)["format"]
    if card_format > CLASSIFIER_FORMAT:
        raise ValueError("it was made by a later Tumorboard")
    if card_format == 1:
        released = ReleasedCard.model_validate_json(text)
        return Classifier(folder, released.described(digest_of(text)), released)
    return Classifier(folder, ClassifierCard.model_validate_json(text))


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def scan_classifiers() -> list[Classifier]:
    return [saved for saved in list_classifiers().values() if saved.card.source.kind != "table"]


def classifier_named(name: str) -> Classifier:
    classifiers = list_classifiers()
    if name not in classifiers:
        raise unknown_name("classifier", name, classifiers)
    return classifiers[name]


def savable(study: Study) -> dict[str, Result]:
    if not study.training:
        return {}
    return {result.name: result for result in study.results if result.final or result.name == NETWORK}


def require_free_classifier_name(name: str) -> None:
    require_safe_name(name)
    if name.casefold() in map(str.casefold, list_classifiers()) or (data_dir("classifiers") / name).exists():
        raise InputError(f"There is already a classifier named '{name}'. Choose another name.")


def delete_classifier(name: str) -> None:
    saved = classifier_named(name)
    if saved.is_shipped:
        raise InputError(f"{name} is part of Tumorboard, and cannot be deleted.")
    remove_folder(saved.folder)
    if all(other.version != saved.version for other in list_classifiers().values()):
        forget_patients(saved.version)


def seen_in(training: Training, columns: Sequence[str]) -> SeenPatients:
    """Cases are known by their scans, and rows of a table by their names and their values."""
    fingerprints = [fingerprint for fingerprint in training.fingerprints if fingerprint]
    names = set() if len(fingerprints) == len(training.cases) else set(training.cases)
    digests = map(row_digest, training.samples().only(columns).values)
    return SeenPatients(fingerprints, names | set(filter(None, digests)))


def row_digest(values: np.ndarray) -> str | None:
    """The same for a row that was rounded on its way through a file; None if others may share the row."""
    if not np.nansum(values % 1):
        return None
    digits = 4 if len(values) >= _WIDE_ROW else 7
    return "row " + digest_of(" ".join(f"{value:.{digits}g}" for value in values).encode())
