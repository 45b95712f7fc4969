"""Scores the default model on fewer sequences: python -m benchmarks.sequences COHORT SPLIT t1ce+flair..."""

from dataclasses import replace

import numpy as np
import typer

from engine.evaluation.overlap import Overlap
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.cases.store import cohort_cases, load_case
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation.compute import segment


def main(cohort: str, split: str, subsets: list[str]) -> None:
    dice: dict[str, list[list[float]]] = {subset: [] for subset in subsets}
    for case in (load_case(row) for row in cohort_cases(cohort) if row.split == split):
        assert case.reference is not None
        for subset, rows in dice.items():
            fewer = replace(case, sequences={name: case.sequences[name] for name in subset.split("+")})
            [found] = segment(fewer, [find_model(DEFAULT_MODEL)])
            rows.append(
                [
                    Overlap.of(case.reference.region(one), found.mask.region(one)).dice
                    for one in found.mask.regions
                ]
            )
    for subset, rows in dice.items():
        print(f"{subset}, n = {len(rows)}:", " / ".join(f"{mean:.3f}" for mean in np.mean(rows, axis=0)))


if __name__ == "__main__":
    typer.run(main)
