"""From the answers for each row to a study's record, which is by patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.classifiers.answers import RowAnswers
from engine.classifiers.plans import MAJORITY, Pipeline, Samples, Voter, answers_of, pipeline_name
from engine.classifiers.records import Result, Study, StudyShap, Swap
from engine.evaluation.classification import Metrics, auc, classification_metrics, judged_classes
from engine.imaging.tumour_types import TumourType

_FEATURES_EXPLAINED = 15
_MOST_GROUPS = 8


@dataclass(frozen=True, eq=False)
class Patients:
    """A patient's rows of one class count once, with their mean."""

    first_rows: np.ndarray
    owners: np.ndarray
    """For each row, its patient's place."""
    labels: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> "Patients":
        places: dict[tuple[str, int], int] = {}
        keys = zip(samples.patients.tolist(), samples.labels.tolist(), strict=True)
        owners = np.array([places.setdefault(key, len(places)) for key in keys])
        first_rows = np.unique(owners, return_index=True)[1]
        return cls(first_rows, owners, samples.labels[first_rows])

    def first(self, values: np.ndarray) -> list[Any]:
        return list(values[self.first_rows].tolist())

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each patient's mean of (rows, columns), over the rows that have a value."""
        sums, counts = np.zeros((2, len(self.first_rows), values.shape[1]))
        np.add.at(sums, self.owners, np.nan_to_num(values))
        np.add.at(counts, self.owners, ~np.isnan(values))
        return np.asarray(sums / np.where(counts, counts, np.nan))

    def groups(self, columns: Mapping[str, Sequence[str | None]], always: str | None) -> dict[str, list[str]]:
        """Each patient's value in the columns that have a few."""
        groups = {}
        for name, cells in columns.items():
            values = [cells[row] or str(TumourType.NOT_STATED) for row in self.first_rows]
            if name == always or 1 < len(set(values)) <= _MOST_GROUPS:
                groups[name] = values
        return groups


def result_of(name: str, answers: RowAnswers, patients: Patients, variant: str = "") -> Result:
    probabilities = patients.mean(answers.probabilities)
    if answers.by_fold:
        probabilities = probabilities.round(6)  # a grid has dozens of these to store
    predicted = answers_of(probabilities, patients.mean(answers.prevalence))
    result = Result(
        name=name,
        variant=variant,
        probabilities=probabilities.tolist(),
        answers=predicted.tolist(),
        metrics=classification_metrics(patients.labels, probabilities, predicted),
        final=answers.final,
    )
    if answers.by_fold and len(answers.by_fold[0].members) == 1:
        [member] = answers.by_fold[0].members
        result.selector = member.selector
        result.classifier = member.classifier
    if not variant:
        result.choices = [choice_text(pipeline) for pipeline in answers.by_fold]
    return result


def majority_result(labels: np.ndarray, class_count: int) -> Result:
    """Gives every patient the classes' shares. Certainty would be a Brier score that even noise beats."""
    # Of all patients: among even classes, each training fold's own majority is its test fold's minority.
    shares = np.bincount(labels, minlength=class_count) / len(labels)
    probabilities = np.tile(shares, (len(labels), 1))
    answers = probabilities.argmax(1)
    return Result(
        name=MAJORITY,
        probabilities=probabilities.tolist(),
        answers=answers.tolist(),
        metrics=classification_metrics(labels, probabilities, answers),
    )


def over_repetitions(results: Sequence[Result]) -> Result:
    """The first repetition's answers, with the mean metrics of all."""
    first = results[0]
    if len(results) > 1:
        first.repeated_aucs = [result.metrics["auc"][0] for result in results]
        means: Metrics = {}
        for name in first.metrics:
            value, low, high = np.mean([result.metrics[name] for result in results], axis=0).tolist()
            means[name] = value, low, high
        first.metrics = means
    return first


def choice_text(pipeline: Pipeline) -> str:
    parts = [_voter_text(member) for member in pipeline.members]
    if len(parts) == 1:
        return parts[0]
    usual, metastasis = pipeline.weights
    text = f"{usual:g} x {parts[0]} and {1 - usual:.1f} x {parts[1]}."
    if usual != metastasis:
        text += f" With the metastasis segmenter's mask: {metastasis:g} and {1 - metastasis:.1f}."
    return text


def _voter_text(voter: Voter) -> str:
    setting = ", ".join(f"{key} {value}" for key, value in voter.setting.items())
    return f"{pipeline_name(voter.selector, voter.classifier)} ({setting}; {len(voter.columns):,} features)"


def shap_of(answers: RowAnswers, patients: Patients, explained: Sequence[int]) -> StudyShap | None:
    """The most important features' values, for the patients at these places."""
    if not answers.shap:
        return None
    judged = judged_classes(answers.probabilities.shape[1])
    names = list(answers.shap)
    values = np.array([patients.mean(answers.shap[name][:, judged])[explained] for name in names]).T
    order = np.argsort(-np.abs(values).mean((0, 1)), kind="stable")
    shown, others = np.split(order, [_FEATURES_EXPLAINED])
    kept = np.dstack([values[..., shown], values[..., others].sum(2)])
    return StudyShap(features=[names[place] for place in shown], values=kept.round(4).tolist())


def add_explained_features(study: Study, samples: Samples, patients: Patients) -> None:
    """Their values, percentiles and correlations, for the charts."""
    from scipy.stats import rankdata

    from engine.classifiers.fitting.selection import fit_scaling

    explained = [result.explanation.features for result in study.results if result.explanation]
    if not explained:
        return
    names = list(dict.fromkeys(name for features in explained for name in features))
    values = patients.mean(samples.only(names).values)
    ranks = (rankdata(values, axis=0, nan_policy="omit") - 0.5) / np.isfinite(values).sum(0).clip(1)
    for name, column, column_ranks in zip(names, values.T, ranks.T, strict=True):
        study.values[name] = [float(f"{value:.5g}") for value in column]
        study.percentiles[name] = (100 * column_ranks).round().tolist()
    leading = values[:, : len(explained[0])]
    z_scores = fit_scaling(leading)(leading)
    z_scores /= np.linalg.norm(z_scores, axis=0).clip(1e-12)
    study.correlations = (z_scores.T @ z_scores).round(2).tolist()


def swaps_of(lead: RowAnswers, patients: Patients) -> list[Swap]:
    swaps = []
    for segmenter, probabilities in lead.other_masks.items():
        swapped = patients.mean(probabilities)
        known = ~np.isnan(swapped[:, 0])
        if not known.any():
            continue
        swapped = swapped[known]
        own = patients.mean(np.where(np.isnan(probabilities), np.nan, lead.probabilities))[known]
        prevalence = patients.mean(lead.prevalence)[known]
        changed = answers_of(swapped, prevalence) != answers_of(own, prevalence)
        swaps.append(
            Swap(
                segmenter=segmenter,
                patients=int(known.sum()),
                own_auc=auc(patients.labels[known], own),
                swapped_auc=auc(patients.labels[known], swapped),
                mean_change=float(np.abs(swapped - own).max(1).mean()),
                changed_answers=int(changed.sum()),
            )
        )
    return swaps
