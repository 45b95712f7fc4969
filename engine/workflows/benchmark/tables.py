"""A benchmark as rows and words, to take away."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from db import benchmarks
from engine.imaging.volume import REGION_TITLES, REGIONS, STRUCTURES
from engine.reporting.benchmark.leaderboard import leaderboard
from engine.reporting.benchmark.methods_text import LeftOut, RunRecord
from engine.reporting.benchmark.standings import Measured
from engine.reporting.case.comparison import NOT_ASSESSABLE
from engine.workflows.benchmark.cohort import type_of
from engine.workflows.benchmark.store import SCORE_COLUMNS, Benchmark

_LESION_EDGES_ML = (0.1, 1, 10)
_LESION_SIZES = ("under 0.1 ml", "0.1 to 1 ml", "1 to 10 ml", "over 10 ml")


def leaderboard_rows(benchmark: Benchmark, measured: Measured) -> list[dict[str, Any]]:
    is_empty = np.zeros(benchmark.prediction_ids.shape, bool)
    for region in _regions_of(measured.region):
        for volumes_ml in benchmark.scores(region, ["reference_ml", "predicted_ml"]).values():
            is_empty |= volumes_ml == 0
    return leaderboard(
        measured,
        empty=measured.alike(is_empty),
        seconds=measured.alike(benchmark.run_values["seconds"]),
        memory_gb=measured.alike(benchmark.run_values["memory_gb"]),
    )


def _regions_of(choice: str) -> list[str]:
    return [choice] if choice in STRUCTURES else list(REGIONS)


def dice_by_region(benchmark: Benchmark) -> list[dict[str, str]]:
    """Means with their intervals, as text. The best in whole tumour comes first."""
    texts = {}
    for region, title in REGION_TITLES.items():
        dice = benchmark.measured("dice", region)
        texts[title] = {name: dice.mean_text(index) for index, name in enumerate(dice.names) if dice.cases}
    models = dict.fromkeys(name for by_model in texts.values() for name in by_model)
    return [
        {"Model": name} | {title: by_model.get(name, NOT_ASSESSABLE) for title, by_model in texts.items()}
        for name in models
    ]


def score_rows(benchmark: Benchmark) -> list[dict[str, Any]]:
    """One for each case, model and region. What could not be assessed is left empty."""
    columns = [*SCORE_COLUMNS, *benchmark.run_values]
    tables = {}
    for region in STRUCTURES:
        values = benchmark.scores(region, SCORE_COLUMNS) | benchmark.run_values
        tables[region] = np.stack(list(values.values()), axis=2)
    rows = []
    for position, (case, patient) in enumerate(zip(benchmark.cases, benchmark.patients, strict=True)):
        about_case = {
            "patient": patient,
            "split": case.split,
            "tumour_type": type_of(case).value,
            "rules": type_of(case).rules.name,
            "synthetic": case.synthetic,
        }
        for index, model in enumerate(benchmark.contestants):
            failure = benchmark.failure(case, model.name)
            about_run = {"failure": failure, "model_version": model.version, "notes": "; ".join(model.notes)}
            for region, table in tables.items():
                cells = [None if math.isnan(cell) else cell for cell in table[position, index].tolist()]
                scores = dict(zip(columns, cells, strict=True))
                key = {"case": case.name, "model": model.name, "region": region}
                rows.append(key | {"status": _status(scores, failure)} | scores | about_run | about_case)
    return rows


def _status(scores: Mapping[str, float | None], failure: str | None) -> str:
    if failure:
        return "failed"
    return NOT_ASSESSABLE if scores["dice"] is None else "scored"


def lesion_rows(benchmark: Benchmark, region: str) -> list[dict[str, Any]]:
    """One for each lesion of the reference and each false one, for each model that did not fail."""
    owners = {
        prediction_id: {"case": case.name, "model": model.name}
        for case, ids in zip(benchmark.cases, benchmark.prediction_ids.tolist(), strict=True)
        for model, prediction_id in zip(benchmark.models, ids, strict=True)
    }
    return [
        {
            **owners[lesion.prediction_id],
            "region": name,
            "outcome": lesion.outcome,
            "volume_ml": lesion.volume_ml,
            "dice": lesion.dice,
            "hd95_mm": lesion.hd95_mm,
        }
        for name in _regions_of(region)
        for lesion in benchmarks.lesions_of(benchmark.cohort.name, name)
        if lesion.prediction_id in owners
    ]


def detection_rows(lesions: Sequence[Mapping[str, Any]], models: Sequence[str]) -> list[dict[str, str]]:
    """Counts how many lesions of each size each model found. `lesions` are from `lesion_rows`."""
    by_size = Counter(
        (row["model"], row["outcome"], bisect(_LESION_EDGES_ML, row["volume_ml"])) for row in lesions
    )
    false_counts = Counter(row["model"] for row in lesions if row["outcome"] == "false")
    rows = []
    for model in models:
        row = {"Model": model}
        for size, title in enumerate(_LESION_SIZES):
            found = by_size[model, "found", size]
            missed = by_size[model, "missed", size]
            row[f"Found, {title}"] = f"{found:,} of {found + missed:,}"
        row["False"] = f"{false_counts[model]:,}"
        rows.append(row)
    return rows


def record_of(benchmark: Benchmark) -> RunRecord:
    left_out = dict(benchmark.left_out)
    if benchmark.pending and benchmark.cases:
        left_out[LeftOut.NOT_RUN] = len(benchmark.pending)
    return RunRecord(
        software=version("tumorboard"),
        cohort=benchmark.cohort.name,
        split=benchmark.selection.split,
        tumour_types=sorted(set(map(type_of, benchmark.cases))),
        left_out=left_out,
        seen_included=benchmark.seen_included,
        synthetic=any(case.synthetic for case in benchmark.cases),
        devices=benchmark.devices,
    )


def damage_notes(benchmark: Benchmark) -> list[str]:
    """They name cases, so they are kept out of the methods paragraph and the PDF."""
    return [case.damage for case in benchmark.damaged]


def as_pdf(benchmark: Benchmark, measured: Measured) -> bytes:
    from engine.reporting.benchmark.pdf import benchmark_pdf

    if not measured.cases:
        return benchmark_pdf(record_of(benchmark), measured, [], [])
    rows = leaderboard_rows(benchmark, measured)
    return benchmark_pdf(record_of(benchmark), measured, rows, dice_by_region(benchmark))
