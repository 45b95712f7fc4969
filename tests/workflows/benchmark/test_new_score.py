import csv
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support import ROOT, phantom, store_mask, store_phantoms

TOY_SCORE = """
from engine.evaluation.metrics import Metric
from engine.evaluation.scorer import Scorer

def score(pair):
    return {"shared_voxels": pair.overlap.shared}

SCORER = Scorer(score, {"shared_voxels": Metric("shared voxels")})
"""


@pytest.mark.slow
def test_a_new_score_is_one_file_and_one_line_and_reaches_masks_that_are_stored(tmp_path):
    [row] = store_phantoms(tmp_path, "test")
    truth = phantom(spacing_mm=4.0).reference
    store_mask(row, "reader", truth.data)

    engine = tmp_path / "source/engine"
    engine.mkdir(parents=True)
    for part in (ROOT / "engine").iterdir():
        if part.name != "evaluation":
            (engine / part.name).symlink_to(part)
    evaluation = shutil.copytree(ROOT / "engine/evaluation", engine / "evaluation")
    (evaluation / "scorers/toy.py").write_text(TOY_SCORE)
    registry = evaluation / "registry.py"
    registry.write_text(registry.read_text().replace('    "overlap",\n', '    "overlap",\n    "toy",\n'))

    arguments = ["benchmark", "--cohort", "phantoms", "--model", "reader", "--measure", "shared_voxels"]
    output = subprocess.check_output(
        [sys.executable, "-c", "from engine.cli.main import main; main()", *arguments, "--csv", "scores.csv"],
        cwd=engine.parent,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        text=True,
    )
    count = np.count_nonzero(truth.data)
    assert f"reader has a mean whole tumour shared voxels of {count}.000" in output
    scores = next(csv.DictReader((engine.parent / "scores.csv").read_text().splitlines()))
    assert (float(scores["shared_voxels"]), float(scores["dice"])) == (count, 1)
