"""What the papers report, as they print it, to set beside what we measure."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.imaging.volume import REGIONS, STRUCTURES
from engine.reporting.benchmark.standings import Measured


@dataclass(frozen=True)
class Paper:
    title: str
    protocol: str
    departures: str
    dice_percent: Mapping[tuple[str, str], Mapping[str, float | None]]
    """By our name for the model and the paper's data, then by region."""
    remark: str = ""


def _table_1(year: int, *rows: tuple[float, float, float]) -> dict[tuple[str, str], dict[str, float]]:
    return {
        (model, f"BraTS {year}"): dict(zip(("TC", "ET", "WT"), row, strict=True))
        for model, row in zip(("cnn", "resnet", "gcnn", "vsa-gcnn"), rows, strict=True)
    }


PAPERS = (
    Paper(
        "Spectral-spatial graph neural networks",
        "Tables 4 and 7. BraTS 2021, split 70 / 15 / 15 at random; 20 hours on a "
        "GPU. It does not say whether Dice is over "
        "voxels or supervoxels, or by patient.",
        "73 training patients, narrower layers, max pooling in place of the LSTM, "
        "and finer supervoxels in the "
        "second stage.",
        {
            ("spatial-gnn", "BraTS 2021"): {"WT": 91.7, "ET": 75.2, "NCR": 69.5, "ED": 64.7},
            ("spectral-gnn", "BraTS 2021"): {"WT": 94.5, "ET": 78.3, "NCR": 72.1, "ED": 70.2},
            ("spectral-spatial-gnn", "BraTS 2021"): {"WT": 98.9, "ET": 84.7, "NCR": 80.1, "ED": 77.5},
        },
        "For scale, Swin UNETR is quoted at 92.6% for whole tumour on the BraTS 2021 validation set.",
    ),
    Paper(
        "VSA-GCNN",
        "Table 1. Slices of 64 x 64. It does not say which patients were scored, or "
        "whether by slice or by patient.",
        "73 training patients, narrower layers, pixels of 2 mm, no scribbles, and "
        "baselines of our own design.",
        {
            **_table_1(2021, (85.2, 81.3, 92.3), (95.2, 83.5, 95.1), (96.5, 85.8, 97.2), (98.8, 92.8, 98.4)),
            **_table_1(2020, (84.6, 75.2, 90.6), (93.8, 86.9, 94.9), (97.9, 100.7, 96.3), (99.8, 100, 98.6)),
            **_table_1(2019, (83.4, 73.3, 89.3), (92.1, 85.1, 93.5), (96.6, 99.1, 94.6), (99.6, 99.9, 98.4)),
        },
        "A Dice of 100.7% is impossible, and 100% would mean no wrong voxel at all. "
        "They are shown as printed.",
    ),
    Paper(
        "Complex networks and U-Net",
        "2,683 chosen slices of T2 and FLAIR from 230 patients; 60% of the slices trained the U-Net.",
        "Split by patient, scored on whole scans, narrower layers, and pixels of 2 mm.",
        {("unet-2d", "230 gliomas"): {"WT": None}},
        "It reports no segmentation score. Its 99.84% is the accuracy of grading.",
    ),
    Paper(
        "Radiomics ensemble",
        "1,022 gliomas and 775 metastases from three hospitals; 200 patients were tested.",
        "73 training patients, narrower layers, voxels of 2 mm, and no metastases.",
        {("dense-attention-unet", "Its own gliomas"): dict.fromkeys(REGIONS)},
        "Its Dice scores are in a table and a supplement that our copy lacks.",
    ),
)


def reported_against_measured(paper: Paper, dice: Mapping[str, Measured]) -> list[dict[str, str]]:
    """`dice` is ours, by region. Both are in per cent."""
    rows = []
    for (model, data), reported in paper.dice_percent.items():
        row = {"Model": model, "Paper's data": data}
        for region in (name for name in STRUCTURES if name in reported):
            row[f"{region} reported"] = "" if reported[region] is None else f"{reported[region]:g}"
            row[f"{region} ours"] = _ours(dice[region], model)
        rows.append(row)
    return rows


def _ours(measured: Measured, model: str) -> str:
    if model not in measured.names or not measured.cases:
        return ""
    index = measured.names.index(model)
    low, high = 100 * measured.intervals[index]
    interval = "" if np.isnan(low) else f" ({low:.1f} to {high:.1f})"
    return f"{100 * measured.means[index]:.1f}{interval}, n = {len(measured.per_patient):,}"
