"""A benchmark's methods, as a paragraph for a paper."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from engine.evaluation.metrics import MISS_MM, SURFACE_TOLERANCE_MM
from engine.evaluation.statistics import MOST_FOR_EXACT_TEST, RESAMPLES, SEED
from engine.imaging.tumour_types import TumourType
from engine.reporting.benchmark.standings import Contestant, Measured, caveats
from engine.wording import counted


class LeftOut(StrEnum):
    """Why cases are not compared on. Each value goes on from '3 cases'."""

    NO_REFERENCE = "with no reference mask"
    SYNTHETIC = "of synthetic data"
    SEEN = "whose patient a compared model has seen"
    DAMAGED = "with a damaged stored file"
    NO_IMPORTED_MASK = "for which an imported model has no mask"
    NOT_RUN = "not yet run by every model"


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    software: str
    cohort: str
    split: str | None
    tumour_types: Sequence[TumourType]
    left_out: Mapping[LeftOut, int]
    seen_included: int
    synthetic: bool
    devices: Sequence[str]


def exclusions(record: RunRecord) -> list[str]:
    notes = [f"Left out: {counted(count, 'case')} {reason}." for reason, count in record.left_out.items()]
    if record.seen_included:
        cases = counted(record.seen_included, "case")
        notes.append(f"Included: {cases} that a compared model has seen, which flatters it.")
    if len(record.tumour_types) > 1:
        notes.append(f"Tumour types are pooled: {', '.join(record.tumour_types)}.")
    if record.synthetic:
        notes.append("The cases are synthetic, and say nothing about accuracy on patients.")
    return notes


def methods_paragraph(record: RunRecord, measured: Measured) -> str:
    models = ", ".join(map(_described, measured.models))
    cases = f"{counted(len(measured.cases), 'case')} of {counted(len(measured.per_patient), 'patient')}"
    split = f"the {record.split} split of " if record.split else ""
    rules = " and ".join(sorted({tumour_type.rules.name for tumour_type in record.tumour_types}))
    sentences = [
        f"With Tumorboard {record.software}, we scored {models} on the same {cases} from {split}the cohort "
        f"'{record.cohort}' (tumour type: {', '.join(record.tumour_types)}).",
        *exclusions(record),
        "Patients that a model had been trained or validated on were recognised by fingerprints of their "
        "scans; for imported masks, overlap is as the user declared it.",
        f"The measure was {measured.title}.",
        *caveats(measured),
        "Definitions follow the BraTS 2023 evaluator: distances are between area-weighted surface elements, "
        f"HD95 is the larger of the two directions' 95th percentiles, and lesions follow its {rules} rules.",
        f"Surface Dice has a tolerance of {SURFACE_TOLERANCE_MM:g} mm.",
        "Two empty masks score Dice 1 and 0 mm; one empty mask, or a failed run, scores Dice 0 and "
        f"{MISS_MM:g} mm.",
        f"Intervals are 95% bias-corrected and accelerated bootstrap intervals over patients ({RESAMPLES:,} "
        f"resamples, seed {SEED}), widened for small samples by Student's t.",
    ]
    pairs = math.comb(len(measured.models), 2)
    if pairs:
        sentences.append(
            "Models were compared by two-sided Wilcoxon signed-rank tests (exact up to "
            f"{MOST_FOR_EXACT_TEST} non-zero differences), with Holm's correction over "
            f"{counted(pairs, 'pair')}."
        )
    if record.devices:
        sentences.append(f"Times run from loaded scans to the mask, on {'; '.join(record.devices)}.")
    return " ".join(sentences)


def _described(model: Contestant) -> str:
    details = "; ".join([f"version {model.version}", *model.notes])
    return f"{model.name} ({details})"
