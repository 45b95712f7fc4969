"""A study as sentences and rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtr

from engine.classifiers.plans import INNER_FOLDS, MAJORITY, NETWORK, VOLUME
from engine.classifiers.records import Indices, Result, Study
from engine.evaluation.classification import INDICES, delong, indices, judged_classes, weighted_indices
from engine.evaluation.statistics import LEVEL, holm, wilcoxon
from engine.reporting.benchmark.standings import p_text
from engine.wording import counted


def metric_text(value: Sequence[float]) -> str:
    if math.isnan(value[0]):
        return ""
    return f"{value[0]:.3f}" + f" ({value[1]:.2f} to {value[2]:.2f})" * (not math.isnan(value[1]))


def index_cells(found: Indices, names: Sequence[str] = tuple(INDICES)) -> dict[str, str]:
    return {INDICES[name]: metric_text(found[name]) for name in names}


def study_headline(study: Study) -> str:
    lead, (area, low, high) = study.results[0], study.results[0].indices["auc"]
    task = (
        f"{study.classes[1]} from {study.classes[0]}"
        if len(study.classes) == 2
        else f"{len(study.classes)} classes apart"
    )
    text = (
        f"{lead.name} tells {task} with an AUC of {area:.3f} ({low:.2f} to {high:.2f}), "
        f"in {counted(len(study.patients), 'patient')}."
    )
    if low <= 0.5:
        return f"{text} That may be chance."
    if (volume := next((one for one in study.results if one.name == VOLUME), None)) is None:
        return text
    other = volume.indices["auc"][0]
    if len(study.classes) > 2:
        return f"{text} Tumour volume alone gives {other:.3f}."
    p_value = _delong_p(study, lead, volume)
    verdict = (
        "The data cannot tell that from"
        if p_value >= LEVEL
        else f"That is {'better' if area > other else 'worse'} than"
    )
    return f"{text} {verdict} tumour volume alone ({other:.3f}; {p_text(p_value)})."


def methods_text(study: Study) -> str:
    sizes = ", ".join(
        f"{count:,} {name}" for name, count in zip(study.classes, np.bincount(study.labels), strict=True)
    )
    inner = (
        "Three networks are trained and calibrated within each fold."
        if study.results[0].name == NETWORK
        else (
            f"From {study.feature_count:,} features, everything is chosen within "
            f"each fold, by up to {INNER_FOLDS} inner folds."
        )
    )
    positive = (
        f"The positive class is {study.classes[1]}."
        if len(study.classes) == 2
        else "Indices are means over the classes."
    )
    return (
        f"{study.data}: {sizes}. {max(study.folds) + 1} folds, stratified and "
        f"by patient, with seed {study.seed}. {inner} "
        f"{positive} The first row was named beforehand; whichever other "
        f"scores highest is flattered by that choice. "
        "The 95% intervals cover the choice of patients to test, not that of patients to train on."
    )


def ranked(study: Study) -> list[Result]:
    """The leading result, the others of the main comparison by AUC, the baselines, then the variants."""
    lead, *others = study.results
    return [
        lead,
        *sorted(
            others,
            key=lambda one: (
                bool(one.variant),
                one.name in (MAJORITY, VOLUME),
                -one.indices["auc"][0] * (not one.variant),
            ),
        ),
    ]


def result_rows(study: Study) -> list[dict[str, Any]]:
    """As numbers, for a file."""
    return [
        {"pipeline": one.title, "n": len(study.patients)}
        | {
            f"{name}{end}": None if math.isnan(value) else value
            for name in INDICES
            for end, value in zip(("", "_low", "_high"), one.indices[name], strict=True)
        }
        for one in ranked(study)
    ]


def patient_rows(study: Study, results: Sequence[Result]) -> list[dict[str, Any]]:
    return [
        {
            "pipeline": one.title,
            "patient": patient,
            "fold": fold + 1,
            "truth": study.classes[label],
            "answer": study.classes[answer],
        }
        | {f"probability_{name}": chance for name, chance in zip(study.classes, chances, strict=True)}
        for one in results
        for patient, fold, label, answer, chances in zip(
            study.patients, study.folds, study.labels, one.answers, one.chances, strict=True
        )
    ]


def by_fold(study: Study, result: Result, index: str) -> np.ndarray:
    weights = np.arange(max(study.folds) + 1)[:, None] == study.folds
    return weighted_indices(
        np.array(study.labels), np.array(result.chances), np.array(result.answers), weights.astype(float)
    )[index]


def significance_rows(study: Study, first: Result, index: str) -> list[dict[str, str]]:
    """`first` against each other result, with Holm's correction down each column."""
    others, count = [one for one in ranked(study) if one is not first], max(study.folds) + 1
    own = by_fold(study, first, index)
    differences = ((own - by_fold(study, one, index)).round(12) for one in others)
    gaps = [gap[~np.isnan(gap)] for gap in differences]
    columns = {
        "DeLong (AUC)": [_delong_p(study, first, one) for one in others],
        "Wilcoxon": [wilcoxon(gap)[0] for gap in gaps],
        "Paired t": [paired_t(gap) for gap in gaps],
        "Corrected t": [paired_t(gap, 1 / (count - 1)) for gap in gaps],
    }
    adjusted = {name: holm(np.array(values)) for name, values in columns.items()}
    return [
        {
            "Against": one.title,
            f"{INDICES[index]} ahead by": f"{first.indices[index][0] - one.indices[index][0]:+.3f}".replace(
                "+nan", ""
            ),
        }
        | {
            name: p_text(values[at]).removeprefix("p ").removeprefix("= ")
            for name, values in adjusted.items()
        }
        for at, one in enumerate(others)
    ]


def paired_t(gaps: np.ndarray, overlap: float = 0.0) -> float:
    """Two-sided. `overlap` is test over training size, for Nadeau and Bengio's correction."""
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    error = max(np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + overlap)), 1e-12)
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def _delong_p(study: Study, first: Result, second: Result) -> float:
    """With more than two classes, the least over the classes, times their number."""
    labels, judged = np.array(study.labels), judged_classes(len(study.classes))
    p_values = [
        delong(labels == one, np.array(first.chances)[:, one], np.array(second.chances)[:, one])[1]
        for one in judged
    ]
    return min(min(p_values) * len(judged), 1.0)


def subgroup_rows(study: Study, result: Result) -> list[dict[str, str]]:
    rows, arrays = [], (np.array(study.labels), np.array(result.chances), np.array(result.answers))
    for column, cells in study.groups.items():
        for group in sorted(set(cells)):
            labels, chances, answers = (one[np.array(cells) == group] for one in arrays)
            sizes = ", ".join(
                f"{count} {name}"
                for name, count in zip(study.classes, np.bincount(labels), strict=False)
                if count
            )
            found = index_cells(indices(labels, chances, answers), ("auc", "balanced_accuracy", "accuracy"))
            rows.append({"Subgroup": f"{column}: {group}", "Patients": sizes} | found)
    return rows


def weight_rows(study: Study) -> list[dict[str, str]]:
    return [
        {"Weights of the first and second member": f"{weight} and {1 - float(weight):.1f}"}
        | index_cells(found, ("auc", "accuracy", "sensitivity", "specificity", "brier"))
        for weight, found in study.at_weights.items()
    ]


def swap_rows(study: Study) -> list[dict[str, str]]:
    return [
        {
            "Model": one.segmenter,
            "Patients it has not seen": f"{one.patients:,}",
            "AUC in reference masks": "" if math.isnan(one.own_auc) else f"{one.own_auc:.3f}",
            "AUC in its masks": "" if math.isnan(one.swapped_auc) else f"{one.swapped_auc:.3f}",
            "Mean change of probability": f"{one.mean_change:.3f}",
            "Answers changed": f"{one.changed_answers:,}",
        }
        for one in study.swaps
    ]


def leak_rows(study: Study) -> list[dict[str, str]]:
    return [
        {"Pipeline": name}
        | {
            f"{INDICES[index]}, split by {how}{' (leaks)' * (how == 'slice')}": f"{found[how][index][0]:.3f}"
            for index in ("auc", "accuracy")
            for how in ("slice", "patient")
        }
        for name, found in study.leak.items()
    ]
