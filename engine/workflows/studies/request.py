"""What is asked of a study, and the subjects that it is run on."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.classifiers.plans import Samples
from engine.classifiers.recipes import RECIPES, StudyKind
from engine.classifiers.records import Source
from engine.errors import InputError, unknown_name
from engine.features.registry import FeatureRequest

LEAST_PATIENTS, MOST_CLASSES = 5, 20
_POSITIVE = ("1", "yes", "y", "true", "positive", "hgg", "high", "metastasis", "malignant")


@dataclass(frozen=True)
class StudyRequest:
    target: str
    cohort: str | None = None
    table: str | None = None
    """A path."""
    table_name: str | None = None
    recipe: str = "grid"
    name: str | None = None
    positive: str | None = None
    seed: int = 0
    feature_set: str | None = None
    region: str = "WT"
    sequences: Sequence[str] = ()
    changes: Mapping[str, Any] = field(default_factory=dict)
    masks: Sequence[str] = ()
    """As a `Source` has them."""
    swap: Sequence[str] = ()
    """Segmenters to run, if need be, for the swap of masks. Those with stored masks take part anyway."""
    preset: str = "compact"
    patient_column: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        if bool(self.cohort) == bool(self.table):
            raise InputError("Give either a table, or --cohort NAME.")
        if self.recipe not in RECIPES:
            raise unknown_name("kind of study", self.recipe, RECIPES)
        if self.table and not self.kind.plan:
            raise InputError(f"{self.recipe} learns from slices, so it needs a cohort and not a table.")
        if self.table and (self.masks or self.swap or self.feature_set or self.sequences or self.changes):
            raise InputError("A table has its features already. Masks and feature sets are for a cohort.")
        if self.cohort and (self.patient_column or self.drop or self.keep):
            raise InputError(
                "--patient, --drop and --keep name a table's columns. A cohort has its cases.csv."
            )
        if len(self.masks) > 2 or (len(self.masks) == 2 and not self.kind.plan):
            raise InputError(
                "EDPK takes two segmenters, for glioma and for metastasis, and a study on features."
            )
        if self.feature_set not in (None, self.kind.features.feature_set) and self.recipe != "grid":
            raise InputError(f"{self.recipe} has its own features. For {self.feature_set}, run the grid.")
        _ = self.features

    @property
    def kind(self) -> StudyKind:
        return RECIPES[self.recipe]

    @cached_property
    def features(self) -> FeatureRequest:
        usual = self.kind.features
        return FeatureRequest(
            self.feature_set or usual.feature_set,
            self.region,
            self.sequences or usual.sequences,
            self.changes,
        )

    @property
    def data(self) -> str:
        return self.cohort or self.table_name or str(self.table)


@dataclass(frozen=True, eq=False)
class Subjects:
    samples: Samples
    classes: list[str]
    cases: list[str]
    source: Source
    notes: list[str]
    groups: dict[str, list[str | None]]
    volumes: np.ndarray | None
    trainable: np.ndarray
    """The rows that a final model may learn from: all but a cohort's test split."""
    fingerprints: list[dict[str, str]] = field(default_factory=list)
    """Of those rows."""
    with_changes: Callable[[Mapping[str, object]], Samples] | None = None
    """The same rows, with other settings of the features."""
    slices: Samples | None = None
    """A row for each of the patients' slices."""


def classes_of(
    request: StudyRequest, texts: Sequence[str], patients: Sequence[str]
) -> tuple[list[str], np.ndarray]:
    """The classes, with the positive one last, and each row's."""
    where = f"'{request.target}' in {request.data}"
    sizes = Counter(text for text, _ in set(zip(texts, patients, strict=True)))
    if len(sizes) < 2:
        found = f"one class only, {texts[0]}" if sizes else "no values"
        raise InputError(f"{where} has {found}. A study needs two classes or more.")
    if len(sizes) > MOST_CLASSES:
        raise InputError(
            f"{where} has {len(sizes):,} different values, over the limit "
            f"of {MOST_CLASSES} classes. Group them."
        )
    if few := [f"{name} has {size}" for name, size in sorted(sizes.items()) if size < LEAST_PATIENTS]:
        raise InputError(
            f"{where} has too few patients: {', '.join(few)}, and each class needs {LEAST_PATIENTS}. "
            "Add patients, or merge or blank out such classes."
        )
    if request.positive and request.positive.casefold() not in map(str.casefold, sizes):
        raise unknown_name(f"class of {where}", request.positive, sorted(sizes))
    wanted = [request.positive.casefold()] if request.positive else _POSITIVE * (len(sizes) == 2)
    classes = sorted(sizes, key=lambda name: (name.casefold() in wanted, name))
    return classes, np.array([classes.index(text) for text in texts])


def with_changes(features: FeatureRequest, changes: Mapping[str, object]) -> FeatureRequest:
    return replace(features, changes={**features.changes, **changes})
