"""The report of a stored case, from the masks and the diagnosis that are kept. The web process reads this."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from db import cases
from engine.errors import InputError
from engine.imaging.formats.masks import read_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.tumour_types import tumour_type_of
from engine.imaging.volume import REGIONS
from engine.reporting.case.comparison import ModelResult
from engine.reporting.case.report import CaseReport, TrackRecord, is_post_operative
from engine.segmenters.registry import DEFAULT_COMPARISON, DEFAULT_MODEL
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import benchmark_of
from engine.workflows.benchmark.track_record import shipped_record
from engine.workflows.cases.store import StoredCase, load_case, warnings_of
from engine.workflows.diagnosis.store import stored_diagnosis
from engine.workflows.models.catalogue import all_models
from engine.workflows.models.runnable import Model
from engine.workflows.reports.parts import model_notes, with_change, with_estimate
from engine.workflows.segmentation.store import stored_results

REFERENCE_TITLE = "the reference"


@dataclass(frozen=True)
class Outline:
    """A stored case, and which of its masks is meant."""

    row: StoredCase
    source: str
    results: dict[str, ModelResult]

    @classmethod
    def of(cls, row: StoredCase, wanted: str | None = None) -> "Outline":
        """The wanted mask if the case has it; else the confirmed one; else the default model's."""
        results = stored_results(row)
        files = cls(row, "", results).files
        confirmed = (name for name, file in files.items() if file == row.confirmed_mask)
        choices = [wanted, *confirmed]
        return cls(row, next((name for name in choices if name in files), DEFAULT_MODEL), results)

    @property
    def files(self) -> dict[str, str]:
        own = {REFERENCE_TITLE: self.row.files[REFERENCE]["stored"]} if REFERENCE in self.row.files else {}
        return {name: result.mask_file for name, result in self.results.items()} | own

    @property
    def file(self) -> str | None:
        return self.files.get(self.source)

    @property
    def confirmed(self) -> bool:
        return self.file is not None and self.file == self.row.confirmed_mask

    @property
    def held_back(self) -> bool:
        return is_post_operative(self.row.treatment_status) and not self.confirmed

    @property
    def segmenter(self) -> str | None:
        return None if self.source == REFERENCE_TITLE else self.source

    def missing_models(self) -> list[str]:
        models = all_models()
        return [
            name
            for name in DEFAULT_COMPARISON
            if name not in self.results and not models[name].obstacle(self.row.name, self.row.files)
        ]

    def diagnosis(self) -> dict[str, Any] | None:
        return None if self.held_back else stored_diagnosis(self.row, self.segmenter)

    def earlier(self) -> "Outline | None":
        """The patient's last scan before this one, in its confirmed mask or else the same model's."""
        if (row := cases.earlier_scan(self.row)) is None:
            return None
        own = Outline.of(row)
        return own if own.confirmed else Outline.of(row, self.source)

    def is_complete(self) -> bool:
        earlier = self.earlier()
        lacks_diagnosis = not self.held_back and self.diagnosis() is None
        return not (self.missing_models() or lacks_diagnosis or (earlier and not earlier.file))

    def key(self) -> tuple[Any, ...]:
        """All that the report's pictures and numbers depend on."""
        row = self.row
        facts = (
            row.tumour_type,
            row.treatment_status,
            row.scan_date,
            row.patient,
            row.confirmed_mask,
            *warnings_of(row),
        )
        return (row.folder, self.source, *self.files.items(), *facts)


def stored_report(outline: Outline, alias: str | None = None) -> CaseReport:
    """With an `alias`, neither the case's name nor those of its files are in it."""
    report = _measured(_Keyed(outline.key(), outline))
    if (earlier := outline.earlier()) and earlier.file:
        report = with_change(report, _measured(_Keyed(earlier.key(), earlier)))
    if diagnosis := outline.diagnosis():
        report = with_estimate(report, diagnosis)
    model = all_models().get(outline.source)
    report = replace(report, track_record=_track_record(model, outline.row.cohort) if model else None)
    if alias:
        warnings = report.case.warnings
        for name in sorted(
            [*(file["uploaded"] for file in outline.row.files.values()), outline.row.name], key=len
        )[::-1]:
            warnings = tuple(
                replace(one, text=one.text.replace(name, "a file"))
                if one.text.startswith(name) or len(name) > 3
                else one
                for one in warnings
            )
        report = replace(report, case=replace(report.case, name=alias, warnings=warnings), patient=alias)
    return report


@dataclass(frozen=True)
class _Keyed:
    key: tuple[Any, ...]
    outline: Outline = field(compare=False)


@lru_cache(maxsize=4)
def _measured(keyed: _Keyed) -> CaseReport:
    outline, models = keyed.outline, all_models()
    row, model = outline.row, models.get(outline.source)
    if outline.file is None:
        raise InputError("This case has no outline yet. Segment it on the Compare page.")
    case = load_case(row)
    drawn = [name for name in outline.results if models[name].trained]
    masks = {
        name: read_mask(cases.folder_of(row) / outline.files[name])[0].on(case.grid)
        for name in {*drawn, outline.source}
    }
    seen = outline.source in drawn and outline.results[outline.source].saw_case
    return CaseReport(
        case,
        masks[outline.source],
        outline.source,
        model.version if model and not model.is_imported else None,
        {name: masks[name] for name in drawn},
        tumour_type_of(row.tumour_type).rules.name,
        row.scan_date,
        row.synthetic,
        is_post_operative(row.treatment_status),
        outline.confirmed,
        (
            *model_notes(model, row.tumour_type),
            *["The model learnt from this patient: expect a flattering outline."] * bool(seen),
        ),
        patient=row.patient,
    )


def _track_record(model: Model, cohort: str) -> TrackRecord | None:
    if record := shipped_record(*model.key):
        return record
    if model.is_imported:  # whether it has seen the patients is only somebody's word
        return None
    benchmark, dice, patients = benchmark_of(Selection(cohort, [model.name])), {}, 0
    for region in REGIONS if benchmark.cases and not any(case.synthetic for case in benchmark.cases) else ():
        if (measured := benchmark.measured("dice", region)).cases:
            dice[region] = (
                float(measured.means[0]),
                float(measured.intervals[0, 0]),
                float(measured.intervals[0, 1]),
            )
            patients = patients or len(measured.per_patient)
    return TrackRecord(patients, "patients of this cohort", dice)
