"""A benchmark as rows and words, to take away."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from db import benchmarks
from engine.imaging.tumour_types import tumour_type_of
from engine.imaging.volume import REGION_TITLES, REGIONS, STRUCTURES
from engine.reporting.benchmark.leaderboard import leaderboard
from engine.reporting.benchmark.methods_text import RunRecord
from engine.reporting.benchmark.standings import Measured
from engine.reporting.case.comparison import NOT_ASSESSABLE
from engine.workflows.benchmark.store import SCORE_COLUMNS, Benchmark

_LESION_EDGES_ML = (0.1, 1, 10)
_LESION_SIZES = ("under 0.1 ml", "0.1 to 1 ml", "1 to 10 ml", "over 10 ml")


def leaderboard_rows(benchmark: Benchmark, measured: Measured) -> list[dict[str, Any]]:
    regions = [measured.region] if measured.region in STRUCTURES else REGIONS
    volumes = [
        table
        for name in regions
        for table in benchmark.scores(name, ["reference_ml", "predicted_ml"]).values()
    ]
    empty = (np.array(volumes) == 0).any(axis=0)
    return leaderboard(
        measured,
        *map(measured.alike, (empty, benchmark.values("seconds", ""), benchmark.values("memory_gb", ""))),
    )


def dice_by_region(benchmark: Benchmark) -> list[dict[str, str]]:
    """As text, best in whole tumour first."""
    dice = {title: benchmark.measured("dice", region) for region, title in REGION_TITLES.items()}
    texts = {
        title: {
            name: one.with_interval(mean, *interval)
            for name, mean, interval in zip(one.names, one.means, one.intervals, strict=True)
        }
        for title, one in dice.items()
    }
    return [
        {"Model": name} | {title: by_model.get(name, NOT_ASSESSABLE) for title, by_model in texts.items()}
        for name in texts[REGION_TITLES["WT"]]
    ]


def score_rows(benchmark: Benchmark) -> list[dict[str, Any]]:
    """One for each case, model and region. What could not be assessed is left empty."""
    scores = {region: benchmark.scores(region, SCORE_COLUMNS) for region in STRUCTURES}
    of_run = {name: benchmark.values(name, "") for name in ("seconds", "memory_gb")}
    columns = [*SCORE_COLUMNS, *of_run]
    tables = {
        region: np.stack([*values.values(), *of_run.values()], axis=2) for region, values in scores.items()
    }
    rows = []
    for at, (case, patient) in enumerate(zip(benchmark.cases, benchmark.patients, strict=True)):
        about = {"patient": patient, "split": case.split, "tumour_type": tumour_type_of(case.tumour_type)}
        about |= {"rules": tumour_type_of(case.tumour_type).rules.name, "synthetic": case.synthetic}
        for index, model in enumerate(benchmark.contestants):
            failure = benchmark.failure(case, model.name)
            for region, table in tables.items():
                cells = table[at, index].tolist()
                values = {name: cell for name, cell in zip(columns, cells, strict=True) if cell == cell}
                status = "failed" if failure else "scored" if "dice" in values else NOT_ASSESSABLE
                rows.append(
                    {"case": case.name, "model": model.name, "region": region, "status": status}
                    | dict.fromkeys(columns)
                    | values
                    | {
                        "failure": failure,
                        "model_version": model.version,
                        "notes": "; ".join(model.notes),
                        **about,
                    }
                )
    return rows


def lesion_rows(benchmark: Benchmark, region: str) -> list[dict[str, Any]]:
    """One for each lesion of the reference and each false one, for each model that did not fail."""
    owners = {
        prediction: (case, model.name)
        for case, ids in zip(benchmark.cases, benchmark.prediction_ids.tolist(), strict=True)
        for model, prediction in zip(benchmark.models, ids, strict=True)
    }
    return [
        {
            "case": owner[0].name,
            "model": owner[1],
            "region": name,
            "outcome": outcome,
            "volume_ml": ml,
            "dice": dice,
            "hd95_mm": hd95,
        }
        for name in ([region] if region in STRUCTURES else REGIONS)
        for prediction, outcome, ml, dice, hd95 in benchmarks.lesions_of(benchmark.cohort.name, name)
        if (owner := owners.get(prediction))
    ]


def detection_rows(lesions: Sequence[Mapping[str, Any]], models: Sequence[str]) -> list[dict[str, str]]:
    """From `lesion_rows`: how many of each size each model found."""
    counts = Counter(
        (row["model"], row["outcome"], bisect(_LESION_EDGES_ML, row["volume_ml"])) for row in lesions
    )
    rows = []
    for model in models:
        row = {"Model": model}
        for size, title in enumerate(_LESION_SIZES):
            found, missed = counts[model, "found", size], counts[model, "missed", size]
            row[f"Found, {title}"] = f"{found:,} of {found + missed:,}"
        rows.append(
            row | {"False": f"{sum(counts[model, 'false', size] for size in range(len(_LESION_SIZES))):,}"}
        )
    return rows


def record_of(benchmark: Benchmark) -> RunRecord:
    return RunRecord(
        software=version("tumorboard"),
        cohort=benchmark.cohort.name,
        split=benchmark.selection.split,
        tumour_types=sorted({tumour_type_of(case.tumour_type) for case in benchmark.cases}),
        left_out=benchmark.left_out
        | (
            {"not yet run by every model": len(benchmark.pending)}
            if benchmark.pending and benchmark.cases
            else {}
        ),
        seen_included=benchmark.seen_included,
        synthetic=any(case.synthetic for case in benchmark.cases),
        devices=benchmark.devices,
    )


def as_pdf(benchmark: Benchmark, measured: Measured) -> bytes:
    from engine.reporting.benchmark.pdf import benchmark_pdf

    rows = leaderboard_rows(benchmark, measured) if measured.cases else []
    return benchmark_pdf(record_of(benchmark), measured, rows, dice_by_region(benchmark) if rows else [])
