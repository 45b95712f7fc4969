"""Times scoring beside its peers: python -m benchmarks.scoring PEER_PYTHON REFERENCE PREDICTION...

PEER_PYTHON is an interpreter that has the `BraTS-evaluation` package. It is AGPL and pins an older
pandas, so it runs in an environment and a process of its own.
"""

import statistics
import subprocess
import tempfile
from collections.abc import Callable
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
from engine.workflows.benchmark.compute import ScoreOptions, lesion_rules, score_files

_REPEATS = 5
_SPECKS = 5000
_PEER_RULES = {"glioma": "gli", "metastasis": "mets"}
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


def seconds_to_score(reference: Path, prediction: Path, rules: str, repeats: int) -> float:
    options = ScoreOptions(rules=lesion_rules(rules))
    return warm_seconds(partial(score_files, reference, prediction, options), repeats)


def time_pair(peer_python: Path, reference: Path, prediction: Path, rules: str) -> tuple[float, float]:
    """Returns how many times faster we are on the whole case, and on the surfaces."""
    ours = seconds_to_score(reference, prediction, rules, _REPEATS)
    command = [str(peer_python), "-c", _PEER, _PEER_RULES[rules], str(reference), str(prediction)]
    theirs = float(subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).split()[-1])

    truth = read_mask(reference)[0]
    drawn = read_mask(prediction)[0]
    regions = [
        (truth.region(name), drawn.region(name), truth.grid.spacing_mm)
        for name in REGIONS
        if truth.region(name).any() and drawn.region(name).any()  # the peer fails on an empty mask
    ]

    def each_region(score: Callable[[np.ndarray, np.ndarray, np.ndarray], object]) -> None:
        for region in regions:
            score(*region)

    our_surfaces = warm_seconds(partial(each_region, score_surfaces), _REPEATS)
    their_surfaces = warm_seconds(partial(each_region, peer_surfaces), _REPEATS)
    print(
        f"{reference.parent.name}: case {ours:.3f} s against {theirs:.2f} s; surfaces "
        f"{our_surfaces:.3f} s against {their_surfaces:.2f} s"
    )
    return theirs / ours, their_surfaces / our_surfaces


def time_specks(reference: Path) -> None:
    mask = read_mask(reference)[0]
    rng = np.random.default_rng(0)
    mask.data[tuple(rng.integers(size // 8, size - size // 8, _SPECKS) for size in mask.grid.shape)] = 3
    with tempfile.TemporaryDirectory() as scratch:
        specks = Path(scratch, "specks.nii.gz")
        specks.write_bytes(encode_mask(mask))
        print(f"{_SPECKS:,} specks: {seconds_to_score(reference, specks, 'glioma', 1):.2f} s")


def main(peer_python: Path, paths: list[Path], rules: str = "glioma") -> None:
    """PATHS are a reference, then its prediction, any number of times."""
    pairs = zip(paths[::2], paths[1::2], strict=True)
    ratios = [time_pair(peer_python, reference, prediction, rules) for reference, prediction in pairs]
    for name, values in zip(("BraTS-evaluation", "surface-distance"), zip(*ratios, strict=True), strict=True):
        print(f"Against {name}: median {statistics.median(values):.1f}x, least {min(values):.1f}x")
    time_specks(paths[0])


if __name__ == "__main__":
    typer.run(main)
