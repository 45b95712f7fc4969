"""Scores the shipped models on a split of a stored cohort: python -m benchmarks.accuracy COHORT SPLIT

With --ship it writes the per-case results that come with Tumorboard.
"""

import numpy as np
import typer

from engine.imaging.tumour_types import TumourType
from engine.imaging.volume import REGIONS
from engine.workflows.benchmark.run import run_benchmark
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.shipped_results import encode_results
from engine.workflows.benchmark.tables import dice_by_region
from engine.workflows.models.runnable import RESULTS_FILE, is_shipped, runnable_models


def main(cohort: str, split: str, ship: bool = False) -> None:
    benchmark = run_benchmark(Selection(cohort, list(filter(is_shipped, runnable_models())), split))
    if benchmark.left_out or (benchmark.prediction_ids < 0).any():
        raise RuntimeError("Some cases were left out, or failed.")
    if ship:
        RESULTS_FILE.write_bytes(
            encode_results(benchmark.cases, benchmark.prediction_ids.tolist(), TumourType.GLIOMA)
        )
    names = [model.name for model in benchmark.models]
    medians = np.array([np.median(benchmark.values("hd95_mm", region), axis=0) for region in REGIONS])
    print(f"n = {len(benchmark.cases)}. Model | mean Dice (95% interval) | median HD95 (mm)")
    for name, *dice in (row.values() for row in dice_by_region(benchmark)):
        distances = " / ".join(f"{mm:.1f}" for mm in medians[:, names.index(name)] if mm == mm)
        print(f"| `{name}`", *dice, f"{distances} |", sep=" | ")


if __name__ == "__main__":
    typer.run(main)
