"""The stored results of some models on the patients that they can fairly be compared on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from engine.errors import InputError, unknown_name
from engine.evaluation.metrics import METRICS
from engine.evaluation.tumour_types import NOT_STATED, rules_for, tumour_type_of
from engine.imaging.volume import REGIONS, TISSUE_BETWEEN, structures_of
from engine.reporting.standings import MEAN_OF_REGIONS, REGION_CHOICES, Contestant, Measured
from engine.workflows.catalogue import model_colours, model_named
from engine.workflows.cohort_results import Cohort, read_cohort
from engine.workflows.models import Model
from engine.workflows.patients import seen_by

FAILED, PENDING = -1, -2
SCORE_COLUMNS = [
    *(name for name, metric in METRICS.items() if not metric.of_run),
    *("reference_ml", "predicted_ml", "volume_error_ml"),
]


@dataclass(frozen=True)
class Selection:
    cohort: str
    models: Sequence[str] = ()
    """None given is every model that can run, and every imported one with masks in the cohort."""
    split: str | None = None
    tumour_type: str | None = None
    """None pools the types."""
    include_seen: bool = False


def require_measure(metric: str, region: str) -> None:
    if metric not in METRICS:
        raise unknown_name("measure", metric, METRICS)
    if region not in REGION_CHOICES:
        raise unknown_name("region", region, REGION_CHOICES)


class Benchmark:
    """`cases` are those that every model has finished or failed on; arrays are (cases, models)."""

    def __init__(self, selection: Selection, cohort: Cohort | None = None) -> None:
        self.selection, self.cohort = selection, cohort or read_cohort(selection.cohort)
        if selection.split and selection.split not in self.cohort.splits:
            raise unknown_name(f"split of '{selection.cohort}'", selection.split, self.cohort.splits)
        names = dict.fromkeys(selection.models or self.cohort.possible_models)
        self.models = [self.cohort.models.get(name) or model_named(name) for name in names]
        self._stored = [self.cohort.predictions.get(model.key, {}) for model in self.models]
        self.left_out: dict[str, int] = {}
        """How many cases, by the reason."""
        chosen = self._chosen()
        self._reasons: dict[tuple[int, str], str] = {}
        ids = np.array([self._ids_of(self.cohort.cases[at]) for at in chosen], int).reshape(
            -1, len(self.models)
        )
        waiting = (ids == PENDING).any(axis=1)
        self.pending = [self.cohort.cases[at] for at in chosen[waiting]]
        self.cases = [self.cohort.cases[at] for at in chosen[~waiting]]
        self.patients = [self.cohort.patients[at] for at in chosen[~waiting]]
        self.prediction_ids = ids[~waiting]

    def _chosen(self) -> np.ndarray:
        selection, rows = self.selection, self.cohort.cases
        seen = seen_by([card for model in self.models for card in model.cards], rows)
        declared = {
            case
            for model, held in self._pairs()
            if model.is_imported
            for case, one in held.items()
            if one.saw_case
        }
        seen_patients = {
            patient
            for patient, row, saw in zip(self.cohort.patients, rows, seen, strict=True)
            if saw or row.id in declared
        }
        only_synthetic, chosen, self.seen_included = all(row.synthetic for row in rows), [], 0
        for position, (row, patient) in enumerate(zip(rows, self.cohort.patients, strict=True)):
            if selection.split not in (None, row.split) or selection.tumour_type not in (
                None,
                tumour_type_of(row.tumour_type),
            ):
                continue
            reasons = {
                "with no reference mask": not row.reference_digest,
                "that are synthetic": row.synthetic and not only_synthetic,
                "whose patient a compared model has seen": patient in seen_patients
                and not selection.include_seen,
            }
            if reason := next((reason for reason, holds in reasons.items() if holds), None):
                self.left_out[reason] = self.left_out.get(reason, 0) + 1
            else:
                chosen.append(position)
                self.seen_included += patient in seen_patients
        return np.array(chosen, int)

    def _pairs(self) -> list[tuple[Model, dict[int, Any]]]:
        return list(zip(self.models, self._stored, strict=True))

    def _ids_of(self, case: Any) -> list[int]:
        ids, rules, case_id = [], rules_for(case.tumour_type), case.id
        for model, held in zip(self.models, self._stored, strict=True):
            if (stored := held.get(case_id)) is not None and stored.rules == rules:
                ids.append(stored.id)
                continue
            reason = (case.failures or {}).get(" ".join(model.key))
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
            if any(" ".join(model.key) in (case.failures or {}) for model in self.models)
        ]

    @cached_property
    def contestants(self) -> list[Contestant]:
        types, colours = (
            {tumour_type_of(case.tumour_type) for case in self.cases} - {NOT_STATED},
            model_colours(),
        )
        ids, found = [case.id for case in self.cases], []
        for index, (model, held) in enumerate(self._pairs()):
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
