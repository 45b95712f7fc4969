"""Times VCCS beside two libraries' SLIC, then every algorithm: python -m benchmarks.supervoxels CASE...

All get the same cropped, standardised brain in memory, and the same seed spacing. The peers have
their default number of iterations.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK
import typer
from skimage.segmentation import slic

from benchmarks.support.timing import warm_seconds
from engine.graphs.algorithms.slic import COMPACTNESS
from engine.graphs.methods import METHODS, Cut, Target, supervoxels
from engine.graphs.quality import reference_measures
from engine.imaging.loading.reading import read_case
from engine.imaging.preprocessing.preparation import PreparedCase, prepare
from engine.workflows.cases.finding import find_cases
from engine.workflows.supervoxels.compute import cut_case

_SPACING = 7  # both peers place their seeds a whole number of voxels apart


def scikit_image(channels: np.ndarray) -> np.ndarray:
    count = channels[0].size // _SPACING**3
    compactness = COMPACTNESS / float(np.ptp(channels))
    return np.asarray(slic(channels, count, compactness, convert2lab=False, channel_axis=0))


def simple_itk(channels: np.ndarray) -> np.ndarray:
    image = SimpleITK.GetImageFromArray(np.moveaxis(channels, 0, -1), isVector=True)
    return np.asarray(SimpleITK.GetArrayFromImage(SimpleITK.SLIC(image, [_SPACING] * 3, COMPACTNESS)))


def against_peers(case: PreparedCase) -> dict[str, tuple[float, float]]:
    """For each peer, its time over ours, and our achievable Dice less its own."""
    channels = case.standardised(list(case.sequences))
    found = {}

    def dice(labels: np.ndarray) -> float:
        return reference_measures(labels, case.reference)["achievable_dice_wt"] if case.reference else np.nan

    peers: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "scikit-image": scikit_image,
        "SimpleITK": simple_itk,
    }
    for name, peer in peers.items():
        started = time.perf_counter()
        theirs = peer(channels)
        seconds = time.perf_counter() - started
        labels = np.full(theirs.shape, -1)
        labels[case.brain] = np.unique(theirs[case.brain], return_inverse=True)[1]
        ours = partial(supervoxels, "vccs", channels, case.brain, Target(labels.max() + 1))
        found[name] = seconds / (our_seconds := warm_seconds(ours, 3)), dice(ours()) - dice(labels)
        print(
            f"{case.name}: {labels.max() + 1:,} by {name} in {seconds:.1f} s, by VCCS in {our_seconds:.2f} s"
        )
    return found


def main(paths: list[Path], algorithms: bool = True) -> None:
    results = defaultdict(list)
    for found in (case for path in paths for case in find_cases(path)):
        with tempfile.TemporaryDirectory() as scratch:
            case = prepare(read_case(found.name, found.on_disk(Path(scratch))))
        for name, pair in against_peers(case).items():
            results[name].append(pair)
    for name, pairs in results.items():
        ratios, gains = zip(*pairs, strict=True)
        print(
            f"Against {name}: median {statistics.median(ratios):.0f}x, least "
            f"{min(ratios):.0f}x; Dice {np.mean(gains):+.3f}"
        )
    if not algorithms:
        return
    half = PreparedCase(
        case.name, {name: scan[::2] for name, scan in case.sequences.items()}, case.brain[::2], case.grid
    )
    for method in METHODS:
        whole, part = (cut_case(one, Cut(method)).seconds for one in (case, half))
        print(f"{method}: {whole:.2f} s, which is {whole / part:.1f} times that for half the voxels")
    for k in (30_000, 50_000):
        print(f"Graph analysis at K = {k:,}: {cut_case(case, Cut('vccs', k)).graph_facts()['seconds']:.1f} s")


if __name__ == "__main__":
    typer.run(main)
