"""Scores the shipped models on a split of a cohort: python -m benchmarks.accuracy COHORT_FOLDER SPLIT"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from scipy.stats import bootstrap

from engine.evaluation.scores import score_mask
from engine.evaluation.surface import MISS_MM
from engine.imaging.reading import read_case
from engine.workflows.importing import plan_import
from engine.workflows.models import is_shipped, runnable_models
from engine.workflows.segmenting import segment


def main(cohort: Path, split: str) -> None:
    plan, models = (
        plan_import(cohort, cohort.name),
        [one for one in runnable_models().values() if is_shipped(one.name)],
    )
    scores = defaultdict(list)
    for found in (case for case in plan.cases if plan.details[case.name]["split"] == split):
        with tempfile.TemporaryDirectory() as scratch:
            case = read_case(found.name, found.on_disk(Path(scratch)))
        if case.reference is None:
            raise ValueError(f"{case.name} has no reference mask.")
        for model, result in zip(models, segment(case, models), strict=True):
            for region, values in score_mask(case.reference, result.mask).items():
                scores[model.name, region].append((values["dice"], values["hd95_mm"]))

    print("model | region | n | mean Dice (95% interval) | median HD95 (mm) | one mask empty")
    for (name, region), pairs in scores.items():
        dice, hd95 = np.transpose(pairs)
        low, high = bootstrap([dice], np.mean, method="percentile", rng=0).confidence_interval
        cells = (len(dice), f"{dice.mean():.3f} ({low:.3f} to {high:.3f})", f"{np.median(hd95):.1f}")
        print(name, region, *cells, np.count_nonzero(hd95 == MISS_MM), sep=" | ")


if __name__ == "__main__":
    typer.run(main)
