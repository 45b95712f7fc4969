"""Derives the network features' default thresholds: python -m benchmarks.network_thresholds COHORT

Each is the upper quartile of the differences between neighbouring windows, as a median over the train
split's patients and both sequences. No diagnosis is looked at.
"""

import numpy as np
import typer

from engine.features.network import windows_of
from engine.features.settings import NetworkSettings
from engine.features.tumour import tumour_of
from engine.workflows.cases.store import cohort_cases, load_case


def main(cohort: str) -> None:
    settings = NetworkSettings.model_validate({})
    quartiles = []
    for case in (load_case(row) for row in cohort_cases(cohort) if row.split == "train"):
        for sequence in settings.usual_sequences if case.reference else ():
            tumour = tumour_of(case.sequences, case.reference, "WT", settings.voxel_mm)  # type: ignore[arg-type]
            windows = windows_of(tumour, sequence, settings.window)
            exists = windows.neighbours != np.arange(len(windows.neighbours))[:, None]
            quartiles.append(
                [
                    np.quantile(windows.differences(one)[exists], 0.75)
                    for one in (windows.intensity, windows.entropy)
                ]
            )
    intensity, entropy = np.median(quartiles, axis=0)
    print(f"Over {len(quartiles)} scans: intensity {intensity:.1f}, entropy {entropy:.2f} bits")


if __name__ == "__main__":
    typer.run(main)
