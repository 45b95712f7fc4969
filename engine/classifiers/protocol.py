"""What every loaded classifier offers. The web process reads this."""

from dataclasses import dataclass, field
from typing import Protocol

from engine.imaging.case import Case
from engine.imaging.volume import LabelMap


@dataclass(frozen=True)
class ShapValues:
    """The base and the values sum to the probability of the answer."""

    base: float
    values: dict[str, float]


@dataclass(frozen=True)
class Classification:
    """A classifier's answer for one case, or for one row of a table."""

    probabilities: dict[str, float]
    training_shares: dict[str, float]
    """The prevalence of each class among the training cases."""
    answer: str
    """The likeliest class."""
    shap: ShapValues | None = None
    ranks: dict[str, float | None] = field(default_factory=dict)
    """For every feature, the share of training cases with a lower value; None where it is missing."""
    out_of_range: tuple[str, ...] = ()
    """The features that lie well outside the training range."""
    missing: tuple[str, ...] = ()
    """The features that had no value, and were filled in."""


class LoadedClassifier(Protocol):
    def classify(self, case: Case, mask: LabelMap, branch: int = 0) -> Classification:
        """Answers for the tumour in this mask, or raises `InputError` with the reason why it cannot.

        `branch` is EDPK's: 1 if the mask is the metastasis segmenter's.
        """
