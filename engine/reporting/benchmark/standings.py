"""One measure of several models on the same patients, and what can be concluded from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engine.evaluation import statistics
from engine.evaluation.metrics import Metric
from engine.imaging.volume import STRUCTURE_TITLES
from engine.wording import counted

MEAN_OF_REGIONS = "mean"
REGION_CHOICES = STRUCTURE_TITLES | {MEAN_OF_REGIONS: "Mean of WT, TC and ET"}


@dataclass(frozen=True)
class Contestant:
    name: str
    version: str
    colour: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Measured:
    """`values` is (cases, models) with none missing, and the models run from best to worst."""

    metric: Metric
    region: str
    models: list[Contestant]
    cases: list[Any]
    patients: list[str]
    values: np.ndarray
    where: tuple[np.ndarray, np.ndarray]
    """The rows and columns of the table that it was made from."""
    unassessed_models: list[str]
    unassessed_cases: int
    unshared_cases: int = 0
    """How many more there would be if every imported model had a mask for each."""

    @classmethod
    def of(
        cls,
        metric: Metric,
        region: str,
        models: Sequence[Contestant],
        cases: Sequence[Any],
        patients: Sequence[str],
        values: np.ndarray,
    ) -> "Measured":
        """Leaves out the models that have no value at all, then the cases on which any other lacks one."""
        has_values = ~np.isnan(values).all(axis=0)
        columns = np.flatnonzero(has_values)
        rows = np.flatnonzero(~np.isnan(values[:, columns]).any(axis=1) & has_values.any())
        kept_patients = [patients[row] for row in rows.tolist()]
        totals = by_patient(values[np.ix_(rows, columns)], kept_patients).sum(axis=0)
        columns = columns[np.argsort(-totals if metric.higher_is_better else totals, kind="stable")]
        return cls(
            metric=metric,
            region=region,
            models=[models[column] for column in columns.tolist()],
            cases=[cases[row] for row in rows.tolist()],
            patients=kept_patients,
            values=values[np.ix_(rows, columns)],
            where=(rows, columns),
            unassessed_models=[model.name for model, has in zip(models, has_values, strict=True) if not has],
            unassessed_cases=len(cases) - len(rows),
        )

    def alike(self, table: np.ndarray) -> np.ndarray:
        """Another (cases, models) table of the same benchmark, cut and ordered as `values` is."""
        return np.asarray(table[np.ix_(*self.where)])

    @property
    def title(self) -> str:
        """Such as 'whole tumour Dice'."""
        if self.metric.of_run:
            return self.metric.title
        if self.region == MEAN_OF_REGIONS:
            return f"{self.metric.title} over WT, TC and ET"
        return f"{STRUCTURE_TITLES[self.region].lower()} {self.metric.title}"

    @property
    def label(self) -> str:
        return Metric(self.title, unit=self.metric.unit).label

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    @property
    def sign(self) -> int:
        return 1 if self.metric.higher_is_better else -1

    @cached_property
    def per_patient(self) -> np.ndarray:
        return by_patient(self.values, self.patients)

    @cached_property
    def means(self) -> np.ndarray:
        return np.asarray(self.per_patient.mean(axis=0))

    @cached_property
    def resampled(self) -> np.ndarray:
        return statistics.bootstrap_means(self.per_patient)

    @cached_property
    def intervals(self) -> np.ndarray:
        return statistics.mean_intervals(self.per_patient, self.resampled)

    @cached_property
    def tests(self) -> tuple[np.ndarray, np.ndarray]:
        """Adjusted p-values, and 1 where the row's model tends to be the better."""
        return statistics.pairwise_tests(self.sign * self.per_patient)

    @cached_property
    def rank_shares(self) -> np.ndarray:
        return statistics.rank_shares(self.sign * self.resampled)

    def lead_over(self, first: int, second: int) -> tuple[float, float, float]:
        """By how much the first model is better, with its interval."""
        differences = self.sign * (self.per_patient[:, [first]] - self.per_patient[:, [second]])
        resampled = self.sign * (self.resampled[:, [first]] - self.resampled[:, [second]])
        low, high = statistics.mean_intervals(differences, resampled)[0]
        return float(differences.mean()), float(low), float(high)

    def with_interval(self, value: float, low: float, high: float) -> str:
        text = self.metric.text
        return text(value) if np.isnan(low) else f"{text(value)} ({text(low)} to {text(high)})"

    def mean_text(self, index: int) -> str:
        return self.with_interval(self.means[index], *self.intervals[index])


def by_patient(values: np.ndarray, patients: Sequence[str]) -> np.ndarray:
    """A patient's scans are not independent, so statistics are of each patient's mean."""
    if len(set(patients)) == len(patients):
        return values
    _, groups, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), values.shape[1]))
    np.add.at(sums, groups, values)
    return np.asarray(sums / sizes[:, None])


def p_text(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"


def headline(measured: Measured) -> str:
    if not measured.cases:
        return f"There is no {measured.title} that these models share."
    if not measured.unshared_cases:
        return _verdict(measured)
    unshared = counted(measured.unshared_cases, "case")
    return f"{_verdict(measured)} This leaves out {unshared} for which an imported model has no mask."


def _verdict(measured: Measured) -> str:
    metric = measured.metric
    first, *others = measured.names
    count = len(measured.per_patient)
    patients = counted(count, "patient")
    unit = f" {metric.unit}" if metric.unit else ""
    best = f"a mean {measured.title} of {metric.text(measured.means[0])}{unit}"
    if not others:
        low, high = measured.intervals[0]
        interval = "" if np.isnan(low) else f" (95% CI {metric.text(low)} to {metric.text(high)})"
        return f"{first} has {best}{interval} on {patients}."
    lead, low, high = measured.lead_over(0, 1)
    if not round(lead, metric.digits + 1):
        return f"{first} and {others[0]} are level in the lead, with {best} on {patients}."
    p_values, leanings = measured.tests
    p_value = p_values[0, 1]
    margin = metric.text(lead) if round(lead, metric.digits) else f"under {metric.text(10**-metric.digits)}"
    opening = f"{first} leads with {best}, {margin}{unit} ahead of {others[0]}"
    if count < statistics.LEAST_FOR_INTERVAL:
        return f"{opening}; {patients} cannot tell them apart."
    evidence = f"95% CI {metric.text(low)} to {metric.text(high)}, adjusted {p_text(p_value)}"
    if p_value >= statistics.LEVEL:
        return f"{opening}; these {patients} cannot tell them apart ({evidence})."
    if leanings[0, 1] < 0:
        return f"{opening}, but on most of these {patients} {others[0]} does better ({evidence})."
    if low <= 0:
        return (
            f"{opening}; it does better on most of these {patients}, but its mean "
            f"may be no better ({evidence})."
        )
    return f"{opening}; on these {patients} that is more than chance ({evidence})."


def caveats(measured: Measured) -> list[str]:
    """What the measure leaves out."""
    notes = []
    if measured.unassessed_models:
        notes.append(f"Not assessable for {', '.join(measured.unassessed_models)}.")
    if measured.unassessed_cases and measured.models:
        cases = counted(measured.unassessed_cases, "case")
        notes.append(f"Left out: {cases} where it is not assessable for every model.")
    if len(measured.per_patient) < len(measured.cases):
        notes.append(f"The {len(measured.cases):,} cases are averaged by patient.")
    return notes
