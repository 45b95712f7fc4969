"""What is stored of a study, as JSON. It names patients, so it stays in the home."""

# ruff: noqa: RUF012 (pydantic copies these defaults)

from enum import StrEnum
from typing import Any, Literal

import numpy as np
from pydantic import AliasChoices, Field, model_validator

from engine.classifiers.plans import CLINICAL, IMAGING, VOLUME, Calibration, Pipeline, Samples
from engine.classifiers.scorers import Record
from engine.evaluation.classification import Metrics

STUDY_FORMAT = 2
_NAMES_CASES_IN_FORMAT_1 = "Left out: "


class Design(StrEnum):
    """How the patients came by their answers."""

    CROSS_VALIDATION = "cross-validation"
    LEAVE_GROUP_OUT = "leave one group out"
    TEST_SPLIT = "test split"
    EXTERNAL = "external validation"
    SUPPLIED = "supplied probabilities"


class Source(Record):
    """What a classifier takes."""

    kind: Literal["table", "features", "slices"]
    features: dict[str, Any] = {}
    """The fields of a feature request."""
    masks: list[str] = []
    """Empty for the reference; one segmenter; or EDPK's two: for glioma, then for metastasis."""
    with_skull: bool = False
    tumour_types: list[str] = []
    covariates: list[str] = []
    """The clinical columns that it takes as well."""


class Training(Record):
    """The rows that a classifier is fitted to when it is saved."""

    cases: list[str]
    case_ids: list[int] = []
    fingerprints: list[dict[str, str]] = []
    labels: list[int]
    columns: list[str] = []
    values: list[list[float]] = []
    preset: str | None = None
    calibration: Calibration = []
    weights: bytes = b""
    """Of the networks, as safetensors."""

    def samples(self) -> Samples:
        labels = np.array(self.labels, int)
        values = np.array(self.values).reshape(len(labels), len(self.columns))
        return Samples(values, self.columns, labels, np.array(self.cases), np.zeros_like(labels))


class StudyShap(Record):
    features: list[str]
    """The most important first."""
    values: list[list[list[float]]]
    """(judged classes, explained patients, features), and last the sum over all other features."""


class Result(Record):
    """A pipeline's answers, each by a model that had not seen the patient."""

    name: str
    selector: str | None = None
    classifier: str | None = None
    variant: str = ""
    supplied: bool = False
    """True for another classifier's probabilities, which came in a column."""
    probabilities: list[list[float]] = Field(validation_alias=AliasChoices("probabilities", "chances"))
    """Of the first repetition."""
    answers: list[int]
    metrics: Metrics = Field(validation_alias=AliasChoices("metrics", "indices"))
    """The means over the repetitions."""
    repeated_aucs: list[float] = []
    """Of each repetition, if there were several."""
    internal: Metrics | None = None
    """For a frozen model on new patients: its metrics in cross-validation."""
    choices: list[str] = []
    """What each fold chose."""
    explanation: StudyShap | None = None
    final: Pipeline | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def is_comparator(self) -> bool:
        """Whether the study set out to test the leading pipeline against it."""
        return self.supplied or self.name in (VOLUME, CLINICAL, IMAGING)


class Swap(Record):
    """The leading pipeline on one segmenter's masks, against the study's own, on the same patients."""

    segmenter: str
    patients: int
    own_auc: float
    swapped_auc: float
    mean_change: float
    changed_answers: int


class Study(Record):
    format: int = STUDY_FORMAT
    name: str
    recipe: str
    design: Design = Design.CROSS_VALIDATION
    data: str
    target: str
    classes: list[str]
    source: Source
    seed: int
    seconds: float = 0
    notes: list[str]
    """They name no case."""
    left_out: list[str] = []
    """Why each case that could not be used was left out, with its name."""
    patients: list[str]
    case_ids: list[list[int]] = []
    """Each patient's stored cases."""
    deleted_patients: int = 0
    """They still count in the metrics, but their rows are gone."""
    labels: list[int]
    folds: list[int]
    repeats: int = 1
    group_column: str | None = None
    """Its values were left out one at a time."""
    batch_column: str | None = None
    """ComBat harmonised the features across its values."""
    volume_name: str | None = None
    """What the volume baseline used."""
    groups: dict[str, list[str]] = {}
    """Each patient's value in the columns by which results can be divided."""
    characteristics: list[dict[str, str]] = []
    """The table of patient characteristics."""
    feature_count: int = 0
    results: list[Result] = []
    """The first is the leading one, named before any result was known."""
    explained: list[int] | None = None
    """The places of the patients who have SHAP values; None for all."""
    percentiles: dict[str, list[float]] = {}
    values: dict[str, list[float]] = {}
    """As `percentiles`, by patient for each explained feature. Empty in the shipped studies."""
    correlations: list[list[float]] = []
    """Pearson's, among the leading result's explained features."""
    at_weights: dict[str, Metrics] = {}
    swaps: list[Swap] = []
    leak: dict[str, dict[str, Metrics]] = {}
    """Slices as samples: by pipeline, then by how they were split."""
    training: Training | None = None
    held_out: "Study | None" = None
    """The final models on the test split."""

    @model_validator(mode="after")
    def _upgrade(self) -> "Study":
        if self.format == 1:
            self.left_out = [
                note.removeprefix(_NAMES_CASES_IN_FORMAT_1)
                for note in self.notes
                if note.startswith(_NAMES_CASES_IN_FORMAT_1)
            ]
            self.notes = [note for note in self.notes if not note.startswith(_NAMES_CASES_IN_FORMAT_1)]
            self.format = STUDY_FORMAT
        return self

    @property
    def lead(self) -> Result:
        return self.results[0]

    @property
    def patient_count(self) -> int:
        """How many the metrics rest on."""
        return len(self.patients) + self.deleted_patients

    @property
    def explained_patients(self) -> list[int]:
        return list(range(len(self.patients))) if self.explained is None else self.explained

    @property
    def is_cross_validated(self) -> bool:
        return self.design in (Design.CROSS_VALIDATION, Design.LEAVE_GROUP_OUT)

    @property
    def has_every_class(self) -> bool:
        return len(set(self.labels)) == len(self.classes)
