"""Times file to mask beside MONAI's BraTS SegResNet: python -m benchmarks.segmentation CASE...

Ours reads four files, segments and writes the mask. The peer only makes one pass over the cropped
brain, already in memory, in whichever memory layout is faster. Its weights are random, which
costs the same as trained ones.
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import torch
import typer
from monai.networks.nets import SegResNet

from benchmarks.support.timing import time_command, warm_seconds
from engine.imaging.discovery.found import FoundCase
from engine.imaging.loading.reading import read_case
from engine.imaging.naming import SEQUENCES
from engine.imaging.preprocessing.preparation import prepare
from engine.learning.devices import best_device, describe_device
from engine.segmenters.registry import CONSENSUS, DEFAULT_MODEL
from engine.workflows.cases.finding import find_cases
from engine.workflows.models.runnable import is_shipped, runnable_models
from engine.workflows.segmentation.files import MaskFolder, segment_to_file


@torch.inference_mode()
def peer_seconds(case: FoundCase, scratch: Path) -> float:
    brain = torch.from_numpy(prepare(read_case(case.name, case.on_disk(scratch))).standardised(SEQUENCES))
    padding = [side for size in reversed(brain.shape[1:]) for side in (0, -size % 8)]
    batch = torch.nn.functional.pad(brain, padding)[None].to(best_device())
    network = SegResNet(
        blocks_down=(1, 2, 2, 4), blocks_up=(1, 1, 1), init_filters=16, in_channels=4, out_channels=3
    )

    def seconds_in(layout: torch.memory_format) -> float:
        laid_out = network.to(best_device(), memory_format=layout).eval()
        inputs = batch.contiguous(memory_format=layout)
        return warm_seconds(lambda: laid_out(inputs).cpu(), 2)

    return min(seconds_in(torch.contiguous_format), seconds_in(torch.channels_last_3d))


def main(paths: list[Path]) -> None:
    print(describe_device(best_device()))
    models = {name: model for name, model in runnable_models().items() if is_shipped(name)}
    print("case", "SegResNet", *models, sep=" | ")
    ratios: dict[str, list[float]] = {name: [] for name in models}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for case in (case for path in paths for case in find_cases(path)):
            peer = peer_seconds(case, scratch)
            cells = []
            for name, model in models.items():
                ours = warm_seconds(partial(segment_to_file, case, model, MaskFolder(scratch)), 3)
                ratios[name].append(peer / ours)
                cells.append(f"{ours:.2f} s ({peer / ours:.1f}x)")
            print(case.name, f"{peer:.2f} s", *cells, sep=" | ", flush=True)
        for name, values in ratios.items():
            print(f"{name}: median {statistics.median(values):.1f}x, least {min(values):.1f}x")
        for name in (DEFAULT_MODEL, CONSENSUS):
            time_command(
                f"segment with {name}, on the last path",
                ["segment", paths[-1], "--model", name, "--out", scratch],
            )


if __name__ == "__main__":
    typer.run(main)
