"""What a study compares, and on what. Nothing here loads a learning library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

SELECTORS = {
    "lasso": "LASSO",
    "lasso-mi": "LASSO, MI",
    "lasso-rfe": "LASSO, RFE",
    "all": "All features",
    "pca": "PCA",
}
CLASSIFIERS = {
    "naive-bayes": "naive Bayes",
    "xgboost": "XGBoost",
    "logistic": "logistic regression",
    "forest": "random forest",
    "svm-poly": "polynomial SVM",
    "svm-rbf": "RBF SVM",
    "svm-linear": "linear SVM",
    "knn": "kNN",
}
BASELINE_CLASSIFIER = "ridge-logistic"
"""For a few features that must all stay in the model."""

VOTE = "RSV vote"
NETWORK = "AlexNet + BiGRU"
MAJORITY = "Majority class"
VOLUME = "Tumour volume alone"
CLINICAL = "Clinical alone"
IMAGING = "Imaging alone"
LESION_COUNT = "lesion_count"
VOTE_WEIGHTS = tuple(tenths / 10 for tenths in range(1, 10))
OUTER_FOLDS = 10
INNER_FOLDS = 5

Calibration = list[list[float]]
"""A row for each class: the weights of the scores, then a constant."""


@dataclass(frozen=True)
class Plan:
    """Every selector with every classifier, and with several classifiers their vote."""

    selectors: tuple[str, ...] = ("lasso", "lasso-mi", "lasso-rfe")
    classifiers: tuple[str, ...] = tuple(CLASSIFIERS)


BASELINE_PLAN = Plan(("all",), (BASELINE_CLASSIFIER,))


@dataclass(frozen=True)
class Voter:
    """What was chosen for one classifier."""

    selector: str
    classifier: str
    setting: dict[str, Any]
    columns: list[str]
    calibration: Calibration
    inner_auc: float


@dataclass(frozen=True)
class Pipeline:
    """What was chosen from a training set, before anything is fitted to the whole of it."""

    members: list[Voter]
    """One, or the vote's two."""
    weights: list[float]
    """Of the first member, on each of EDPK's two branches."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.columns))


def pipeline_name(selector: str, classifier: str) -> str:
    if classifier == BASELINE_CLASSIFIER:
        return "Logistic regression"
    return f"{SELECTORS[selector]} + {CLASSIFIERS[classifier]}"


@dataclass(frozen=True, eq=False)
class Samples:
    values: np.ndarray
    """(rows, columns), with NaN for a gap."""
    columns: Sequence[str]
    labels: np.ndarray
    patients: np.ndarray
    branches: np.ndarray
    """Under EDPK, 1 where the metastasis segmenter's mask was used; otherwise 0."""
    other_masks: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By segmenter: as `values`, from its masks. A row that it cannot be judged on is all NaN."""
    covariates: Sequence[str] = ()
    """The columns that no selector may drop."""
    batches: np.ndarray | None = None
    """Each row's site or scanner, if ComBat is to remove their differences."""

    def rows(self, chosen: np.ndarray) -> "Samples":
        return replace(
            self,
            values=self.values[chosen],
            labels=self.labels[chosen],
            patients=self.patients[chosen],
            branches=self.branches[chosen],
            batches=None if self.batches is None else self.batches[chosen],
            other_masks={name: values[chosen] for name, values in self.other_masks.items()},
        )

    def only(self, columns: Sequence[str]) -> "Samples":
        places = self.positions(columns)
        others = {name: values[:, places] for name, values in self.other_masks.items() if places}
        return replace(self, values=self.values[:, places], columns=columns, other_masks=others)

    def with_covariates(self, covariates: Mapping[str, np.ndarray]) -> "Samples":
        if not covariates:
            return self
        added = np.column_stack(list(covariates.values()))
        others = {}
        for name, values in self.other_masks.items():
            unknown = np.isnan(values).all(1, keepdims=True)
            others[name] = np.hstack([values, np.where(unknown, np.nan, added)])
        return replace(
            self,
            values=np.hstack([self.values, added]),
            columns=[*self.columns, *covariates],
            other_masks=others,
            covariates=list(covariates),
        )

    def positions(self, columns: Sequence[str]) -> list[int]:
        known = {name: index for index, name in enumerate(self.columns)}
        return [known[name] for name in columns]

    def can_train(self, classes: int, least_patients: int) -> bool:
        """Whether every class has so many patients."""
        return len(set(self.labels)) == classes and self.fewest_patients >= least_patients

    @property
    def fewest_patients(self) -> int:
        """The number of patients in the smallest class."""
        return min(len(set(self.patients[self.labels == label])) for label in np.unique(self.labels))

    @property
    def prevalence(self) -> np.ndarray:
        return np.asarray(np.bincount(self.labels) / len(self.labels))


def answers_of(probabilities: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
    """The class whose probability is highest for its prevalence among the training patients.

    With two classes that is a threshold at the prevalence, which weighs sensitivity and specificity alike.
    """
    return np.asarray((probabilities / prevalence).argmax(axis=-1))
