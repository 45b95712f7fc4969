"""The stored results of some models on the patients that they can fairly be compared on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from engine.errors import InputError, unknown_name
from engine.evaluation.registry import METRICS, REGION_METRICS, RUN_METRICS
from engine.imaging.volume import REGIONS, TISSUE_BETWEEN, structures_of
from engine.reporting.benchmark.methods_text import LeftOut
from engine.reporting.benchmark.standings import MEAN_OF_REGIONS, REGION_CHOICES, Contestant, Measured
from engine.workflows.benchmark.cohort import Cohort, CohortCase, CohortPrediction, read_cohort, type_of
from engine.workflows.benchmark.selection import Selection, eligible_cases
from engine.workflows.models.catalogue import model_colours, model_named

FAILED = -1
PENDING = -2
# Programs may read these by position, so any new score comes after them.
_FIRST_COLUMNS = (
    *("dice", "iou", "hd95_mm", "hausdorff_mm", "average_hausdorff_mm", "surface_dice"),
    *("precision", "sensitivity", "specificity", "accuracy", "f_measure", "absolute_volume_error_ml"),
    *("lesion_dice", "lesion_hd95_mm", "lesions_found", "lesions_missed", "lesions_false"),
    *("calibration_error", "brier_score", "reference_ml", "predicted_ml", "volume_error_ml"),
)
SCORE_COLUMNS = list(dict.fromkeys([*_FIRST_COLUMNS, *REGION_METRICS]))


def require_measure(metric: str, region: str) -> None:
    if metric not in METRICS:
        raise unknown_name("measure", metric, METRICS)
    if region not in REGION_CHOICES:
        raise unknown_name("region", region, REGION_CHOICES)


class Benchmark:
    """`cases` are those that every model has finished or failed on. Arrays are (cases, models)."""

    def __init__(self, selection: Selection, cohort: Cohort | None = None) -> None:
        self.selection = selection
        self.cohort = cohort or read_cohort(selection.cohort)
        names = dict.fromkeys(selection.models or self.cohort.possible_models)
        self.models = [self.cohort.models.get(name) or model_named(name) for name in names]
        self._predictions = [self.cohort.predictions.get(model.key, {}) for model in self.models]
        self._failures: dict[tuple[int, str], str] = {}

        eligible = eligible_cases(selection, self.cohort, self.models)
        self.left_out = dict(eligible.left_out)
        self.damaged = eligible.damaged
        self.seen_included = eligible.seen_included
        self.cases: list[CohortCase] = []
        self.patients: list[str] = []
        self.pending: list[CohortCase] = []
        finished = []
        for position in eligible.positions:
            case = self.cohort.cases[position]
            ids = self._prediction_ids_of(case)
            if PENDING in ids:
                self.pending.append(case)
            else:
                self.cases.append(case)
                self.patients.append(self.cohort.patients[position])
                finished.append(ids)
        self.prediction_ids = np.array(finished, int).reshape(len(self.cases), len(self.models))

    def _prediction_ids_of(self, case: CohortCase) -> list[int]:
        """For each model, the id of its scored prediction, or else FAILED or PENDING."""
        rules = type_of(case).rules.name
        ids = []
        for model, predictions in zip(self.models, self._predictions, strict=True):
            stored = predictions.get(case.id)
            if stored is not None and self.cohort.is_scored(stored, case, rules):
                ids.append(stored.id)
                continue
            reason = (case.failures or {}).get(model.name_and_version)
            if stored is None:
                reason = model.obstacle(case.name, case.files) or reason
            if reason:
                self._failures[case.id, model.name] = reason
            ids.append(FAILED if reason else PENDING)
        return ids

    def failure(self, case: CohortCase, model: str) -> str | None:
        return self._failures.get((case.id, model))

    @cached_property
    def retryable(self) -> list[CohortCase]:
        """Cases that were damaged, or on which a run failed. Neither need be so again."""
        ours = {model.name_and_version for model in self.models}
        return self.damaged + [case for case in self.cases if ours.intersection(case.failures or ())]

    @cached_property
    def contestants(self) -> list[Contestant]:
        colours = model_colours()
        return [
            Contestant(model.name, model.version, colours[model.name], self._notes_on(index))
            for index, model in enumerate(self.models)
        ]

    @cached_property
    def _known_types(self) -> set[str]:
        return {tumour_type for tumour_type in set(map(type_of, self.cases)) if tumour_type.is_known}

    def _notes_on(self, index: int) -> tuple[str, ...]:
        model = self.models[index]
        notes = []
        foreign = self._known_types - set(model.tumour_types)
        if model.tumour_types and foreign:
            notes.append(f"trained on {' and '.join(model.tumour_types)}, not {' or '.join(sorted(foreign))}")
        is_undeclared = model.is_imported and any(mask.saw_case is None for mask in self._compared(index))
        if is_undeclared or model.overlap_unknown:
            notes.append("training overlap unknown")
        failures = np.count_nonzero(self.prediction_ids[:, index] == FAILED)
        if failures:
            what = "no mask for" if model.is_imported else "failed on"
            notes.append(f"{what} {failures:,} of {len(self.cases):,} cases")
        return tuple(notes)

    def _compared(self, index: int) -> list[CohortPrediction]:
        predictions = self._predictions[index]
        return [predictions[case.id] for case in self.cases if case.id in predictions]

    @cached_property
    def devices(self) -> list[str]:
        devices = {mask.device for index in range(len(self.models)) for mask in self._compared(index)}
        return sorted(devices - {None})

    def scores(self, region: str, names: Sequence[str]) -> dict[str, np.ndarray]:
        """NaN where the region cannot be assessed. A failure is scored as a miss."""
        failed = self.prediction_ids == FAILED
        if not failed.any():
            return self.cohort.scores(region, list(names), self.prediction_ids)
        wanted = dict.fromkeys([*names, "lesions_found", "lesions_missed"])
        values = self.cohort.scores(region, list(wanted), self.prediction_ids)
        self._fill_misses(values, region, failed)
        return {name: values[name] for name in names}

    def _fill_misses(self, values: dict[str, np.ndarray], region: str, failed: np.ndarray) -> None:
        size_ml = np.array([[_structure_ml(case.reference_volumes_ml, region)] for case in self.cases])
        lesions = np.fmax.reduce(values["lesions_found"] + values["lesions_missed"], axis=1, keepdims=True)
        by_case: dict[str, np.ndarray | float] = {
            "reference_ml": size_ml,
            "absolute_volume_error_ml": size_ml,
            "volume_error_ml": -size_ml,
            "predicted_ml": 0.0,
            "lesions_missed": np.where(np.isnan(lesions), size_ml > 0, lesions),
        }
        draws_region = np.array([region in structures_of(model.regions) for model in self.models])
        for name, table in values.items():
            miss = by_case[name] if name in by_case else METRICS[name].miss
            # A model that has results, but never this measure, does not get it for failing.
            has_measure = ~np.isnan(table).all(axis=0) | failed.all(axis=0)
            if miss is not None:
                np.copyto(table, miss, where=failed & draws_region & has_measure & ~np.isnan(size_ml))

    @cached_property
    def run_values(self) -> dict[str, np.ndarray]:
        """Time and memory, which belong to no region."""
        runs = [predictions.get(case.id) for case in self.cases for predictions in self._predictions]
        return {
            name: np.array([getattr(run, name, None) for run in runs], float).reshape(
                self.prediction_ids.shape
            )
            for name in RUN_METRICS
        }

    def values(self, metric: str, region: str) -> np.ndarray:
        if metric in RUN_METRICS:
            return self.run_values[metric]
        regions = REGIONS if region == MEAN_OF_REGIONS else [region]
        return np.asarray(np.mean([self.scores(name, [metric])[metric] for name in regions], axis=0))

    def measured(self, metric: str, region: str) -> Measured:
        values = self.values(metric, region)
        measured = Measured.of(METRICS[metric], region, self.contestants, self.cases, self.patients, values)
        return replace(measured, unshared_cases=self.left_out.get(LeftOut.NO_IMPORTED_MASK, 0))

    def require_cases(self) -> None:
        if self.cases or self.pending:
            return
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        advice = "Choose other patients or models."
        if LeftOut.SEEN in self.left_out:
            advice = "Choose other patients or models, or include the patients that the models have seen."
        message = f"No case of '{self.cohort.name}' is left to compare on (left out: {reasons or 'none'})."
        raise InputError(" ".join([message, *(case.damage for case in self.damaged[:3]), advice]))


def benchmark_of(selection: Selection) -> Benchmark:
    """For pages, which ask for the same one again at each click."""
    return _benchmark(replace(selection, models=tuple(selection.models)), read_cohort(selection.cohort))


_benchmark = lru_cache(maxsize=2)(Benchmark)


def _structure_ml(volumes_ml: dict[str, float], structure: str) -> float:
    if structure not in TISSUE_BETWEEN:
        return volumes_ml.get(structure, np.nan)
    outer, inner = TISSUE_BETWEEN[structure]
    return volumes_ml.get(outer, np.nan) - volumes_ml.get(inner, np.nan)
