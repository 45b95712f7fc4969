"""The stored results of some models on the patients that they can fairly be compared on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from engine.errors import InputError, unknown_name
from engine.evaluation.registry import METRICS
from engine.imaging.tumour_types import TumourType, tumour_type_of
from engine.imaging.volume import REGIONS, TISSUE_BETWEEN, structures_of
from engine.reporting.benchmark.standings import MEAN_OF_REGIONS, REGION_CHOICES, Contestant, Measured
from engine.workflows.benchmark.cohort import Cohort, read_cohort
from engine.workflows.benchmark.selection import Selection, eligible
from engine.workflows.models.catalogue import model_colours, model_named

FAILED, PENDING = -1, -2
SCORE_COLUMNS = [
    *(name for name, metric in METRICS.items() if not metric.of_run),
    *("reference_ml", "predicted_ml", "volume_error_ml"),
]


def require_measure(metric: str, region: str) -> None:
    if metric not in METRICS:
        raise unknown_name("measure", metric, METRICS)
    if region not in REGION_CHOICES:
        raise unknown_name("region", region, REGION_CHOICES)


class Benchmark:
    """`cases` are those that every model has finished or failed on; arrays are (cases, models)."""

    def __init__(self, selection: Selection, cohort: Cohort | None = None) -> None:
        self.selection, self.cohort = selection, cohort or read_cohort(selection.cohort)
        names = dict.fromkeys(selection.models or self.cohort.possible_models)
        self.models = [self.cohort.models.get(name) or model_named(name) for name in names]
        self._stored = [self.cohort.predictions.get(model.key, {}) for model in self.models]
        chosen, self.left_out, self.seen_included = eligible(selection, self.cohort, self.models)
        self._reasons: dict[tuple[int, str], str] = {}
        ids = {at: self._ids_of(self.cohort.cases[at]) for at in chosen}
        done = [at for at in chosen if PENDING not in ids[at]]
        self.pending = [self.cohort.cases[at] for at in chosen if PENDING in ids[at]]
        self.cases = [self.cohort.cases[at] for at in done]
        self.patients = [self.cohort.patients[at] for at in done]
        self.prediction_ids = np.array([ids[at] for at in done], int).reshape(len(done), len(self.models))

    def _ids_of(self, case: Any) -> list[int]:
        ids, rules, case_id = [], tumour_type_of(case.tumour_type).rules.name, case.id
        for model, held in zip(self.models, self._stored, strict=True):
            if (stored := held.get(case_id)) is not None and stored.rules == rules:
                ids.append(stored.id)
                continue
            reason = (case.failures or {}).get(model.name_and_version)
            if stored is None:
                reason = model.obstacle(case.name, case.files) or reason
            ids.append(FAILED if reason else PENDING)
            if reason:
                self._reasons[case_id, model.name] = reason
        return ids

    def failure(self, case: Any, model: str) -> str | None:
        return self._reasons.get((case.id, model))

    @cached_property
    def retryable(self) -> list[Any]:
        """Cases with a failure that came from running, and so might not come again."""
        return [
            case
            for case in self.cases
            if any(model.name_and_version in (case.failures or {}) for model in self.models)
        ]

    @cached_property
    def contestants(self) -> list[Contestant]:
        types = {tumour_type_of(case.tumour_type) for case in self.cases} - {TumourType.NOT_STATED}
        colours = model_colours()
        ids, found = [case.id for case in self.cases], []
        for index, (model, held) in enumerate(zip(self.models, self._stored, strict=True)):
            notes = []
            if model.tumour_types and (foreign := types - set(model.tumour_types)):
                notes.append(
                    f"trained on {' and '.join(model.tumour_types)}, not {' or '.join(sorted(foreign))}"
                )
            if model.is_imported and any(held[case].saw_case is None for case in ids if case in held):
                notes.append("training overlap unknown")
            if failures := np.count_nonzero(self.prediction_ids[:, index] == FAILED):
                notes.append(f"failed on {failures:,} of {len(ids):,} cases")
            found.append(Contestant(model.name, model.version, colours[model.name], tuple(notes)))
        return found

    @cached_property
    def devices(self) -> list[str]:
        ids = [case.id for case in self.cases]
        return sorted({held[case].device for held in self._stored for case in ids if case in held} - {None})

    def scores(self, region: str, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """NaN where the region cannot be assessed. A failure is scored as a miss."""
        failed = self.prediction_ids == FAILED
        wanted = [*columns, *(("reference_ml", "lesions_found", "lesions_missed") if failed.any() else ())]
        values = self.cohort.scores(region, list(dict.fromkeys(wanted)), self.prediction_ids)
        if failed.any():
            self._fill_misses(values, region, failed)
        return {name: values[name] for name in columns}

    def _fill_misses(self, values: dict[str, np.ndarray], region: str, failed: np.ndarray) -> None:
        size = np.array([_structure_ml(case.reference_volumes_ml, region) for case in self.cases])[:, None]
        lesions = np.fmax.reduce(values["lesions_found"] + values["lesions_missed"], axis=1, keepdims=True)
        by_case = {
            "reference_ml": size,
            "absolute_volume_error_ml": size,
            "volume_error_ml": -size,
            "predicted_ml": 0.0,
        }
        by_case["lesions_missed"] = np.where(np.isnan(lesions), size > 0, lesions)
        gives = np.array([region in structures_of(model.regions) for model in self.models])
        for name, column in values.items():
            # A model that has results, but never this measure, does not get it for failing.
            has_it = ~np.isnan(column).all(axis=0) | failed.all(axis=0)
            miss = by_case[name] if name in by_case else METRICS[name].miss
            np.copyto(column, miss, where=failed & gives & has_it & ~np.isnan(size))  # type: ignore[arg-type]

    @cached_property
    def _of_runs(self) -> dict[str, np.ndarray]:
        rows = [[held.get(case.id) for held in self._stored] for case in self.cases]
        return {
            name: np.array([[one and getattr(one, name) for one in row] for row in rows], float).reshape(
                self.prediction_ids.shape
            )
            for name, metric in METRICS.items()
            if metric.of_run
        }

    def values(self, metric: str, region: str) -> np.ndarray:
        if metric in METRICS and METRICS[metric].of_run:
            return self._of_runs[metric]
        regions = REGIONS if region == MEAN_OF_REGIONS else [region]
        return np.asarray(np.mean([self.scores(name, [metric])[metric] for name in regions], axis=0))

    def measured(self, metric: str, region: str) -> Measured:
        return Measured.of(
            METRICS[metric], region, self.contestants, self.cases, self.patients, self.values(metric, region)
        )

    def require_cases(self) -> None:
        if not (self.cases or self.pending):
            reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
            raise InputError(
                f"No case of '{self.cohort.name}' is left to compare on (left out: {reasons or 'none'}). "
                "Choose other patients or models, or include the patients that the models have seen."
            )


def benchmark_of(selection: Selection) -> Benchmark:
    """For pages, which ask for the same one again at each click."""
    return _benchmark(replace(selection, models=tuple(selection.models)), read_cohort(selection.cohort))


_benchmark = lru_cache(maxsize=2)(Benchmark)


def _structure_ml(volumes_ml: dict[str, float], structure: str) -> float:
    outer, inner = TISSUE_BETWEEN.get(structure, (structure, None))
    return volumes_ml.get(outer, np.nan) - (volumes_ml.get(inner, np.nan) if inner else 0)
