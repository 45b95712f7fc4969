"""What the module of a feature set offers. Loading one loads Numba, so the web process does not."""

from importlib import import_module
from typing import Any, Protocol, cast

from engine.features.protocol import Features, Panel
from engine.features.registry import FeatureRequest
from engine.features.tumour import Tumour


class FeatureSet(Protocol):
    def extract(self, tumour: Tumour, settings: Any) -> Features: ...

    def picture(self, tumour: Tumour, settings: Any) -> list[Panel]: ...


def load_feature_set(request: FeatureRequest) -> FeatureSet:
    return cast(FeatureSet, import_module(request.entry.module))
