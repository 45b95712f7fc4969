"""Times the feature sets: python -m benchmarks.features CASE... [--pyradiomics PYTHON] [--pictologics PYTHON]

Each PYTHON is an interpreter that has that peer; neither installs beside Tumorboard. The peers are
handed the T1ce already standardised, which we do in our own time.
"""

import statistics
import subprocess
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.support.timing import time_command, warm_seconds
from engine.features.registry import FEATURE_SETS, FeatureRequest
from engine.features.tumour import Scan
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.loading.reading import read_case
from engine.workflows.cases.finding import find_cases
from engine.workflows.features.compute import extract, extract_files

_ONE_SEQUENCE = FeatureRequest("radiomics", sequences=["t1ce"])


def against_peers(found: FoundCase, peers: dict[str, Path], scratch: Path) -> dict[str, float]:
    case = read_case(found.name, found.on_disk(scratch))
    assert case.reference is not None
    ours = {
        "pyradiomics": warm_seconds(partial(extract_files, found, _ONE_SEQUENCE), 5),
        "pictologics": warm_seconds(partial(extract, case, case.reference, _ONE_SEQUENCE), 5),
    }
    print(
        f"{found.name}, {case.reference.volumes_ml()['WT']:.0f} ml: 960 features from files in "
        f"{ours['pyradiomics']:.3f} s, from memory in {ours['pictologics']:.3f} s"
    )
    scan = Scan(case.sequences["t1ce"].data).standardised(100).part([slice(None)] * 3, np.float32)
    files, ratios = (
        {scratch / "scan.nii.gz": scan, scratch / "mask.nii.gz": case.reference.region("WT").view(np.uint8)},
        {},
    )
    for path, data in files.items():
        path.write_bytes(encode_nifti(data, case.grid))
    for name, python in peers.items():
        command = [
            str(part)
            for part in (python, "-P", Path(__file__).with_name("support") / "feature_peers.py", name, *files)
        ]
        seconds = float(subprocess.check_output(command, text=True).split()[-1])
        ratios[name] = seconds / ours[name]
        print(f"  {name}: {seconds:.2f} s ({ratios[name]:.1f}x)")
    for name in FEATURE_SETS:
        print(
            f"  {name}, all its sequences, from files: "
            f"{warm_seconds(partial(extract_files, found, FeatureRequest(name)), 1):.2f} s"
        )
    return ratios


def main(paths: list[Path], pyradiomics: Path | None = None, pictologics: Path | None = None) -> None:
    peers = {
        name: path for name, path in (("pyradiomics", pyradiomics), ("pictologics", pictologics)) if path
    }
    ratios = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for found in (case for path in paths for case in find_cases(path)):
            for name, ratio in against_peers(found, peers, Path(scratch)).items():
                ratios[name].append(ratio)
    for name, values in ratios.items():
        print(f"Against {name}: median {statistics.median(values):.1f}x, least {min(values):.1f}x")
    for name in FEATURE_SETS:
        time_command(f"features --set {name}, on the last path", ["features", paths[-1], "--set", name])


if __name__ == "__main__":
    typer.run(main)
