"""Cases in groups: by tumour size, or by a column of the cohort's table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from engine.evaluation.statistics import mean_intervals
from engine.imaging.details import treatment_of
from engine.imaging.tumour_types import tumour_type_of
from engine.reporting.benchmark.standings import Measured, by_patient

TUMOUR_SIZE = "Tumour size"
_OWN_COLUMNS = ("split", "tumour_type", "treatment_status")
_SIZE_EDGES_ML = (20, 60, 120)
_MOST_GROUPS = 8
_OTHER = "other"
_NOT_STATED = "not stated"


@dataclass(frozen=True)
class Subgroup:
    name: str
    patients: int
    means: np.ndarray
    intervals: np.ndarray


def grouping_columns(cases: Sequence[Any]) -> list[str]:
    own = [name for name in _OWN_COLUMNS if len({_text_of(case, name) for case in cases}) > 1]
    return [TUMOUR_SIZE, *sorted({name for case in cases for name in case.attributes}), *own]


def subgroups(measured: Measured, column: str) -> list[Subgroup]:
    labels, order = group_labels(measured.cases, column)
    groups = []
    for name in order:
        rows = [row for row, label in enumerate(labels) if label == name]
        if rows:
            values = by_patient(measured.values[rows], [measured.patients[row] for row in rows])
            groups.append(Subgroup(name, len(values), values.mean(axis=0), mean_intervals(values)))
    return groups


def group_labels(cases: Sequence[Any], column: str) -> tuple[list[str], list[str]]:
    """Each case's group, and the groups in order. Many numbers become thirds; rare words become 'other'."""
    if column == TUMOUR_SIZE:
        return _binned([case.reference_volumes_ml.get("WT", np.nan) for case in cases], _SIZE_EDGES_ML, " ml")
    texts = [_text_of(case, column) for case in cases]
    counts = Counter(text for text in texts if text)
    numbers = [_number(text) for text in texts]
    if len(counts) > _MOST_GROUPS and np.count_nonzero(np.isfinite(numbers)) > 0.8 * counts.total():
        thirds = np.nanquantile(numbers, [1 / 3, 2 / 3], method="higher")
        return _binned(numbers, np.unique(thirds).tolist(), "")
    common = sorted(name for name, _ in counts.most_common(_MOST_GROUPS))
    group_of = dict.fromkeys(counts, _OTHER) | {name: name for name in common}
    labels = [group_of[text] if text else _NOT_STATED for text in texts]
    return labels, list(dict.fromkeys([*common, _OTHER, _NOT_STATED]))


def _text_of(case: Any, column: str) -> str | None:
    """'GBM' and 'glioblastoma' are one group."""
    if column == "tumour_type":
        return tumour_type_of(case.tumour_type).value
    if column == "treatment_status":
        return treatment_of(case.treatment_status).value
    text: str | None = case.split if column == "split" else case.attributes.get(column)
    return text


def _binned(numbers: Sequence[float], edges: Sequence[float], unit: str) -> tuple[list[str], list[str]]:
    between = [f"{low:g} to under {high:g}{unit}" for low, high in pairwise(edges)]
    names = [f"under {edges[0]:g}{unit}", *between, f"{edges[-1]:g}{unit} or more", _NOT_STATED]
    bins = np.where(np.isfinite(numbers), np.searchsorted(edges, numbers, side="right"), -1)
    return [names[index] for index in bins], names


def _number(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return np.nan
