"""Times scoring beside its peers: python -m benchmarks.scoring PEER_PYTHON REFERENCE PREDICTION...

PEER_PYTHON is an interpreter that has the `BraTS-evaluation` package. It is AGPL and pins an older
pandas, so it runs in an environment and a process of its own.
"""

import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import surface_distance
import typer

from benchmarks.support.timing import warm_seconds
from engine.evaluation.metrics import SURFACE_TOLERANCE_MM
from engine.evaluation.surface import score_surfaces
from engine.imaging.formats.masks import encode_mask, read_mask
from engine.imaging.volume import REGIONS
from engine.workflows.benchmark.compute import MaskPair, score_pair

_REPEATS, _SPECKS = 5, 5000
_PEER = """
import statistics, sys, timeit
from brats_evaluation import config_path, evaluate_single_exam
from panoptica import Panoptica_Evaluator

evaluator = Panoptica_Evaluator.load_from_config(str(config_path(sys.argv[1])))
work = lambda: evaluate_single_exam(sys.argv[3], sys.argv[2], "case", evaluator)
assert "error" not in work()
print(statistics.median(timeit.repeat(work, number=1, repeat=3)))
"""


def peer_surfaces(reference: np.ndarray, prediction: np.ndarray, spacing_mm: np.ndarray) -> None:
    distances = surface_distance.compute_surface_distances(reference, prediction, spacing_mm)
    for percent in (95, 100):
        surface_distance.compute_robust_hausdorff(distances, percent)
    surface_distance.compute_average_surface_distance(distances)
    surface_distance.compute_surface_dice_at_tolerance(distances, SURFACE_TOLERANCE_MM)


def time_pair(peer_python: Path, pair: MaskPair, rules: str) -> tuple[float, float]:
    """The ratios for the whole case, and for the surfaces."""
    ours = warm_seconds(partial(score_pair, pair, rules, None, None), _REPEATS)
    command = [
        peer_python,
        "-c",
        _PEER,
        {"glioma": "gli", "metastasis": "mets"}[rules],
        pair.reference,
        pair.prediction,
    ]
    theirs = float(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()[-1])  # type: ignore[arg-type]

    masks = [read_mask(path)[0] for path in (pair.reference, pair.prediction)]
    regions = [(*(mask.region(name) for mask in masks), masks[0].grid.spacing_mm) for name in REGIONS]
    regions = [one for one in regions if one[0].any() and one[1].any()]  # the peer fails on an empty mask
    ours_alone = warm_seconds(lambda: [score_surfaces(*one) for one in regions], _REPEATS)
    theirs_alone = warm_seconds(lambda: list(map(peer_surfaces, *zip(*regions, strict=True))), _REPEATS)
    print(
        f"{pair.case}: case {ours:.3f} s against {theirs:.2f} s; surfaces "
        f"{ours_alone:.3f} s against {theirs_alone:.2f} s"
    )
    return theirs / ours, theirs_alone / ours_alone


def time_specks(reference: Path) -> None:
    mask, rng = read_mask(reference)[0], np.random.default_rng(0)
    mask.data[tuple(rng.integers(size // 8, size - size // 8, _SPECKS) for size in mask.grid.shape)] = 3
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "specks.nii.gz").write_bytes(encode_mask(mask))
        pair = MaskPair("specks", reference, Path(scratch, "specks.nii.gz"))
        print(f"{_SPECKS:,} specks: {warm_seconds(partial(score_pair, pair, 'glioma', None, None), 1):.2f} s")


def main(peer_python: Path, paths: list[Path], rules: str = "glioma") -> None:
    """PATHS are a reference, then its prediction, any number of times."""
    pairs = [
        MaskPair(one.parent.name, one, other) for one, other in zip(paths[::2], paths[1::2], strict=True)
    ]
    ratios = [time_pair(peer_python, pair, rules) for pair in pairs]
    for name, values in zip(("BraTS-evaluation", "surface-distance"), zip(*ratios, strict=True), strict=True):
        print(f"Against {name}: median {statistics.median(values):.1f}x, least {min(values):.1f}x")
    time_specks(paths[0])


if __name__ == "__main__":
    typer.run(main)
