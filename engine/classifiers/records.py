"""What is stored of a study, and of a classifier saved from one. Both are JSON."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from engine.classifiers.plans import Calibration, Pipeline, Samples

RECORD_FORMAT = 1
Indices = dict[str, tuple[float, float, float]]
"""Each with its 95% interval."""


class Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants", ser_json_bytes="base64", val_json_bytes="base64")


class Source(Record):
    """What a classifier takes."""

    kind: Literal["table", "features", "slices"]
    features: dict[str, Any] = {}
    """The fields of a feature request."""
    masks: list[str] = []
    """None for the reference, one segmenter, or EDPK's two: for glioma, then for metastasis."""
    with_skull: bool = False
    tumour_types: list[str] = []


class Training(Record):
    """What the final model learnt from. Pipelines are fitted again from these rows when they are loaded."""

    cases: list[str]
    fingerprints: list[dict[str, str]] = []
    labels: list[int]
    columns: list[str] = []
    values: list[list[float]] = []
    preset: str | None = None
    calibration: Calibration = []
    weights: bytes = b""
    """Of the networks, as safetensors. A saved model has them in a file of their own."""

    def samples(self) -> Samples:
        labels = np.array(self.labels)
        return Samples(
            np.array(self.values), self.columns, labels, np.array(self.cases), np.zeros_like(labels)
        )


class Explanation(Record):
    features: list[str]
    """The most important first."""
    values: list[list[list[float]]]
    """SHAP values as (judged classes, patients, features), and last the sum over all other features."""


class Result(Record):
    """A pipeline's answers, each by the fold that had not seen the patient."""

    name: str
    selector: str | None = None
    classifier: str | None = None
    variant: str = ""
    chances: list[list[float]]
    answers: list[int]
    indices: Indices
    choices: list[str] = []
    """What each fold chose."""
    explanation: Explanation | None = None
    final: Pipeline | None = None

    @property
    def title(self) -> str:
        return f"{self.name} ({self.variant})" if self.variant else self.name


class Swap(Record):
    """The leading pipeline on one segmenter's masks, against the study's own, on the same patients."""

    segmenter: str
    patients: int
    own_auc: float
    swapped_auc: float
    mean_change: float
    changed_answers: int


class Study(Record):
    format: int = RECORD_FORMAT
    name: str
    recipe: str
    data: str
    target: str
    classes: list[str]
    source: Source
    seed: int
    seconds: float = 0
    notes: list[str]
    patients: list[str]
    labels: list[int]
    folds: list[int]
    groups: dict[str, list[str]] = {}
    """Each patient's value in the columns by which results can be divided."""
    feature_count: int = 0
    results: list[Result] = []
    """The first is the leading one, named before any result was known."""
    percentiles: dict[str, list[float]] = {}
    values: dict[str, list[float]] = {}
    """As `percentiles`, by patient for each explained feature. Empty where the data is not ours."""
    correlations: list[list[float]] = []
    """Pearson's, among the leading result's explained features."""
    at_weights: dict[str, Indices] = {}
    swaps: list[Swap] = []
    leak: dict[str, dict[str, Indices]] = {}
    """Slices as samples: by pipeline, then by how they were split."""
    training: Training | None = None


class ClassifierCard(Record):
    format: int = RECORD_FORMAT
    study: str
    target: str
    classes: list[str]
    source: Source
    seed: int
    pipeline_name: str
    pipeline: Pipeline | None
    indices: Indices
    """Cross-validated, over this many `patients`."""
    patients: int
    data_terms: str = "Not stated."
    caution: str = ""
    training: Training

    @property
    def metrics(self) -> Indices:
        return self.indices

    @property
    def fingerprints(self) -> list[dict[str, str]]:
        return self.training.fingerprints

    @property
    def seen_cases(self) -> set[str]:
        return set(self.training.cases)
