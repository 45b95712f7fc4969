"""The feature sets by name. Their modules load Numba, so they are imported when first used."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from engine.errors import bad_setting, unknown_name
from engine.features.settings import FeatureSettings, NetworkSettings, RadiomicsSettings, WaveletSettings
from engine.imaging.naming import SEQUENCES
from engine.imaging.volume import STRUCTURES

FEATURES_VERSION = 1
"""Part of each stored result's key: raise it when the same settings give other values or columns."""


@dataclass(frozen=True)
class FeatureSetEntry:
    title: str
    module: str
    settings: type[FeatureSettings]


FEATURE_SETS = {
    "radiomics": FeatureSetEntry("Radiomics", "engine.features.radiomics", RadiomicsSettings),
    "wavelet": FeatureSetEntry("Wavelet co-occurrence", "engine.features.wavelet", WaveletSettings),
    "network": FeatureSetEntry("Complex network", "engine.features.network", NetworkSettings),
}


def _require_known(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(kind, name, known)


@dataclass(frozen=True)
class FeatureRequest:
    """Which features of which region. Making one checks it."""

    feature_set: str
    region: str = "WT"
    sequences: Sequence[str] = ()
    """With none, the set's usual ones."""
    changes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _require_known("feature set", [self.feature_set], FEATURE_SETS)
        _require_known("region", [self.region], STRUCTURES)
        _require_known("sequence", self.sequences, SEQUENCES)
        _ = self.settings

    @property
    def entry(self) -> FeatureSetEntry:
        return FEATURE_SETS[self.feature_set]

    @cached_property
    def settings(self) -> FeatureSettings:
        _require_known(f"{self.feature_set} setting", self.changes, self.entry.settings.model_fields)
        try:
            return self.entry.settings(**self.changes)
        except ValidationError as error:
            raise bad_setting(error) from error

    @property
    def wanted_sequences(self) -> list[str]:
        return [name for name in SEQUENCES if name in (self.sequences or self.settings.usual_sequences)]

    def sequences_of(self, held: Collection[str]) -> list[str]:
        """The sequences that a case's columns are of. The case may lack some, and then has missing values."""
        wanted = self.wanted_sequences
        if self.sequences or self.settings.joins_sequences:
            return wanted
        return [name for name in wanted if name in held] or wanted

    @cached_property
    def key(self) -> str:
        parts = self.feature_set, self.region, sorted(set(self.sequences)), self.settings.model_dump()
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
