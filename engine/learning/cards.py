"""A trained model is a folder: `weights.safetensors`, `card.json` and `curve.csv`.

People pass that folder on, so nothing in it is about any one patient.
"""

import csv
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from engine.errors import InputError

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
CURVE_FILE = "curve.csv"
CARD_FORMAT = 2


@dataclass(frozen=True)
class Card:
    architecture: str
    """The name in the registry of the model that was trained."""
    version: str
    """A digest of the weights and settings. Stored results are keyed by it."""
    preset: str
    settings: dict[str, Any]
    differs_from_paper: dict[str, str]
    readings: list[str]
    """How we read what the paper leaves open."""
    seed: int
    steps: int
    best_epoch: int
    training_seconds: float
    hardware: str
    validation_dice: dict[str, float]
    """Means over the validation cases, of masks made as `tumorboard segment` makes them."""
    data_terms: str
    training_count: int
    validation_count: int
    fine_tuned_from: str | None = None
    """The name and version of the model whose weights it started from."""
    ancestors: list[str] = field(default_factory=list)
    """The versions of that model and of its own ancestors, whose patients this one has seen too."""
    tumour_types: list[str] = field(default_factory=list)
    """Of the training cases, where their cohort states one."""
    format: int = CARD_FORMAT

    @property
    def lineage(self) -> list[str]:
        return [*self.ancestors, self.version]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"


@dataclass(frozen=True)
class ListedPatients:
    """Those that a card of format 1 lists."""

    names: set[str]
    fingerprints: list[dict[str, str]]


def version_of(weights: bytes, settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(weights + json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def write_model(folder: Path, card: Card, weights: bytes, curve: Sequence[Mapping[str, float]]) -> None:
    (folder / WEIGHTS_FILE).write_bytes(weights)
    (folder / CARD_FILE).write_text(card.to_json(), "utf-8")
    with (folder / CURVE_FILE).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(curve[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: round(value, 4) for name, value in point.items()} for point in curve)


def read_curve(folder: Path) -> list[dict[str, float]]:
    """The points of the learning curve, or none if the folder was copied without it."""
    path = folder / CURVE_FILE
    if not path.exists():
        return []
    points = csv.DictReader(path.read_text("utf-8").splitlines())
    return [{name: float(value) for name, value in point.items()} for point in points]


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under keys such as 'recipe.epochs'."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def read_card(folder: Path) -> Card:
    card, _ = read_card_and_patients(folder)
    return card


def read_card_and_patients(folder: Path) -> tuple[Card, ListedPatients | None]:
    """The card in today's format, and the patients if the file is of format 1."""
    try:
        fields = json.loads((folder / CARD_FILE).read_bytes())
        if fields["format"] > CARD_FORMAT:
            raise InputError(f"The model in {folder} was made by a later Tumorboard. Upgrade to use it.")
        if fields["format"] == 1:
            return _from_format_1(fields)
        return Card(**fields), None
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{folder / CARD_FILE} is not a readable model card ({error}). Copy the model's folder again."
        ) from error


def _from_format_1(fields: dict[str, Any]) -> tuple[Card, ListedPatients]:
    training = fields.pop("training_cases")
    validation = fields.pop("validation_cases")
    inherited = fields.pop("inherited_cases", [])
    patients = ListedPatients({*training, *validation, *inherited}, fields.pop("fingerprints", []))
    fields["format"] = CARD_FORMAT
    return Card(**fields, training_count=len(training), validation_count=len(validation)), patients
