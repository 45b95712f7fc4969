"""Finds the brain in a head, with deepbet (Fisch et al. 2024) or HD-BET (Isensee et al. 2019)."""

import subprocess
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.imaging.discovery.found import hd_bet_path
from engine.imaging.formats.images import open_image
from engine.imaging.formats.nifti import encode_nifti
from engine.imaging.grid import regrid
from engine.imaging.skull import BRAIN_ML
from engine.imaging.volume import Volume

_LEAST_ML = 300  # a newborn's brain has about 400
_SHARE_OF_HEAD = (0.12, 0.85)


def extract_brain(scan: Volume, extractor: str, name: str) -> np.ndarray:
    """`scan` is axial, at 1 mm."""
    brain = _hd_bet(scan) if extractor == "hd-bet" else _deepbet(scan)
    sample = scan.data[::4, ::4, ::4]
    brain_ml = np.count_nonzero(brain) * scan.grid.voxel_ml
    head_ml = np.count_nonzero(sample > 0.05 * np.percentile(sample, 99)) * 64 * scan.grid.voxel_ml
    has_brain_size = _LEAST_ML < brain_ml < BRAIN_ML[1]
    if not has_brain_size or not _SHARE_OF_HEAD[0] < brain_ml / head_ml < _SHARE_OF_HEAD[1]:
        raise InputError(
            f"Brain extraction found {brain_ml:,.0f} ml in {name}, in a head of {head_ml:,.0f} ml, "
            "which is not plausible. Check that the scan shows a whole head, or add a T1. "
            "To store it with its skull, unsegmented, choose no extraction (--use extractor=none)."
        )
    return brain


def _deepbet(scan: Volume) -> np.ndarray:
    model = _deepbet_model()
    try:
        # Its `run` would go through NIfTI objects and double precision. It wants right, anterior, superior.
        probabilities = model.run_model(np.ascontiguousarray(scan.data.T, np.float32))
        return np.ascontiguousarray(model.postprocess(probabilities > 0.5).T)
    except (AssertionError, ValueError):  # how it says that it found nothing
        return np.zeros(scan.grid.shape, bool)


@cache
def _deepbet_model() -> Any:
    from deepbet import BrainExtraction

    with warnings.catch_warnings(action="ignore"):  # TorchScript's, which users can do nothing about
        return BrainExtraction()


def _hd_bet(scan: Volume) -> np.ndarray:
    program = hd_bet_path()
    if not program:
        raise InputError("HD-BET is not installed. Install it (pip install hd-bet), or use deepbet.")
    import torch

    with tempfile.TemporaryDirectory() as scratch:
        head = Path(scratch, "head.nii.gz")
        head.write_bytes(encode_nifti(scan.data.T, scan.grid.transposed()))
        files = ["-i", str(head), "-o", str(Path(scratch, "out.nii.gz"))]
        device = ["-device", "cuda" if torch.cuda.is_available() else "cpu"]
        options = ["--disable_tta", "--save_bet_mask", "--no_bet_image"]
        ended = subprocess.run(
            [program, *files, *device, *options], capture_output=True, text=True, check=False
        )
        written = Path(scratch, "out_bet.nii.gz")
        if ended.returncode or not written.exists():
            raise InputError(
                f"HD-BET failed: {ended.stderr.strip()[-300:]} Use deepbet, or mend its installation."
            )
        mask = open_image(written)
        return regrid(mask.voxels()[0], mask.grid, scan.grid) > 0
