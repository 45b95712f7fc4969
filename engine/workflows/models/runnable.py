"""The models that can run here: those we ship, their consensus, and those the user has trained."""

import hashlib
import logging
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import engine
from db.files import home, remove_folder, write_whole
from engine.errors import InputError, unknown_name
from engine.imaging.naming import SEQUENCES, missing_sequences
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.imaging.volume import REGIONS
from engine.learning.cards import CARD_FILE, Card, read_card_and_patients
from engine.segmenters.registry import ARCHITECTURES, CONSENSUS, architecture
from engine.workflows.models.seen import SeenPatients, forget_patients, recall_patients, remember_patients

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
    tumour_types: tuple[TumourType, ...] = ()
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
        return [trained.card for trained in self._folders]

    @property
    def seen(self) -> list[SeenPatients]:
        """The records that this home has of its training patients, for `seen_by`."""
        return [record for record in self._records() if record]

    @property
    def overlap_unknown(self) -> bool:
        """True if it was trained elsewhere, so that it may have seen patients who are not in `seen`."""
        return None in self._records()

    @property
    def _folders(self) -> list["ModelFolder"]:
        return [model.trained for model in (self, *self.members) if model.trained]

    def _records(self) -> list[SeenPatients | None]:
        records: list[SeenPatients | None] = []
        for trained in self._folders:
            if trained.listed_patients:
                records.append(trained.listed_patients)
            else:
                records += [recall_patients(version) for version in trained.card.lineage]
        return records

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
    listed_patients: SeenPatients | None = None
    """Those on a card of format 1."""

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == PRETRAINED


def runnable_models() -> dict[str, Model]:
    """Ours in the registry's order, then the user's, oldest first."""
    models = _models_in([PRETRAINED / name for name in ARCHITECTURES])
    models[CONSENSUS] = _consensus_of(tuple(models.values()))
    cards = sorted(home().glob(f"models/[!.]*/{CARD_FILE}"), key=lambda card: card.stat().st_mtime)
    own = _models_in([card.parent for card in cards])
    for name, model in own.items():
        if model.trained:
            _take_patients_off_card(model.trained)
        models.setdefault(name, model)
    return models


def _take_patients_off_card(trained: ModelFolder) -> None:
    """Makes a folder with a card of format 1 safe to pass on."""
    if trained.listed_patients is None:
        return
    path = trained.folder / CARD_FILE
    try:
        remember_patients(trained.card.version, trained.listed_patients)
        before = path.stat()
        write_whole(path, trained.card.to_json().encode())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # models are listed by age
    except OSError as error:
        logging.getLogger(__name__).warning("%s still names its patients: %s", path, error)


def remove_trained(model: Model) -> None:
    """Removes its folder, and the records of patients that no other model needs."""
    if model.trained is None:
        return
    remove_folder(model.trained.folder)
    needed = {
        version for other in runnable_models().values() for card in other.cards for version in card.lineage
    }
    for version in set(model.trained.card.lineage) - needed:
        forget_patients(version)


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
    card, listed = read_card_and_patients(folder)
    kind = architecture(card.architecture)
    patients = SeenPatients(listed.fingerprints, listed.names) if listed else None
    return Model(
        name=folder.name,
        version=card.version,
        summary=kind.summary,
        sequences=kind.sequences,
        needs_all=kind.needs_all,
        tumour_types=tuple(map(tumour_type_of, card.tumour_types)) or (kind.tumour_type,),
        regions=kind.regions,
        trained=ModelFolder(folder, card, patients),
    )


def _consensus_of(members: tuple[Model, ...]) -> Model:
    version = hashlib.sha256(repr([member.key for member in members]).encode()).hexdigest()[:12]
    summary = "The weighted mean of the shipped models that can run on a case"
    return Model(CONSENSUS, version, summary, SEQUENCES, tumour_types=(TumourType.GLIOMA,), members=members)
