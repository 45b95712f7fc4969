"""Cases in groups: by tumour size, or by a column of the cohort's table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from engine.evaluation.statistics import mean_intervals
from engine.imaging.tumour_types import TumourType
from engine.reporting.benchmark.standings import Measured, by_patient

TUMOUR_SIZE = "Tumour size"
_OWN_COLUMNS = ("split", "tumour_type", "treatment_status")
_SIZE_EDGES_ML = (20, 60, 120)
_MOST_GROUPS = 8


@dataclass(frozen=True)
class Subgroup:
    name: str
    patients: int
    means: np.ndarray
    intervals: np.ndarray


def grouping_columns(cases: Sequence[Any]) -> list[str]:
    own = [name for name in _OWN_COLUMNS if len({getattr(case, name) for case in cases}) > 1]
    return [TUMOUR_SIZE, *sorted({name for case in cases for name in case.attributes}), *own]


def subgroups(measured: Measured, column: str) -> list[Subgroup]:
    labels, order = group_labels(measured.cases, column)
    groups = []
    for name in order:
        if rows := [row for row, label in enumerate(labels) if label == name]:
            values = by_patient(measured.values[rows], [measured.patients[row] for row in rows])
            groups.append(Subgroup(name, len(values), values.mean(axis=0), mean_intervals(values)))
    return groups


def group_labels(cases: Sequence[Any], column: str) -> tuple[list[str], list[str]]:
    """Each case's group, and the groups in order. Many numbers become thirds; rare words become 'other'."""
    if column == TUMOUR_SIZE:
        return _binned([case.reference_volumes_ml.get("WT", np.nan) for case in cases], _SIZE_EDGES_ML, " ml")
    texts = [
        getattr(case, column) if column in _OWN_COLUMNS else case.attributes.get(column) for case in cases
    ]
    counts = Counter(filter(None, texts))
    numbers = [_number(text) for text in texts]
    if len(counts) > _MOST_GROUPS and np.count_nonzero(np.isfinite(numbers)) > 0.8 * counts.total():
        return _binned(
            numbers, np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="higher")).tolist(), ""
        )
    common = sorted(name for name, _ in counts.most_common(_MOST_GROUPS))
    labels = [text if text in common else "other" if text else TumourType.NOT_STATED for text in texts]
    return labels, list(dict.fromkeys([*common, "other", TumourType.NOT_STATED]))


def _binned(numbers: Sequence[float], edges: Sequence[float], unit: str) -> tuple[list[str], list[str]]:
    between = [f"{low:g} to under {high:g}{unit}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}{unit}", *between, f"{edges[-1]:g}{unit} or more", TumourType.NOT_STATED]
    bins = np.where(np.isfinite(numbers), np.searchsorted(edges, numbers, side="right"), -1)
    return [names[index] for index in bins], names


def _number(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return np.nan
