"""A cohort's cases and predictions, read once for each state of the database."""

from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from db import benchmarks
from db.connection import state_token
from engine.errors import InputError, unknown_name
from engine.evaluation.registry import SCORES_VERSION
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.workflows.benchmark.shipped_results import ensure_shipped_results
from engine.workflows.cases.patients import patients_of
from engine.workflows.cases.store import SHIPPED_COHORT, list_cohorts
from engine.workflows.models.catalogue import all_models

CohortCase = Any
"""A named tuple of those columns of a stored case that `db.benchmarks.cases_of` reads."""
CohortPrediction = Any
"""Likewise, from `db.benchmarks.predictions_of`."""


def benchmark_cohorts() -> list[str]:
    """Those that can be benchmarked, with our shipped results last."""
    ensure_shipped_results()
    return sorted(benchmarks.cohorts_with_references(), key=lambda cohort: cohort == SHIPPED_COHORT)


def type_of(case: CohortCase) -> TumourType:
    return tumour_type_of(case.tumour_type)


class Cohort:
    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: list[CohortCase] = list(benchmarks.cases_of(name))
        self.models = all_models()
        self.patients = patients_of(self.cases)
        by_model: dict[tuple[str, str], dict[int, CohortPrediction]] = defaultdict(dict)
        for row in benchmarks.predictions_of(name, PREPARATION_VERSION, SCORES_VERSION):
            by_model[row.model, row.model_version][row.case_id] = row
        self.predictions = dict(by_model)
        """By model and version, then by the case's id."""
        self._scores: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}

    @cached_property
    def splits(self) -> list[str]:
        return sorted({case.split for case in self.cases if case.split})

    def tumour_types(self, split: str | None = None) -> list[TumourType]:
        """Of the cases that have a reference, the commonest first."""
        scored = (case for case in self.cases if case.reference_digest and split in (None, case.split))
        return [tumour_type for tumour_type, _ in Counter(map(type_of, scored)).most_common()]

    @property
    def models_with_most_results(self) -> list[str]:
        """A model that was tried on a few cases would narrow the others down to those."""
        counts = {name: len(self.predictions.get(model.key, ())) for name, model in self.models.items()}
        return [name for name, count in counts.items() if 2 * count > max(counts.values())]

    @property
    def possible_models(self) -> list[str]:
        has_scans = self.name != SHIPPED_COHORT
        return [
            name
            for name, model in self.models.items()
            if model.key in self.predictions or (has_scans and not model.is_imported)
        ]

    def is_scored(self, prediction: CohortPrediction, case: CohortCase, rules: str) -> bool:
        """A mask that shares no region with the reference has all the scores that it can get."""
        if prediction.rules is not None:
            return bool(prediction.rules == rules)
        return not self._volumes_ml.get(prediction.id, {}).keys() & case.reference_volumes_ml.keys()

    @cached_property
    def _volumes_ml(self) -> dict[int, dict[str, float]]:
        return dict(benchmarks.volumes_of(self.name))

    def scores(self, region: str, names: list[str], prediction_ids: np.ndarray) -> dict[str, np.ndarray]:
        """Each array is shaped as `prediction_ids`, with NaN where there is no score."""
        # Every leaderboard needs the volumes, and one pass over the stored scores is cheaper than two.
        wanted = dict.fromkeys([*names, "reference_ml", "predicted_ml"])
        unread = [name for name in wanted if (region, name) not in self._scores]
        if unread:
            self._read_scores(region, unread)
        found = {}
        for name in names:
            ids, column = self._scores[region, name]
            positions = np.searchsorted(ids, prediction_ids)
            found[name] = np.where(ids[positions] == prediction_ids, column[positions], np.nan)
        return found

    def _read_scores(self, region: str, names: list[str]) -> None:
        past_the_end = (np.inf, *(None for _ in names))  # so that every search lands on a row
        table = np.array([*benchmarks.scores_of(self.name, region, names), past_the_end], float)
        ids, *columns = table[table[:, 0].argsort()].T
        for name, column in zip(names, columns, strict=True):
            self._scores[region, name] = ids, column


def read_cohort(name: str) -> Cohort:
    known = benchmark_cohorts()
    if name in known:
        return _cohort(name, state_token(), tuple(model.key for model in all_models().values()))
    if name in list_cohorts():
        raise InputError(
            f"The cohort '{name}' has no reference masks, so no model can be scored on it. "
            f"Import its cases again with their masks, or choose from: {', '.join(known)}."
        )
    raise unknown_name("cohort with reference masks", name, known)


@lru_cache(maxsize=2)
def _cohort(name: str, token: str, models: tuple[tuple[str, str], ...]) -> Cohort:
    return Cohort(name)
