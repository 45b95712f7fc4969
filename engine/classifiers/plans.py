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
VOTE, MAJORITY, VOLUME, NETWORK = "RSV vote", "Majority class", "Tumour volume alone", "AlexNet + BiGRU"
LESION_COUNT = "lesion_count"
VOTE_WEIGHTS = tuple(tenths / 10 for tenths in range(1, 10))
OUTER_FOLDS, INNER_FOLDS = 10, 5

Calibration = list[list[float]]
"""A row for each class: the weights of the scores, then a constant."""


@dataclass(frozen=True)
class Plan:
    """Every selector with every classifier, and with several classifiers their vote."""

    selectors: tuple[str, ...] = ("lasso", "lasso-mi", "lasso-rfe")
    classifiers: tuple[str, ...] = tuple(CLASSIFIERS)


@dataclass(frozen=True)
class Voter:
    selector: str
    classifier: str
    setting: dict[str, Any]
    columns: list[str]
    calibration: Calibration
    inner_auc: float


@dataclass(frozen=True)
class Pipeline:
    members: list[Voter]
    """One, or the vote's two."""
    weights: list[float]
    """Of the first member, on each of EDPK's two branches."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.columns))


def pipeline_name(selector: str, classifier: str) -> str:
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

    def rows(self, chosen: np.ndarray) -> "Samples":
        others = {name: values[chosen] for name, values in self.other_masks.items()}
        return Samples(
            self.values[chosen],
            self.columns,
            self.labels[chosen],
            self.patients[chosen],
            self.branches[chosen],
            others,
        )

    def only(self, columns: Sequence[str]) -> "Samples":
        places = self.positions(columns)
        others = {name: values[:, places] for name, values in self.other_masks.items() if places}
        return replace(self, values=self.values[:, places], columns=columns, other_masks=others)

    def positions(self, columns: Sequence[str]) -> list[int]:
        known = {name: index for index, name in enumerate(self.columns)}
        return [known[name] for name in columns]

    @property
    def fewest_patients(self) -> int:
        """Of any class."""
        return min(len(set(self.patients[self.labels == one])) for one in np.unique(self.labels))


def answers_of(chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The class whose chance is highest for its share of the training patients.

    With two classes that is a threshold at the prevalence, which weighs sensitivity and specificity alike.
    """
    return np.asarray((chances / shares).argmax(axis=-1))
