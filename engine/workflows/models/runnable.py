"""The models that can run here: those we ship, their consensus, and those the user has trained."""

import hashlib
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import engine
from db.files import home
from engine.errors import InputError, unknown_name
from engine.imaging.naming import SEQUENCES, missing_sequences
from engine.imaging.volume import REGIONS
from engine.learning.cards import CARD_FILE, Card, read_card
from engine.segmenters.registry import ARCHITECTURES, CONSENSUS, architecture
from engine.workflows.models.seen import SeenPatients

PRETRAINED = Path(engine.__file__).with_name("pretrained")
RESULTS_FILE = PRETRAINED / "test-results.json"
MAX_NAME_LENGTH = 80
_UNSAFE_IN_NAME = r"[^\w.-]+|^\.|\.$"


@dataclass(frozen=True)
class Model:
    """A trained network has a folder and a card, a consensus has members, and imported masks have neither."""

    name: str
    version: str
    summary: str
    sequences: tuple[str, ...] = ()
    needs_all: bool = False
    tumour_types: tuple[str, ...] = ()
    """Those that it was trained on, if that is known."""
    regions: tuple[str, ...] = tuple(REGIONS)
    trained: "ModelFolder | None" = None
    members: tuple["Model", ...] = ()

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.version

    @property
    def name_and_version(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def is_imported(self) -> bool:
        return not (self.trained or self.members)

    @property
    def cards(self) -> list[Card]:
        return [one.trained.card for one in (self, *self.members) if one.trained]

    @property
    def seen(self) -> list[SeenPatients]:
        """The records that this home has of its training patients, for `seen_by`."""
        return [SeenPatients(card.fingerprints, card.seen_cases) for card in self.cards]

    @property
    def overlap_unknown(self) -> bool:
        """True if it was trained elsewhere, so that it may have seen patients who are not in `seen`."""
        return False

    def obstacle(self, case_name: str, sequences: Collection[str]) -> str | None:
        """Why it cannot segment a case that has these sequences."""
        if self.is_imported:
            return f"{self.name} has no mask for {case_name}. Import one on the Models page."
        if not self.needs_all and set(self.sequences) & set(sequences):
            return None
        return missing_sequences(case_name, sequences, self.sequences, self.name)


@dataclass(frozen=True)
class ModelFolder:
    folder: Path
    card: Card


def runnable_models() -> dict[str, Model]:
    """Ours in the registry's order, then the user's, oldest first."""
    models = _models_in([PRETRAINED / name for name in ARCHITECTURES])
    models[CONSENSUS] = _consensus_of(tuple(models.values()))
    cards = sorted(home().glob(f"models/[!.]*/{CARD_FILE}"), key=lambda card: card.stat().st_mtime)
    own = _models_in([card.parent for card in cards])
    return models | {name: model for name, model in own.items() if name not in models}


def is_shipped(name: str) -> bool:
    return name in ARCHITECTURES or name == CONSENSUS


def find_model(name: str) -> Model:
    """By its name, or by the path of its folder."""
    models = runnable_models()
    if name in models:
        return models[name]
    if name in ARCHITECTURES:
        raise InputError(f"{name} is untrained. {how_to_train(name)}")
    if (Path(name) / CARD_FILE).is_file():
        return _model_in(Path(name).resolve())
    raise unknown_name("trained model", name, models)


def how_to_train(name: str) -> str:
    return (
        f"Import a cohort of {architecture(name).tumour_type} scans with their masks, then train it on the "
        f"Models page or with: tumorboard train {name} --cohort NAME"
    )


def safe_name(text: str) -> str:
    return re.sub(_UNSAFE_IN_NAME, "-", text[:MAX_NAME_LENGTH])


def require_safe_name(name: str) -> None:
    """A model's name is also that of its folder, and of files that it writes."""
    if not name or safe_name(name) != name:
        raise InputError(
            f"A model cannot be named '{name}'. "
            f"Use up to {MAX_NAME_LENGTH} letters, digits, '-', '_' and '.'."
        )


def _models_in(folders: list[Path]) -> dict[str, Model]:
    models = {}
    for folder in folders:
        try:
            if (folder / CARD_FILE).exists():
                models[folder.name] = _model_in(folder)
        except InputError as error:  # one bad folder must not hide the others
            logging.getLogger(__name__).warning("%s", error)
    return models


def _model_in(folder: Path) -> Model:
    """Pages ask for every model several times a click, so a card is read again only when it changes."""
    card = (folder / CARD_FILE).stat()
    return _read_model(folder, card.st_mtime_ns, card.st_size)


@lru_cache(maxsize=256)
def _read_model(folder: Path, *_: int) -> Model:
    card = read_card(folder)
    kind = architecture(card.architecture)
    trained, types = ModelFolder(folder, card), tuple(card.tumour_types) or (kind.tumour_type,)
    return Model(
        folder.name, card.version, kind.summary, kind.sequences, kind.needs_all, types, kind.regions, trained
    )


def _consensus_of(members: tuple[Model, ...]) -> Model:
    version = hashlib.sha256(repr([member.key for member in members]).encode()).hexdigest()[:12]
    summary = "The weighted mean of the shipped models that can run on a case"
    return Model(CONSENSUS, version, summary, SEQUENCES, tumour_types=("glioma",), members=members)
