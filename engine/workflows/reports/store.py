"""The report of a stored case, from the masks and estimates that are kept. The web process reads this."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from db import cases
from engine.errors import InputError
from engine.imaging.formats.masks import read_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.volume import REGIONS, LabelMap
from engine.reporting.case.comparison import ModelResult
from engine.reporting.case.report import CaseReport, TrackRecord
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.benchmark.cohort import benchmark_cohorts
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import benchmark_of
from engine.workflows.cases.store import StoredCase, details_of, load_case, warnings_of
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.models.catalogue import all_models
from engine.workflows.models.runnable import Model
from engine.workflows.reports.build import (
    ReportedMask,
    build_report,
    most_trusted,
    range_models,
    with_change,
    with_estimate,
)
from engine.workflows.segmentation.store import stored_results

REFERENCE_TITLE = "the reference"
_SHORTEST_HIDDEN_NAME = 4  # shorter ones are found inside other words


@dataclass(frozen=True)
class Outline:
    """A stored case, and which of its masks is meant."""

    row: StoredCase
    source: str
    results: dict[str, ModelResult]

    @classmethod
    def of(cls, row: StoredCase, wanted: str | None = None) -> "Outline":
        """The wanted mask if the case has it; else the confirmed one; else the default model's."""
        default = cls(row, DEFAULT_MODEL, stored_results(row))
        if wanted and wanted in default.files:
            return replace(default, source=wanted)
        for name, file in default.files.items():
            if file == row.confirmed_mask:
                return replace(default, source=name)
        return default

    @property
    def files(self) -> dict[str, str]:
        """Of every mask that the case has, by its name."""
        files = {name: result.mask_file for name, result in self.results.items()}
        if REFERENCE in self.row.files:
            files[REFERENCE_TITLE] = self.row.files[REFERENCE]["stored"]
        return files

    @property
    def file(self) -> str | None:
        return self.files.get(self.source)

    @property
    def confirmed(self) -> bool:
        return self.file is not None and self.file == self.row.confirmed_mask

    @cached_property
    def model(self) -> Model | None:
        """None for a mask that no model of ours drew as it is."""
        model = all_models().get(self.source)
        return model if model and not model.is_imported else None

    @property
    def diagnosis_store(self) -> DiagnosisStore:
        return DiagnosisStore(self.row, None if self.source == REFERENCE_TITLE else self.source)

    def missing_models(self) -> list[str]:
        models = all_models()
        return [
            name
            for name in range_models(self.model)
            if name not in self.results and not models[name].obstacle(self.row.name, self.row.files)
        ]

    def earlier(self) -> "Outline | None":
        """The patient's last scan before this one, in its confirmed mask or else the same model's."""
        row = cases.earlier_scan(self.row)
        if row is None:
            return None
        own = Outline.of(row)
        return own if own.confirmed else Outline.of(row, self.source)

    def is_complete(self) -> bool:
        earlier = self.earlier()
        if self.missing_models() or (earlier and not earlier.file):
            return False
        return most_trusted(self.diagnosis_store.outcome) is not None

    def key(self) -> tuple[Any, ...]:
        """All that the report's pictures and numbers depend on."""
        row = self.row
        about_case = (row.name, row.scan_digest, details_of(row), warnings_of(row), row.confirmed_mask)
        return (row.folder, self.source, *self.files.items(), *about_case)


def stored_report(outline: Outline, alias: str | None = None) -> CaseReport:
    """With an `alias`, neither the case's name nor those of its files are in it."""
    report = _measured(_Keyed(outline.key(), outline))
    earlier = outline.earlier()
    if earlier and earlier.file:
        report = with_change(report, _measured(_Keyed(earlier.key(), earlier)))
    report = with_estimate(report, outline.diagnosis_store.outcome)
    if outline.model and report.track_record is None:
        report = replace(report, track_record=_cohort_record(outline.model, outline.row.cohort))
    return _renamed(report, outline.row, alias) if alias else report


@dataclass(frozen=True)
class _Keyed:
    key: tuple[Any, ...]
    outline: Outline = field(compare=False)


@lru_cache(maxsize=4)
def _measured(keyed: _Keyed) -> CaseReport:
    outline = keyed.outline
    if outline.file is None:
        raise InputError("This case has no outline yet. Segment it on the Compare page.")
    case = replace(load_case(outline.row), assumed_scheme=outline.row.assumed_scheme)

    def read(name: str) -> LabelMap:
        if name == REFERENCE_TITLE and case.reference:
            return case.reference
        return read_mask(cases.folder_of(outline.row) / outline.files[name])[0].on(case.grid)

    masks = {name: read(name) for name in range_models(outline.model) if name in outline.files}
    mask = masks.get(outline.source) or read(outline.source)
    return build_report(case, ReportedMask(mask, outline.source, outline.model, outline.confirmed), masks)


def _renamed(report: CaseReport, row: StoredCase, alias: str) -> CaseReport:
    names = [row.name, *(file["uploaded"] for file in row.files.values())]
    names.sort(key=len, reverse=True)
    warnings = []
    for warning in report.case.warnings:
        text = warning.text
        for name in names:
            if text.startswith(name) or len(name) >= _SHORTEST_HIDDEN_NAME:
                text = text.replace(name, "a file")
        warnings.append(replace(warning, text=text))
    details = replace(report.case.details, patient=alias)
    return replace(report, case=replace(report.case, name=alias, warnings=tuple(warnings), details=details))


def _cohort_record(model: Model, cohort: str) -> TrackRecord | None:
    """How a user's own model did on the patients of this cohort that it has not seen."""
    if cohort not in benchmark_cohorts():
        return None
    benchmark = benchmark_of(Selection(cohort, [model.name]))
    if not benchmark.cases or any(case.synthetic for case in benchmark.cases):
        return None
    dice = {}
    patients = 0
    for region in REGIONS:
        measured = benchmark.measured("dice", region)
        if measured.cases:
            low, high = measured.intervals[0].tolist()
            dice[region] = (float(measured.means[0]), low, high)
            patients = max(patients, len(measured.per_patient))
    return TrackRecord(patients, "patients of this cohort", dice)
