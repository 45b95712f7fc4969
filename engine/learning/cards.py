"""A trained model is a folder: `weights.safetensors`, `card.json` and `curve.csv`."""

import csv
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from engine.errors import InputError

CARD_FILE, WEIGHTS_FILE, CURVE_FILE = "card.json", "weights.safetensors", "curve.csv"
CARD_FORMAT = 1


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
    training_cases: list[str]
    validation_cases: list[str]
    fine_tuned_from: str | None = None
    """The name and version of the model whose weights it started from."""
    inherited_cases: list[str] = field(default_factory=list)
    """Those that that model had seen."""
    fingerprints: list[dict[str, str]] = field(default_factory=list)
    """Of the scans of all those cases, by which they are known under any name."""
    tumour_types: list[str] = field(default_factory=list)
    """Of the training cases, where their cohort states one."""
    format: int = CARD_FORMAT

    @property
    def seen_cases(self) -> set[str]:
        return {*self.training_cases, *self.validation_cases, *self.inherited_cases}


def version_of(weights: bytes, settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(weights + json.dumps(settings, sort_keys=True).encode()).hexdigest()[:12]


def write_model(folder: Path, card: Card, weights: bytes, curve: Sequence[Mapping[str, float]]) -> None:
    (folder / WEIGHTS_FILE).write_bytes(weights)
    (folder / CARD_FILE).write_text(json.dumps(asdict(card), indent=2) + "\n", "utf-8")
    with (folder / CURVE_FILE).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(curve[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: round(value, 4) for name, value in point.items()} for point in curve)


def read_curve(folder: Path) -> list[dict[str, float]]:
    """Empty if the folder was copied without it."""
    lines = (folder / CURVE_FILE).read_text("utf-8").splitlines() if (folder / CURVE_FILE).exists() else []
    return [{name: float(value) for name, value in point.items()} for point in csv.DictReader(lines)]


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With keys such as 'recipe.epochs'."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def read_card(folder: Path) -> Card:
    try:
        fields = json.loads((folder / CARD_FILE).read_bytes())
        if fields["format"] > CARD_FORMAT:
            raise InputError(f"The model in {folder} was made by a later Tumorboard. Upgrade to use it.")
        return Card(**fields)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(
            f"{folder / CARD_FILE} is not a readable model card ({error}). Copy the model's folder again."
        ) from error
