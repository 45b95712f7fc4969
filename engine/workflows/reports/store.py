"""The report of a stored case, from the masks and estimates that are kept. The web process reads this."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from db import cases
from engine.clinical.change import Change
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.same_patient import check_same_patient
from engine.imaging.naming import REFERENCE
from engine.imaging.tumour_types import plain_words
from engine.imaging.volume import REGIONS, LabelMap
from engine.reporting.case.comparison import ModelResult
from engine.reporting.case.report import CaseReport, TrackRecord
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.benchmark.cohort import benchmark_cohorts
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import benchmark_of
from engine.workflows.cases.store import StoredCase, details_of, load_case, load_mask, warnings_of
from engine.workflows.diagnosis.store import DiagnosisStore
from engine.workflows.models.catalogue import all_models
from engine.workflows.models.runnable import Model
from engine.workflows.reports.accuracy import has_all_sequences
from engine.workflows.reports.build import (
    ReportedMask,
    build_report,
    change_since,
    most_trusted,
    range_models,
    with_estimate,
)
from engine.workflows.segmentation.store import stored_results

REFERENCE_TITLE = "the reference"
_BACKGROUND_COLUMNS = {
    "Age": ("age", "age years"),
    "Sex": ("sex", "gender"),
    "Pathology": ("pathology", "histology"),
    "Question": ("question", "clinical question"),
}
_SHORTEST_HIDDEN_NAME = 4  # shorter ones are found inside other words


@dataclass(frozen=True)
class Outline:
    """A stored case, and which of its masks is meant."""

    row: StoredCase
    source: str
    results: dict[str, ModelResult]
    baseline: int | None = None
    """The id of the earlier case that change is counted from. By default, the patient's first."""

    @classmethod
    def of(cls, row: StoredCase, wanted: str | None = None, baseline: int | None = None) -> "Outline":
        """The wanted mask if the case has it; else the confirmed one; else the default model's."""
        default = cls(row, DEFAULT_MODEL, stored_results(row), baseline)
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

    @property
    def can_segment(self) -> bool:
        return self.model is not None and not self.model.obstacle(self.row.name, self.row.files)

    def missing_models(self) -> list[str]:
        models = all_models()
        return [
            name
            for name in range_models(self.model)
            if name not in self.results and not models[name].obstacle(self.row.name, self.row.files)
        ]

    def earlier_rows(self) -> list[StoredCase]:
        """The patient's scans before this one, oldest first."""
        rows = []
        row = cases.earlier_scan(self.row)
        while row is not None:
            rows.append(row)
            row = cases.earlier_scan(row)
        return rows[::-1]

    def visits(self) -> list["Outline"]:
        """From the baseline to this scan, in outlines of one kind; none if there is no earlier scan.

        A person and a model draw differently, which is no change in the tumour. So confirmed outlines
        count only if every visit has one. Else it is this source's at every visit, or the default model's.
        """
        rows = self.earlier_rows()
        first = next((index for index, row in enumerate(rows) if row.id == self.baseline), 0)
        if not rows:
            return []
        visits = [*(Outline.of(row) for row in rows[first:]), self]
        if all(visit.confirmed for visit in visits):
            return visits
        alike = [replace(visit, source=self.source) for visit in visits]
        if all(visit.file or visit.can_segment for visit in alike):
            return alike
        return [replace(visit, source=DEFAULT_MODEL) for visit in visits]

    def is_complete(self) -> bool:
        if self.missing_models() or any(not visit.file for visit in self.visits()):
            return False
        return most_trusted(self.diagnosis_store.outcome) is not None

    def key(self) -> tuple[Any, ...]:
        """All that the report's pictures and numbers depend on."""
        row = self.row
        about_case = (row.name, row.scan_digest, details_of(row), warnings_of(row), row.confirmed_mask)
        return (row.folder, self.source, *self.files.items(), *about_case)


def stored_report(outline: Outline, alias: str | None = None) -> CaseReport:
    """With an `alias`, neither the case's name nor those of its files are in it."""
    keyed = _Keyed(outline.key(), outline)
    report = replace(_measured(keyed), background=_background(outline.row))
    visits = outline.visits()
    if visits and all(visit.file for visit in visits):
        change = _change(keyed, tuple(_Keyed(visit.key(), visit) for visit in visits))
        if isinstance(change, Change):
            report = replace(report, change=change)
        else:
            report = replace(report, notes=(*report.notes, change))
    report = with_estimate(report, outline.diagnosis_store.outcome)
    model = outline.model
    if model and report.track_record is None and has_all_sequences(model, report.case.sequences):
        report = replace(report, track_record=_cohort_record(model, outline.row.cohort))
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
    reported = _reported(outline, case)
    masks = {
        name: reported.mask if name == outline.source else _read(outline, name, case)
        for name in range_models(outline.model)
        if name in outline.files
    }
    return build_report(case, reported, masks)


@lru_cache(maxsize=2)
def _change(reported: _Keyed, visits: tuple[_Keyed, ...]) -> Change | Caution:
    """The change, or else why there is none."""
    report = _measured(reported)
    *earlier, latest = (visit.outline for visit in visits)
    doubtful = []

    def loaded() -> Iterator[tuple[Case, ReportedMask]]:
        for outline in earlier:
            case = load_case(outline.row)
            try:
                check_same_patient(report.case, case)
            except InputError:  # its message names both cases, and names may be hidden
                doubtful.append(str(outline.row.scan_date))
            yield case, _reported(outline, case)

    change = change_since(loaded(), report, _reported(latest, report.case))
    if not doubtful:
        return change
    return Caution(
        Concern.OTHER,
        f"No change in size is given: the scan of {' and of '.join(doubtful)} seems to be mirrored, or "
        "another patient's. Check its files, and its patient under Edit details.",
    )


def _reported(outline: Outline, case: Case) -> ReportedMask:
    return ReportedMask(
        mask=_read(outline, outline.source, case),
        name=outline.source,
        model=outline.model,
        confirmed=outline.confirmed,
        is_imported=outline.model is None and outline.source in all_models(),
    )


def _read(outline: Outline, name: str, case: Case) -> LabelMap:
    if name == REFERENCE_TITLE and case.reference:
        return case.reference
    return load_mask(outline.row, outline.files[name]).on(case.grid)


def _background(row: StoredCase) -> dict[str, str]:
    columns = {plain_words(name): value for name, value in row.attributes.items()}
    background = {}
    for title, names in _BACKGROUND_COLUMNS.items():
        values = [columns[name] for name in names if columns.get(name) not in (None, "")]
        if values:
            background[title] = f"{values[0]:g}" if isinstance(values[0], float) else str(values[0])
    return background


def _renamed(report: CaseReport, row: StoredCase, alias: str) -> CaseReport:
    names = [row.name, row.patient, *(file["uploaded"] for file in row.files.values())]
    names.sort(key=len, reverse=True)

    def hidden(text: str) -> str:
        for name in names:
            if text.startswith((f"{name} ", f"{name}:")) or len(name) >= _SHORTEST_HIDDEN_NAME:
                text = text.replace(name, alias if name in (row.name, row.patient) else "a file")
        return text

    def hidden_in(cautions: tuple[Caution, ...]) -> tuple[Caution, ...]:
        return tuple(replace(caution, text=hidden(caution.text)) for caution in cautions)

    details = replace(report.case.details, patient=alias)
    return replace(
        report,
        case=replace(report.case, name=alias, warnings=hidden_in(report.case.warnings), details=details),
        notes=hidden_in(report.notes),
        background={title: hidden(value) for title, value in report.background.items()},
    )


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
    return TrackRecord(patients, "patients of this cohort that it was not trained on", dice)
