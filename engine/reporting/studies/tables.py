"""A study as a headline and as rows."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from engine.classifiers.plans import VOLUME
from engine.classifiers.records import Design, Result, Study
from engine.evaluation.classification import (
    CALIBRATION_TITLES,
    METRIC_TITLES,
    Metrics,
    classification_metrics,
)
from engine.evaluation.statistics import LEVEL
from engine.reporting.benchmark.standings import p_text
from engine.reporting.studies.comparisons import PipelineComparison, planned_comparisons, ranked
from engine.wording import counted, listed

_TITLES = METRIC_TITLES | CALIBRATION_TITLES
_UNDEFINED = (math.nan, math.nan, math.nan)
_OF_THE_POSITIVE_CLASS = ("sensitivity", "ppv")
_MOST_IN_HEADLINE = 2


def metric_text(metric: Sequence[float]) -> str:
    value, low, high = metric
    if math.isnan(value):
        return ""
    if math.isnan(low):
        return f"{value:.3f}"
    return f"{value:.3f} ({low:.2f} to {high:.2f})"


def metric_title(name: str, classes: Sequence[str]) -> str:
    if len(classes) == 2 and name in _OF_THE_POSITIVE_CLASS:
        return f"{_TITLES[name]} for {classes[1]}"
    return _TITLES[name]


def metric_cells(
    metrics: Metrics, names: Sequence[str] = tuple(METRIC_TITLES), classes: Sequence[str] = ()
) -> dict[str, str]:
    return {metric_title(name, classes): metric_text(metrics[name]) for name in names}


def study_headline(study: Study) -> str:
    lead = study.lead
    area, low, _ = lead.metrics["auc"]
    if math.isnan(area):
        return f"The {counted(study.patient_count, 'test patient')} lack a class, so they give no AUC."
    task = (
        f"{study.classes[1]} from {study.classes[0]}"
        if len(study.classes) == 2
        else f"{len(study.classes)} classes apart"
    )
    helped = (
        f" with {' and '.join(study.source.covariates)}"
        if study.source.covariates and not lead.is_comparator
        else ""
    )
    sentences = [
        f"{lead.name}{helped} tells {task} with an AUC of {metric_text(lead.metrics['auc'])}, in "
        f"{_whom(study)}."
    ]
    if lead.repeated_aucs:
        sentences.append(
            f"That is the mean of {len(lead.repeated_aucs)} repetitions, "
            f"from {min(lead.repeated_aucs):.3f} to {max(lead.repeated_aucs):.3f}."
        )
    if lead.internal:
        sentences.append(f"In cross-validation it had {metric_text(lead.internal['auc'])}.")
    if not low > 0.5:
        sentences.append("That may be chance." if len(sentences) == 1 else "It may be no better than chance.")
    else:
        pairs = sorted(planned_comparisons(study), key=lambda pair: pair.other.name == VOLUME)
        sentences += [_comparison_sentence(study, pair) for pair in pairs[:_MOST_IN_HEADLINE]]
    if study.held_out and study.held_out.results:
        scored = metric_text(study.held_out.lead.metrics["auc"])
        whom = _whom(study.held_out)
        sentences.append(
            f"In {whom} its AUC is {scored}." if scored else f"The {whom} lack a class, so they give no AUC."
        )
    return " ".join(sentences)


def _whom(study: Study) -> str:
    count = study.patient_count
    match study.design:
        case Design.TEST_SPLIT:
            return counted(count, "test patient")
        case Design.EXTERNAL:
            return f"{counted(count, 'patient')} of {study.data}"
        case Design.LEAVE_GROUP_OUT:
            return f"{counted(count, 'patient')}, leaving out each {study.group_column} in turn"
        case _:
            return counted(count, "patient")


def _comparison_sentence(study: Study, pair: PipelineComparison) -> str:
    other = pair.other
    name = other.name if other.supplied else other.name.lower()
    if other.name == VOLUME and study.volume_name:
        name = f"{study.volume_name} alone"
    area = other.metrics["auc"][0]
    if pair.p_value >= LEVEL:
        verdict = "The data cannot tell it from"
    elif study.lead.metrics["auc"][0] > area:
        verdict = "It is better than"
    else:
        verdict = "It is worse than"
    return f"{verdict} {name} ({area:.3f}; {p_text(pair.p_value)}, {pair.adjustment})."


def study_notes(study: Study) -> list[str]:
    notes = list(study.notes)
    if study.left_out:
        notes.append(f"Left out: {listed([reason.rstrip('.') for reason in study.left_out], 5)}.")
    if study.deleted_patients:
        notes.append(
            f"{counted(study.deleted_patients, 'patient')} deleted since: the metrics still count them, "
            "but the charts, tests and downloads do not."
        )
    return notes


def result_rows(study: Study) -> list[dict[str, Any]]:
    """As numbers, for a file. The test split's rows come last."""
    rows = []
    for part, result, title in _with_test_split(study, ranked(study)):
        row: dict[str, Any] = {"pipeline": title, "n": part.patient_count}
        for name in _TITLES:
            for end, value in zip(("", "_low", "_high"), result.metrics.get(name, _UNDEFINED), strict=True):
                row[name + end] = None if math.isnan(value) else value
        if result.repeated_aucs:
            row["auc_sd"] = float(np.std(result.repeated_aucs, ddof=1))
        rows.append(row)
    return rows


def patient_rows(study: Study, results: Sequence[Result]) -> list[dict[str, Any]]:
    rows = []
    for part, result, title in _with_test_split(study, results):
        for place, patient in enumerate(part.patients):
            row = {
                "pipeline": title,
                "patient": patient,
                "fold": part.folds[place] + 1 if part.is_cross_validated else None,
                "truth": study.classes[part.labels[place]],
                "answer": study.classes[result.answers[place]],
            }
            probabilities = zip(study.classes, result.probabilities[place], strict=True)
            rows.append(row | {f"probability_{name}": probability for name, probability in probabilities})
    return rows


def _with_test_split(study: Study, results: Sequence[Result]) -> list[tuple[Study, Result, str]]:
    titled = [(study, result, result.title) for result in results]
    if study.held_out:
        titled += [
            (study.held_out, result, f"{result.title} (test split)") for result in study.held_out.results
        ]
    return titled


def in_full(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The rows with numbers that a CSV file keeps every digit of, so that others can check them."""
    return [
        {column: Decimal(str(cell)) if isinstance(cell, float) else cell for column, cell in row.items()}
        for row in rows
    ]


def metric_rows(
    study: Study, results: Sequence[Result], names: Sequence[str] = tuple(METRIC_TITLES)
) -> list[dict[str, str]]:
    rows = []
    for result in results:
        row = {"Pipeline": result.title} | metric_cells(result.metrics, names, study.classes)
        if study.repeats > 1:
            row["SD of AUC"] = f"{np.std(result.repeated_aucs, ddof=1):.3f}" if result.repeated_aucs else ""
        rows.append(row)
    return rows


def validation_rows(study: Study) -> list[dict[str, str]]:
    """The frozen model's metrics beside those of its cross-validation."""
    internal = study.lead.internal
    if not internal:
        return []
    return [
        {
            "Metric": metric_title(name, study.classes),
            "Internal (cross-validation)": metric_text(internal.get(name, _UNDEFINED)),
            study.design.capitalize(): metric_text(study.lead.metrics[name]),
        }
        for name in _TITLES
        if name in study.lead.metrics
    ]


def subgroup_rows(study: Study, result: Result) -> list[dict[str, str]]:
    labels = np.array(study.labels)
    probabilities = np.array(result.probabilities)
    answers = np.array(result.answers)
    rows = []
    for column, cells in study.groups.items():
        for group in sorted(set(cells)):
            members = np.array(cells) == group
            metrics = classification_metrics(labels[members], probabilities[members], answers[members])
            rows.append(
                {"Subgroup": f"{column}: {group}", "Patients": class_sizes(study, labels[members])}
                | metric_cells(metrics, ("auc", "balanced_accuracy", "accuracy"))
            )
    return rows


def class_sizes(study: Study, labels: Sequence[int] | np.ndarray) -> str:
    names = [f"of class {name}" if name[0].isdigit() else name for name in study.classes]
    sizes = zip(names, np.bincount(np.array(labels, int)), strict=False)
    return ", ".join(f"{count:,} {name}" for name, count in sizes if count)


def weight_rows(study: Study) -> list[dict[str, str]]:
    return [
        {"Weights of the first and second member": f"{weight} and {1 - float(weight):.1f}"}
        | metric_cells(metrics, ("auc", "accuracy", "sensitivity", "specificity", "brier"), study.classes)
        for weight, metrics in study.at_weights.items()
    ]


def swap_rows(study: Study) -> list[dict[str, str]]:
    return [
        {
            "Model": swap.segmenter,
            "Patients it has not seen": f"{swap.patients:,}",
            "AUC in reference masks": "" if math.isnan(swap.own_auc) else f"{swap.own_auc:.3f}",
            "AUC in its masks": "" if math.isnan(swap.swapped_auc) else f"{swap.swapped_auc:.3f}",
            "Mean change of probability": f"{swap.mean_change:.3f}",
            "Answers changed": f"{swap.changed_answers:,}",
        }
        for swap in study.swaps
    ]


def leak_rows(study: Study) -> list[dict[str, str]]:
    rows = []
    for name, by_unit in study.leak.items():
        row = {"Pipeline": name}
        for metric in ("auc", "accuracy"):
            row[f"{METRIC_TITLES[metric]}, split by slice (leaks)"] = f"{by_unit['slice'][metric][0]:.3f}"
            row[f"{METRIC_TITLES[metric]}, split by patient"] = f"{by_unit['patient'][metric][0]:.3f}"
        rows.append(row)
    return rows
