"""A study's pipelines against each other. The headline and the table take their p from here."""

from dataclasses import dataclass, replace

import numpy as np

from engine.classifiers.plans import MAJORITY
from engine.classifiers.records import Result, Study
from engine.evaluation.classification import (
    LOWER_IS_BETTER,
    METRIC_TITLES,
    delong,
    judged_classes,
    paired_t,
    weighted_metrics,
)
from engine.evaluation.statistics import holm, wilcoxon
from engine.reporting.benchmark.standings import p_text
from engine.wording import counted


@dataclass(frozen=True)
class PipelineComparison:
    other: Result
    p_value: float
    """DeLong's, with Holm's correction within its family."""
    family_size: int
    is_planned: bool

    @property
    def adjustment(self) -> str:
        if self.family_size == 1:
            return "unadjusted"
        kind = "planned" if self.is_planned else "exploratory"
        return f"Holm-adjusted for {counted(self.family_size, f'{kind} comparison')}"


def ranked(study: Study) -> list[Result]:
    """The leading result, the others of the main comparison by AUC, the baselines, then the variants."""
    others = sorted(
        (result for result in study.results[1:] if not result.variant),
        key=lambda result: -result.metrics["auc"][0],
    )
    others.sort(key=lambda result: result.is_comparator or result.name == MAJORITY)
    return [study.lead, *others, *(result for result in study.results if result.variant)]


def comparisons(study: Study, first: Result) -> list[PipelineComparison]:
    """`first` against every other result, the planned comparisons first.

    Those are of the leading pipeline with its comparators. They are corrected apart from the rest of the
    grid, which nobody set out to test.
    """
    planned = planned_comparisons(study)
    if first is not study.lead:  # a pair has the same p from either side
        planned = [replace(pair, other=study.lead) for pair in planned if pair.other is first]
    taken = {first.title, *(pair.other.title for pair in planned)}
    others = [result for result in ranked(study) if result.title not in taken]
    return planned + _family(study, first, others, is_planned=False)


def planned_comparisons(study: Study) -> list[PipelineComparison]:
    comparators = [result for result in ranked(study)[1:] if result.is_comparator]
    return _family(study, study.lead, comparators, is_planned=True)


def _family(
    study: Study, first: Result, others: list[Result], *, is_planned: bool
) -> list[PipelineComparison]:
    if not others or not study.has_every_class:
        return []
    adjusted = holm(np.array([_delong_p(study, first, other) for other in others]))
    return [
        PipelineComparison(other, float(p_value), len(others), is_planned)
        for other, p_value in zip(others, adjusted, strict=True)
    ]


def _delong_p(study: Study, first: Result, second: Result) -> float:
    """With more than two classes, the least over the classes, times their number."""
    labels = np.array(study.labels)
    ours = np.array(first.probabilities)
    theirs = np.array(second.probabilities)
    judged = judged_classes(len(study.classes))
    p_values = [delong(labels == label, ours[:, label], theirs[:, label])[1] for label in judged]
    return min(min(p_values) * len(judged), 1.0)


def p_cell(p_value: float) -> str:
    return p_text(p_value).removeprefix("p ").removeprefix("= ")


def comparison_rows(study: Study, first: Result, metric: str) -> list[dict[str, str]]:
    return [
        {
            "Against": pair.other.title,
            f"{METRIC_TITLES[metric]} better by": _advantage_text(first, pair.other, metric),
            "p (DeLong, of AUCs)": p_cell(pair.p_value),
            "Adjustment": pair.adjustment,
        }
        for pair in comparisons(study, first)
    ]


def _advantage_text(first: Result, other: Result, metric: str) -> str:
    """Positive where `first` is the better."""
    difference = first.metrics[metric][0] - other.metrics[metric][0]
    if np.isnan(difference):
        return ""
    return f"{-difference if metric in LOWER_IS_BETTER else difference:+z.3f}"


def by_fold(study: Study, result: Result, metric: str) -> np.ndarray:
    in_fold = np.unique(study.folds)[:, None] == study.folds
    labels = np.array(study.labels)
    return weighted_metrics(
        labels, np.array(result.probabilities), np.array(result.answers), in_fold.astype(float)
    )[metric]


def fold_test_rows(study: Study, first: Result, metric: str) -> list[dict[str, str]]:
    """The papers' tests over the folds, with Holm's correction down each column."""
    others = [result for result in ranked(study) if result is not first]
    own = by_fold(study, first, metric)
    differences = [(own - by_fold(study, other, metric)).round(12) for other in others]
    gaps = [difference[~np.isnan(difference)] for difference in differences]
    overlap = 1 / max(len(own) - 1, 1)
    columns = {
        "Wilcoxon": [wilcoxon(gap)[0] for gap in gaps],
        "Paired t": [paired_t(gap) for gap in gaps],
        "Corrected t": [paired_t(gap, overlap) for gap in gaps],
    }
    adjusted = {name: holm(np.array(p_values)) for name, p_values in columns.items()}
    return [
        {"Against": other.title} | {name: p_cell(p_values[place]) for name, p_values in adjusted.items()}
        for place, other in enumerate(others)
    ]
