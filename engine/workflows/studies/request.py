"""What is asked of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.classifiers.recipes import RECIPES, StudyKind
from engine.errors import InputError, unknown_name
from engine.features.registry import FeatureRequest

MOST_REPEATS = 20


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
    covariates: Sequence[str] = ()
    """Clinical columns, which every model keeps."""
    probabilities: Sequence[str] = ()
    """Columns with other classifiers' probabilities of the positive class."""
    volume: str | None = None
    """The table's column for the volume baseline."""
    group: str | None = None
    """A column, such as the site, whose values are left out one at a time."""
    combat: str | None = None
    """A column, such as the site, across whose values the features are harmonised."""
    hold_out: bool = False
    """Keeps a cohort's test split out of the cross-validation, and scores it once. A table's always is."""
    repeats: int = 1
    classifier: str | None = None
    """A saved classifier to validate, in place of fitting any."""

    def __post_init__(self) -> None:
        if bool(self.cohort) == bool(self.table):
            raise InputError("Give either a table, or --cohort NAME.")
        if self.recipe not in RECIPES:
            raise unknown_name("kind of study", self.recipe, RECIPES)
        if self.table and not self.kind.plan:
            raise InputError(f"{self.recipe} learns from slices, so it needs a cohort and not a table.")
        if self.table and (self.masks or self.swap or self.feature_set or self.sequences or self.changes):
            raise InputError("A table has its features already. Masks and feature sets are for a cohort.")
        if self.cohort and (
            self.patient_column or self.drop or self.keep or self.volume or self.probabilities
        ):
            raise InputError(
                "A cohort has its cases.csv. Only a table's columns can be named as the "
                "patient, dropped, kept, "
                "or used as the volume or as probabilities."
            )
        if not self.kind.plan and (self.covariates or self.combat or self.repeats > 1):
            raise InputError(f"{self.recipe} takes slices alone: no covariates, ComBat or repetitions.")
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"The folds can be repeated 1 to {MOST_REPEATS} times, not {self.repeats}.")
        if self.group and self.repeats > 1:
            raise InputError(
                f"Leaving out each {self.group} in turn gives the same folds every time. Do not repeat it."
            )
        if len(self.masks) > 2 or (len(self.masks) == 2 and not self.kind.plan):
            raise InputError(
                "EDPK takes two segmenters, for glioma and for metastasis, and a study on features."
            )
        if self.feature_set not in (None, self.kind.features.feature_set) and self.recipe != "grid":
            raise InputError(f"{self.recipe} has its own features. For {self.feature_set}, run the grid.")
        _ = self.features  # bad settings are refused before any work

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
        """What the user calls the cohort or the table."""
        return self.cohort or Path(self.table_name or str(self.table)).name
