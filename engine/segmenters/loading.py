"""Between a segmenter in memory and its settings and weights as a model folder holds them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from engine.errors import InputError, bad_setting, unknown_name
from engine.learning.cards import WEIGHTS_FILE, flattened, read_card, version_of
from engine.learning.devices import best_device
from engine.segmenters.protocol import Family, TrainableSegmenter
from engine.segmenters.registry import architecture


def family_of(name: str) -> Family:
    return cast(Family, import_module(architecture(name).module))


def preset_settings(name: str, preset: str, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A preset as plain data, with changes such as {'recipe.epochs': 10} checked and applied."""
    presets = family_of(name).presets(name)
    if preset not in presets:
        raise unknown_name("preset", preset, presets)
    return changed_settings(name, asdict(presets[preset]), changes or {})


def changed_settings(name: str, start: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    settings = asdict(_checked(name, start))
    for key, value in changes.items():
        if key not in flattened(settings):
            raise unknown_name("setting", key, flattened(settings))
        *groups, last = key.split(".")
        holder = settings
        for group in groups:
            holder = holder[group]
        holder[last] = value
    plain: dict[str, Any] = json.loads(json.dumps(asdict(_checked(name, settings))))
    return plain


def differences_from_paper(name: str, settings: Mapping[str, Any]) -> dict[str, str]:
    if "paper" not in family_of(name).presets(name):
        return {}
    paper = flattened(preset_settings(name, "paper"))
    return {
        key: f"{value} (paper: {paper[key]})"
        for key, value in flattened(settings).items()
        if value != paper[key]
    }


def build_segmenter(name: str, settings: Mapping[str, Any]) -> TrainableSegmenter:
    segmenter = family_of(name).build(_checked(name, settings))
    segmenter.network.to(best_device()).eval()
    return segmenter


def encode_weights(network: nn.Module) -> bytes:
    """The contents of a safetensors file, in half precision."""
    state = {key: value.contiguous() for key, value in network.state_dict().items()}
    return save(
        {key: (value.half() if value.is_floating_point() else value).cpu() for key, value in state.items()}
    )


def load_segmenter(folder: Path) -> TrainableSegmenter:
    card = read_card(folder)
    path = folder / WEIGHTS_FILE
    weights = path.read_bytes() if path.exists() else b""
    if version_of(weights, card.settings) != card.version:
        raise InputError(
            f"The weights or settings in {folder} are not those that its card was written for. "
            "Copy the model's folder again."
        )
    segmenter = build_segmenter(card.architecture, card.settings)
    try:
        segmenter.network.load_state_dict(load(weights))
    except (SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{path} is not a safetensors file of a {card.architecture}. No other kind is read."
        ) from error
    return segmenter


def _checked(name: str, settings: Mapping[str, Any]) -> Any:
    try:
        return TypeAdapter(family_of(name).Settings).validate_python(settings)
    except ValidationError as error:
        raise bad_setting(error) from error
