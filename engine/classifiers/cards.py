"""A saved classifier's card. It is meant to be passed on, so it holds no names and no patient's row."""

# ruff: noqa: RUF012 (pydantic copies these defaults)

from engine.classifiers.fitted import Distribution, FittedPipeline
from engine.classifiers.plans import Calibration, Pipeline
from engine.classifiers.records import Source, Training
from engine.classifiers.scorers import Record
from engine.evaluation.classification import Metrics

CLASSIFIER_FORMAT = 2


class ClassifierCard(Record):
    format: int = CLASSIFIER_FORMAT
    version: str = ""
    """A digest of the card as it was first written. Stored diagnoses are keyed by it."""
    study: str
    target: str
    classes: list[str]
    source: Source
    pipeline_name: str
    metrics: Metrics
    """Cross-validated, over this many `patients`."""
    patients: int
    prevalence: list[float]
    """Of each class, among the training rows."""
    data_terms: str = "Not stated."
    caution: str = ""
    columns: list[str] = []
    model: FittedPipeline | None = None
    distribution: Distribution | None = None
    stand_in_error: float | None = None
    """If a stand-in replaced training rows: the mean change that it made to their probabilities."""
    preset: str | None = None
    """Of the slice network, whose weights are in a file beside the card."""
    calibration: Calibration = []


class ReleasedCard(Record):
    """Format 1, which listed its training patients and was fitted again on every load."""

    study: str
    target: str
    classes: list[str]
    source: Source
    seed: int
    pipeline_name: str
    pipeline: Pipeline | None
    indices: Metrics
    patients: int
    data_terms: str = "Not stated."
    caution: str = ""
    training: Training

    def described(self, version: str) -> ClassifierCard:
        """All of today's card that needs no fitting."""
        return ClassifierCard(
            version=version,
            study=self.study,
            target=self.target,
            classes=self.classes,
            source=self.source,
            pipeline_name=self.pipeline_name,
            metrics=self.indices,
            patients=self.patients,
            prevalence=self.training.samples().prevalence.tolist(),
            data_terms=self.data_terms,
            caution=self.caution,
            columns=self.training.columns,
            preset=self.training.preset,
            calibration=self.training.calibration,
        )
