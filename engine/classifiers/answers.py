"""One pipeline's answers for every row of a study."""

from dataclasses import dataclass, field

import numpy as np

from engine.classifiers.plans import Pipeline


@dataclass
class RowAnswers:
    """Every array is (rows, classes)."""

    probabilities: np.ndarray
    prevalence: np.ndarray
    """Among the rows that were trained on. The threshold follows from it."""
    by_fold: list[Pipeline] = field(default_factory=list)
    final: Pipeline | None = None
    """Chosen in the same way from all the rows that may be trained on."""
    shap: dict[str, np.ndarray] = field(default_factory=dict)
    """By feature; zero in the folds that did not select it, and for the rows that are not explained."""
    at_weights: dict[float, np.ndarray] = field(default_factory=dict)
    """The vote's probabilities, had its first member had each weight."""
    other_masks: dict[str, np.ndarray] = field(default_factory=dict)
    """Probabilities from each segmenter's masks; NaN where it cannot be judged."""

    @classmethod
    def blank(cls, rows: int, classes: int) -> "RowAnswers":
        return cls(np.zeros((rows, classes)), np.zeros((rows, classes)))

    def fill(self, rows: np.ndarray, fold: "RowAnswers") -> None:
        """Puts one fold's answers in their rows."""
        self.probabilities[rows] = fold.probabilities
        self.prevalence[rows] = fold.prevalence
        self.by_fold += fold.by_fold
        for name in ("shap", "at_weights", "other_masks"):
            whole = getattr(self, name)
            for key, values in getattr(fold, name).items():
                whole.setdefault(key, np.zeros_like(self.probabilities))[rows] = values
