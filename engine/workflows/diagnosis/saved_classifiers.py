"""The classifiers that we ship, and those saved from studies. The web process reads this."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from db.files import data_dir, home, remove_folder, whole_folder
from engine.classifiers.plans import NETWORK
from engine.classifiers.records import RECORD_FORMAT, ClassifierCard, Result, Study
from engine.errors import InputError, unknown_name
from engine.features.registry import FeatureRequest
from engine.imaging.naming import ROLE_TITLES
from engine.learning.cards import CARD_FILE, WEIGHTS_FILE
from engine.workflows.models.runnable import PRETRAINED, require_safe_name

SHIPPED_CLASSIFIERS = PRETRAINED / "classifiers"


@dataclass(frozen=True)
class Classifier:
    folder: Path
    version: str
    card: ClassifierCard

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def seen(self) -> list[ClassifierCard]:
        return [self.card]

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == SHIPPED_CLASSIFIERS

    @property
    def sequences(self) -> list[str]:
        """Those that its features are of."""
        source = self.card.source
        if source.kind != "features":
            return ["t1ce"] * (source.kind == "slices")
        wanted = FeatureRequest(**source.features).wanted_sequences
        used = {name.partition("_")[0] for name in self.card.training.columns}
        return wanted if "fused" in used else [name for name in wanted if name in used]

    @property
    def takes(self) -> str:
        if self.card.source.kind == "table":
            return "A table"
        scans = ", ".join(ROLE_TITLES[name] for name in self.sequences)
        return f"{scans}, {'with' if self.card.source.with_skull else 'no'} skull"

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
                f"cross-validated AUC {card.indices['auc'][0]:.3f}"
            ),
            "version": self.version,
            "validation_dice": None,
            "how_to_train": None,
            "classes": card.classes,
        }


def list_classifiers() -> dict[str, Classifier]:
    found: dict[str, Classifier] = {}
    for path in (
        path
        for folder in (SHIPPED_CLASSIFIERS, home() / "classifiers")
        for path in sorted(folder.glob(f"[!.]*/{CARD_FILE}"))
    ):
        try:
            text = path.read_bytes()
            if json.loads(text)["format"] > RECORD_FORMAT:
                raise ValueError("it was made by a later Tumorboard")
            one = Classifier(
                path.parent, hashlib.sha256(text).hexdigest()[:12], ClassifierCard.model_validate_json(text)
            )
            found.setdefault(one.name, one)
        except (OSError, ValueError, KeyError, TypeError) as error:  # one bad folder must not hide the others
            logging.getLogger(__name__).warning("%s cannot be read: %s", path, error)
    return found


def scan_classifiers() -> list[Classifier]:
    return [one for one in list_classifiers().values() if one.card.source.kind != "table"]


def classifier_named(name: str) -> Classifier:
    if name not in (known := list_classifiers()):
        raise unknown_name("classifier", name, known)
    return known[name]


def savable(study: Study) -> dict[str, Result]:
    return {one.name: one for one in study.results if study.training and (one.final or one.name == NETWORK)}


def require_free_classifier_name(name: str) -> None:
    require_safe_name(name)
    if name.casefold() in map(str.casefold, list_classifiers()) or (data_dir("classifiers") / name).exists():
        raise InputError(f"There is already a classifier named '{name}'. Choose another name.")


def save_classifier(study: Study, pipeline: str | None, name: str) -> None:
    """One of the study's pipelines; by default the leading one."""
    require_free_classifier_name(name)
    with whole_folder(data_dir("classifiers") / name) as folder:
        write_classifier(folder, card_of(study, pipeline))


def card_of(study: Study, pipeline: str | None) -> ClassifierCard:
    pipeline = pipeline or study.results[0].name
    if not study.training or pipeline not in savable(study):
        raise unknown_name("pipeline that can be saved", pipeline, savable(study))
    result, training = savable(study)[pipeline], study.training
    if result.final:
        columns = result.final.columns
        training = training.model_copy(
            update={"columns": columns, "values": training.samples().only(columns).values.tolist()}
        )
    return ClassifierCard(
        study=study.name,
        target=study.target,
        classes=study.classes,
        source=study.source,
        seed=study.seed,
        pipeline_name=pipeline,
        pipeline=result.final,
        indices=result.indices,
        patients=len(study.patients),
        training=training,
    )


def write_classifier(folder: Path, card: ClassifierCard) -> None:
    if card.training.weights:
        (folder / WEIGHTS_FILE).write_bytes(card.training.weights)
    (folder / CARD_FILE).write_text(card.model_dump_json(exclude={"training": {"weights"}}) + "\n", "utf-8")


def delete_classifier(name: str) -> None:
    if (one := classifier_named(name)).is_shipped:
        raise InputError(f"{name} is part of Tumorboard, and cannot be deleted.")
    remove_folder(one.folder)
