"""From the answers for each row to a study's record, which is by patient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from engine.classifiers.crossing import CrossValidation
from engine.classifiers.plans import Pipeline, Samples, answers_of, pipeline_name
from engine.classifiers.records import Explanation, Result, Study, Swap
from engine.classifiers.selection import Scaler
from engine.evaluation.classification import auc, indices, judged_classes
from engine.imaging.tumour_types import TumourType

_EXPLAINED, _MOST_GROUPS = 15, 8


@dataclass(frozen=True, eq=False)
class Patients:
    """A patient's rows of one class count once, with their mean."""

    firsts: np.ndarray
    owners: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> "Patients":
        keys = (
            np.unique(samples.patients, return_inverse=True)[1] * (samples.labels.max() + 1) + samples.labels
        )
        _, firsts, owners = np.unique(keys, return_index=True, return_inverse=True)
        return cls(np.sort(firsts), np.argsort(np.argsort(firsts))[owners], samples.labels[np.sort(firsts)])

    def first(self, values: np.ndarray) -> list[Any]:
        return list(values[self.firsts].tolist())

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of (rows, columns), over the rows that have a value."""
        sums, counts = np.zeros((2, len(self.firsts), values.shape[1]))
        np.add.at(sums, self.owners, np.nan_to_num(values))
        np.add.at(counts, self.owners, ~np.isnan(values))
        return np.asarray(sums / np.where(counts, counts, np.nan))

    def groups(self, columns: Mapping[str, Sequence[str | None]]) -> dict[str, list[str]]:
        texts = {
            name: [cells[at] or TumourType.NOT_STATED for at in self.firsts]
            for name, cells in columns.items()
        }
        return {name: cells for name, cells in texts.items() if 1 < len(set(cells)) <= _MOST_GROUPS}


def result_of(name: str, crossed: CrossValidation, patients: Patients, variant: str = "") -> Result:
    chances = patients.mean(crossed.chances).round(6)
    answers = answers_of(chances, patients.mean(crossed.shares))
    members = crossed.by_fold[0].members if crossed.by_fold else []
    return Result(
        name=name,
        selector=members[0].selector if len(members) == 1 else None,
        classifier=members[0].classifier if len(members) == 1 else None,
        variant=variant,
        chances=chances.tolist(),
        answers=answers.tolist(),
        indices=indices(patients.labels, chances, answers),
        choices=[] if variant else [choice_text(one) for one in crossed.by_fold],
        explanation=_explanation(crossed, patients) if crossed.shap else None,
        final=crossed.final,
    )


def choice_text(pipeline: Pipeline) -> str:
    parts = [
        f"{pipeline_name(one.selector, one.classifier)} "
        f"({', '.join(f'{key} {value}' for key, value in one.setting.items())}; "
        f"{len(one.columns):,} features)"
        for one in pipeline.members
    ]
    if len(parts) == 1:
        return parts[0]
    usual, metastasis = pipeline.weights
    branch = f" With the metastasis segmenter's mask: {metastasis:g} and {1 - metastasis:.1f}." * (
        usual != metastasis
    )
    return f"{usual:g} x {parts[0]} and {1 - usual:.1f} x {parts[1]}.{branch}"


def _explanation(crossed: CrossValidation, patients: Patients) -> Explanation:
    judged = judged_classes(crossed.chances.shape[1])
    values = np.array([patients.mean(one[:, judged]) for one in crossed.shap.values()]).T
    order = np.argsort(-np.abs(values).mean((0, 1)), kind="stable")
    kept = np.dstack([values[..., order[:_EXPLAINED]], values[..., order[_EXPLAINED:]].sum(2)])
    return Explanation(
        features=[list(crossed.shap)[at] for at in order[:_EXPLAINED]], values=kept.round(4).tolist()
    )


def add_features(study: Study, samples: Samples, patients: Patients) -> None:
    """The values of those that are explained, for the charts."""
    explained = [one.explanation.features for one in study.results if one.explanation]
    if not explained:
        return
    names = list(dict.fromkeys(name for features in explained for name in features))
    values = patients.mean(samples.only(names).values)
    ranks = (rankdata(values, axis=0, nan_policy="omit") - 0.5) / np.isfinite(values).sum(0).clip(1)
    study.values = {
        name: [float(f"{one:.5g}") for one in column] for name, column in zip(names, values.T, strict=True)
    }
    study.percentiles = dict(zip(names, (100 * ranks.T).round().tolist(), strict=True))
    leading = values[:, : len(explained[0])]
    scores = Scaler.of(leading)(leading)
    scores /= np.linalg.norm(scores, axis=0).clip(1e-12)
    study.correlations = (scores.T @ scores).round(2).tolist()


def swaps_of(lead: CrossValidation, patients: Patients) -> list[Swap]:
    swaps, shares = [], patients.mean(lead.shares)
    for segmenter, chances in lead.other_masks.items():
        theirs, ours = (
            patients.mean(chances),
            patients.mean(np.where(np.isnan(chances), np.nan, lead.chances)),
        )
        if (known := ~np.isnan(theirs[:, 0])).any():
            changed = answers_of(theirs[known], shares[known]) != answers_of(ours[known], shares[known])
            swaps.append(
                Swap(
                    segmenter=segmenter,
                    patients=int(known.sum()),
                    own_auc=auc(patients.labels[known], ours[known]),
                    swapped_auc=auc(patients.labels[known], theirs[known]),
                    mean_change=float(np.abs(theirs - ours)[known].max(1).mean()),
                    changed_answers=int(changed.sum()),
                )
            )
    return swaps
