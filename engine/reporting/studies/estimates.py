"""Classifiers' estimates for one case: as data, as rows and in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from engine.imaging.cautions import Caution
from engine.imaging.details import CaseDetails, Treatment
from engine.imaging.tumour_types import TumourType
from engine.wording import counted


@dataclass(frozen=True)
class Explanation:
    """SHAP values, in probability. With the base they add up to that of the explained class."""

    explained_class: str
    base: float
    values: dict[str, float]
    ranks: dict[str, float | None]
    """For each feature, the share of the training patients with a lower value. None if it is missing."""


@dataclass(frozen=True)
class Estimate:
    classifier: str
    target: str
    probabilities: dict[str, float]
    training_shares: dict[str, float]
    answer: str
    """The likeliest class."""
    scope: str
    """What the classifier can and cannot tell."""
    auc: tuple[float, float, float]
    """Cross-validated, with its 95% interval."""
    patients: int
    """Of that cross-validation."""
    cautions: tuple[Caution, ...] = ()
    explanation: Explanation | None = None
    mask: str | None = None
    """The name of the mask that it was made in. None for a row of a table."""

    @property
    def notices(self) -> list[str]:
        return [caution.text for caution in self.cautions]

    def to_dict(self) -> dict[str, Any]:
        """With the keys that the manual lists."""
        plain: dict[str, Any] = {
            "classifier": self.classifier,
            "target": self.target,
            "probabilities": self.probabilities,
            "training_shares": self.training_shares,
            "answer": self.answer,
            "scope": self.scope,
            "auc": list(self.auc),
            "patients": self.patients,
            "notices": self.notices,
        }
        if self.explanation:
            plain["shap"] = {
                "class": self.explanation.explained_class,
                "base": self.explanation.base,
                "ranks": self.explanation.ranks,
                "values": self.explanation.values,
            }
        if self.mask:
            plain["mask"] = self.mask
        return plain


@dataclass(frozen=True)
class NotOffered:
    classifier: str
    reason: str


Outcome = Estimate | NotOffered


@dataclass(frozen=True)
class Diagnosis:
    case: str
    outcomes: Sequence[Outcome] = field(default_factory=list)

    @property
    def estimates(self) -> dict[str, Estimate]:
        """By classifier."""
        return {outcome.classifier: outcome for outcome in self.outcomes if isinstance(outcome, Estimate)}

    @property
    def not_offered(self) -> dict[str, str]:
        """The reason, by classifier."""
        refusals = [outcome for outcome in self.outcomes if isinstance(outcome, NotOffered)]
        return {refusal.classifier: refusal.reason for refusal in refusals}

    def to_dict(self) -> dict[str, Any]:
        """With the keys that the manual lists."""
        models = {name: estimate.to_dict() for name, estimate in self.estimates.items()}
        return {"case": self.case, "models": models, "not_offered": self.not_offered}


def reason_to_hold_back(details: CaseDetails, *, confirmed: bool) -> str | None:
    """Why no classifier may give an estimate. `confirmed` says that someone has checked the mask."""
    if details.tumour_type is TumourType.UNRECOGNISED:
        return "The tumour type is stated in words that are not known. Say which type they mean."
    if details.treatment is Treatment.UNRECOGNISED:
        return "The treatment status is stated in words that are not known. Say what they mean."
    if details.treatment is Treatment.TREATED and not confirmed:
        return "This scan is from after treatment, so no estimate is given until its mask is confirmed."
    return None


def probability_text(probability: float) -> str:
    """Never certain: a few dozen patients cannot calibrate the last per cent."""
    if probability > 0.99:
        return "over 99%"
    if probability < 0.01:
        return "under 1%"
    return f"{probability:.0%}"


def likeliest_first(estimate: Estimate) -> list[tuple[str, float]]:
    return sorted(estimate.probabilities.items(), key=lambda pair: pair[1], reverse=True)


def likeliest_class(estimate: Estimate) -> str:
    return likeliest_first(estimate)[0][0]


def estimate_text(estimate: Estimate) -> str:
    parts = [f"{name} {probability_text(probability)}" for name, probability in likeliest_first(estimate)]
    return f"{', '.join(parts)}."


def diagnosis_headline(diagnosis: Diagnosis) -> str:
    estimates = list(diagnosis.estimates.values())
    if not estimates:
        return f"No classifier was trained on input like {diagnosis.case}."
    if len(estimates) == 1:
        return f"For {diagnosis.case}: {estimate_text(estimates[0])}"
    votes = Counter(map(likeliest_class, estimates)).most_common()
    parts = [f"{name} by {counted(count, 'classifier')}" for name, count in votes]
    return f"The likelier class for {diagnosis.case} is {', and '.join(parts)}."


def estimate_rows(diagnoses: Sequence[Diagnosis]) -> list[dict[str, Any]]:
    """The estimates, and then the classifiers that were not offered."""
    rows = []
    for diagnosis in diagnoses:
        for name, estimate in diagnosis.estimates.items():
            row: dict[str, Any] = {"case": diagnosis.case, "classifier": name, "answer": estimate.answer}
            for label, probability in estimate.probabilities.items():
                row[f"probability_{label}"] = probability
            row["notices"] = " ".join([estimate.scope, *estimate.notices])
            rows.append(row)
    for diagnosis in diagnoses:
        for name, reason in diagnosis.not_offered.items():
            rows.append({"case": diagnosis.case, "classifier": name, "notices": reason})
    return rows
