"""Features as rows and sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from engine.features.protocol import Features
from engine.features.registry import FeatureRequest
from engine.features.settings import FeatureSettings
from engine.imaging.naming import ROLE_TITLES
from engine.imaging.volume import STRUCTURE_TITLES

REFERENCE_MASK = "reference"


@dataclass(frozen=True, eq=False)
class CaseFeatures:
    case: str
    mask: str
    """`REFERENCE_MASK`, or a model's name."""
    request: FeatureRequest
    sequences: Sequence[str]
    features: Features

    @property
    def positions(self) -> dict[str, int]:
        """The index of each column among the values."""
        return _positions(self.request.settings, tuple(self.sequences))

    def value(self, column: str) -> float:
        return float(self.features.values[self.positions[column]]) if column in self.positions else math.nan

    def named(self) -> dict[str, float | None]:
        values = self.features.values.tolist()
        return {name: _cell(value) for name, value in zip(self.positions, values, strict=True)}

    def labels(self) -> dict[str, str]:
        return {"case": self.case, "mask": self.mask, "region": self.request.region}


@lru_cache(maxsize=64)
def _positions(settings: FeatureSettings, sequences: tuple[str, ...]) -> dict[str, int]:
    return {name: index for index, name in enumerate(settings.columns(sequences))}


def _cell(value: float) -> float | None:
    if math.isnan(value):
        return None
    return int(value) if value.is_integer() else value


def case_rows(found: Sequence[CaseFeatures]) -> list[dict[str, Any]]:
    return [case.labels() | {"missing_reason": case.features.reason} | case.named() for case in found]


def slice_rows(found: Sequence[CaseFeatures]) -> list[dict[str, Any]]:
    return [case.labels() | row for case in found for row in case.features.slices]


def columns_of(found: Sequence[CaseFeatures]) -> list[str]:
    # Cases with the same sequences have the same columns.
    examples = {tuple(case.sequences): case for case in found}
    return list(dict.fromkeys(name for case in examples.values() for name in case.positions))


def by_sequence(case: CaseFeatures) -> list[dict[str, Any]]:
    """A row for each feature, with a column for each sequence."""
    rows: dict[str, dict[str, Any]] = {}
    titles = {**ROLE_TITLES, "fused": "Fused"}
    for column, value in case.named().items():
        source, _, name = column.partition("_")
        if source in titles:
            rows.setdefault(name, {"Feature": name})[titles[source]] = value
    return list(rows.values())


def features_headline(found: Sequence[CaseFeatures], asked: int) -> str:
    """`asked` is the number of cases that were chosen."""
    first = found[0]
    mask = "the reference" if first.mask == REFERENCE_MASK else f"{first.mask}'s"
    what = (
        f"{len(columns_of(found)):,} {first.request.entry.title.lower()} features of the "
        f"{STRUCTURE_TITLES[first.request.region].lower()}, in {mask} mask"
    )
    if asked > 1:
        complete = [case for case in found if not case.features.reason]
        return f"{len(complete):,} of {asked:,} cases have {what}s."
    if first.features.reason:
        return f"{first.case} has missing values. {first.features.reason}"
    lesions = first.named().get("lesion_count")
    if lesions is None:
        return f"{first.case} has {what}."
    return f"{first.case} has {what}. Lesions counted: {lesions}."
