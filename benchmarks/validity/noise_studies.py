"""Studies synthetic tables of pure noise.

    python -m benchmarks.validity.noise_studies [--tables N] [--kind KIND]

Each has 32 patients with four like rows, under an identifier with a random name. An honest study's AUC is
0.5 on average, and its interval covers 0.5.
"""

import string
import tempfile
from pathlib import Path

import numpy as np
import typer

from engine.evaluation.classification import WithInterval
from engine.workflows.studies.compute import compute_study
from engine.workflows.studies.request import StudyRequest

_PATIENTS = 32
_ROWS_A_PATIENT = 4
_FEATURES = 20


def noise_auc(folder: Path, seed: int, kind: str) -> WithInterval:
    rng = np.random.default_rng(seed)
    column = "".join(rng.choice(list(string.ascii_letters), 8))
    lines = [",".join([column, "class", *(f"f{number}" for number in range(_FEATURES))])]
    for patient, code in enumerate(rng.choice(100_000, _PATIENTS, replace=False)):
        own = rng.normal(size=_FEATURES)
        identifier = f"P{code}" if seed % 2 else code
        for values in own + rng.normal(0, 0.1, (_ROWS_A_PATIENT, _FEATURES)):
            lines.append(",".join(map(str, [identifier, patient % 2, *values])))
    path = folder / "noise.csv"
    path.write_text("\n".join(lines))
    return compute_study(StudyRequest("class", table=str(path), recipe=kind)).lead.metrics["auc"]


def main(tables: int = 200, kind: str = "wavelet-svm") -> None:
    with tempfile.TemporaryDirectory() as folder:
        areas, lows, highs = np.transpose([noise_auc(Path(folder), seed, kind) for seed in range(tables)])
    covered = np.mean((lows <= 0.5) & (highs >= 0.5))
    print(
        f"Mean AUC {areas.mean():.3f} (SD {areas.std():.3f}); {covered:.1%} of {tables} intervals cover 0.5."
    )


if __name__ == "__main__":
    typer.run(main)
