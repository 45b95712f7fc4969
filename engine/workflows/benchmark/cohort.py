"""A cohort's cases and predictions, read once for each state of the database."""

from collections import Counter
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from db import benchmarks
from db.connection import state_token
from engine.errors import unknown_name
from engine.evaluation.registry import SCORES_VERSION
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.tumour_types import tumour_type_of
from engine.workflows.benchmark.shipped_results import ensure_shipped_results
from engine.workflows.cases.patients import patients_of
from engine.workflows.cases.store import SHIPPED_COHORT
from engine.workflows.models.catalogue import all_models


def benchmark_cohorts() -> list[str]:
    """Those that can be benchmarked, with our shipped results last."""
    ensure_shipped_results()
    return sorted(benchmarks.cohorts_with_references(), key=lambda cohort: cohort == SHIPPED_COHORT)


class Cohort:
    def __init__(self, name: str) -> None:
        self.name, self.cases, self.models = name, benchmarks.cases_of(name), all_models()
        self.patients = patients_of(self.cases)
        self.predictions: dict[tuple[str, str], dict[int, Any]] = {}
        """By model and version, then by the case's id."""
        for row in benchmarks.predictions_of(name, PREPARATION_VERSION, SCORES_VERSION):
            self.predictions.setdefault((row.model, row.model_version), {})[row.case_id] = row
        self._scores: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def splits(self) -> list[str]:
        return sorted({case.split for case in self.cases if case.split})

    def tumour_types(self, split: str | None = None) -> list[str]:
        """The commonest first."""
        scored = (case for case in self.cases if case.reference_digest and split in (None, case.split))
        return [
            name for name, _ in Counter(tumour_type_of(case.tumour_type) for case in scored).most_common()
        ]

    @property
    def models_with_most_results(self) -> list[str]:
        """One that was tried on a few cases would narrow the others down to those."""
        counts = {name: len(self.predictions.get(model.key, ())) for name, model in self.models.items()}
        return [name for name, count in counts.items() if 2 * count > max(counts.values())]

    @property
    def possible_models(self) -> list[str]:
        can_run = self.name != SHIPPED_COHORT
        return [
            name
            for name, one in self.models.items()
            if one.key in self.predictions or (can_run and not one.is_imported)
        ]

    def scores(self, region: str, columns: list[str], prediction_ids: np.ndarray) -> dict[str, np.ndarray]:
        """Each shaped as `prediction_ids`, with NaN where there is no score."""
        if unread := [name for name in columns if (region, name) not in self._scores]:
            rows = benchmarks.scores_of(self.name, region, unread)
            table = np.array([*rows, (np.inf, *[None] * len(unread))], float)
            ids, *read = table[table[:, 0].argsort()].T
            self._scores |= {(region, name): (ids, column) for name, column in zip(unread, read, strict=True)}
        found = {}
        for name in columns:
            ids, column = self._scores[region, name]
            at = np.searchsorted(ids, prediction_ids)
            found[name] = np.where(ids[at] == prediction_ids, column[at], np.nan)
        return found


def read_cohort(name: str) -> Cohort:
    if name not in (known := benchmark_cohorts()):
        raise unknown_name("cohort with reference masks", name, known)
    return _cohort(name, state_token(), tuple(model.key for model in all_models().values()))


@lru_cache(maxsize=2)
def _cohort(name: str, token: str, models: tuple[tuple[str, str], ...]) -> Cohort:
    return Cohort(name)
