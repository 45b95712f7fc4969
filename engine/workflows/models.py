"""The models that can run here: those we ship, and those the user has trained."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import engine
from db.files import home
from engine.errors import InputError, unknown_name
from engine.imaging.case import Case
from engine.imaging.naming import require_sequences
from engine.learning.cards import CARD_FILE, Card, read_card
from engine.segmenters.registry import ARCHITECTURES, architecture

PRETRAINED = Path(engine.__file__).with_name("pretrained")


@dataclass(frozen=True)
class Model:
    name: str
    folder: Path
    card: Card
    sequences: tuple[str, ...]
    summary: str

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.card.version

    def has_seen(self, case_name: str) -> bool:
        return case_name in self.card.training_cases or case_name in self.card.validation_cases


def trained_models() -> dict[str, Model]:
    """Ours in the registry's order, then the user's, oldest first."""
    own = sorted(home().glob(f"models/[!.]*/{CARD_FILE}"), key=lambda card: card.stat().st_mtime)
    models: dict[str, Model] = {}
    for card in (*(PRETRAINED / name / CARD_FILE for name in ARCHITECTURES), *own):
        try:
            if card.exists():
                models.setdefault(card.parent.name, _model_in(card.parent))
        except InputError as error:  # one bad folder must not hide the others
            logging.getLogger(__name__).warning("%s", error)
    return models


def shipped_models() -> dict[str, Model]:
    return {name: model for name, model in trained_models().items() if name in ARCHITECTURES}


def require_runnable(case: Case, models: Iterable[Model]) -> None:
    for model in models:
        require_sequences(case.name, case.sequences, model.sequences, model.name)


def find_model(name: str) -> Model:
    """By its name, or by the path of its folder."""
    models = trained_models()
    if name in models:
        return models[name]
    if (Path(name) / CARD_FILE).is_file():
        return _model_in(Path(name).resolve())
    raise unknown_name("trained model", name, models)


def describe_models() -> list[dict[str, Any]]:
    models = trained_models()
    rows = []
    for name in dict.fromkeys([*ARCHITECTURES, *models]):
        model = models.get(name)
        kind = model or ARCHITECTURES[name]
        rows.append(
            {
                "name": name,
                "task": "segmentation",
                "trained": model is not None,
                "sequences": list(kind.sequences),
                "summary": kind.summary,
                "version": model.card.version if model else None,
                "validation_dice": model.card.validation_dice if model else None,
            }
        )
    return rows


def _model_in(folder: Path) -> Model:
    card = read_card(folder)
    kind = architecture(card.architecture)
    return Model(folder.name, folder, card, kind.sequences, kind.summary)
