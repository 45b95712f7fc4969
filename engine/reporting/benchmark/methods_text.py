"""A benchmark's methods, as a paragraph for a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.evaluation.metrics import MISS_MM, SURFACE_TOLERANCE_MM
from engine.evaluation.statistics import MOST_FOR_EXACT_TEST, RESAMPLES, SEED
from engine.imaging.tumour_types import tumour_type_of
from engine.reporting.benchmark.standings import Measured, caveats
from engine.wording import counted


@dataclass(frozen=True)
class RunRecord:
    software: str
    cohort: str
    split: str | None
    tumour_types: Sequence[str]
    left_out: Mapping[str, int]
    seen_included: int
    synthetic: bool
    devices: Sequence[str]


def exclusions(record: RunRecord) -> list[str]:
    notes = [f"Left out: {counted(count, 'case')} {reason}." for reason, count in record.left_out.items()]
    if record.seen_included:
        notes.append(
            f"Included: {counted(record.seen_included, 'case')} that a compared "
            f"model has seen, which flatters it."
        )
    if len(record.tumour_types) > 1:
        notes.append(f"Tumour types are pooled: {', '.join(record.tumour_types)}.")
    if record.synthetic:
        notes.append("The cases are synthetic, and say nothing about accuracy on patients.")
    return notes


def methods_paragraph(record: RunRecord, measured: Measured) -> str:
    models = ", ".join(
        f"{one.name} ({'; '.join([f'version {one.version}', *one.notes])})" for one in measured.models
    )
    part = f"the {record.split} split of " if record.split else ""
    rules = " and ".join(sorted({tumour_type_of(name).rules.name for name in record.tumour_types}))
    pairs = len(measured.models) * (len(measured.models) - 1) // 2
    sentences = [
        f"With Tumorboard {record.software}, we scored {models} on the same "
        f"{counted(len(measured.cases), 'case')} "
        f"of {counted(len(measured.per_patient), 'patient')} from {part}the cohort '{record.cohort}' "
        f"(tumour type: {', '.join(record.tumour_types)}).",
        *exclusions(record),
        "Patients that a model had been trained or validated on were recognised by "
        "fingerprints of their scans; "
        "for imported masks, overlap is as the user declared it.",
        f"The measure was {measured.title}.",
        *caveats(measured),
        "Definitions follow the BraTS 2023 evaluator: distances are between area-weighted surface elements, "
        f"HD95 is the larger of the two directions' 95th percentiles, and lesions follow its {rules} rules. "
        f"Surface Dice has a tolerance of {SURFACE_TOLERANCE_MM:g} mm.",
        f"Two empty masks score Dice 1 and 0 mm; one empty mask, or a failed run, "
        f"scores Dice 0 and {MISS_MM:g} mm.",
        f"Intervals are 95% bias-corrected and accelerated bootstrap intervals over patients ({RESAMPLES:,} "
        f"resamples, seed {SEED}), widened for small samples by Student's t.",
        f"Models were compared by two-sided Wilcoxon signed-rank tests (exact up to "
        f"{MOST_FOR_EXACT_TEST} non-zero "
        f"differences), with Holm's correction over {counted(pairs, 'pair')}."
        if pairs
        else "",
        f"Times run from loaded scans to the mask, on {'; '.join(record.devices)}." if record.devices else "",
    ]
    return " ".join(filter(None, sentences))
