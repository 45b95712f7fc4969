"""How the shipped models did on the test patients, read with no database."""

from functools import cache

import numpy as np

from engine.evaluation import statistics
from engine.imaging.volume import REGIONS
from engine.reporting.case.report import TrackRecord
from engine.workflows.benchmark.shipped_results import decode_results
from engine.workflows.models.runnable import RESULTS_FILE


@cache
def shipped_record(model: str, version: str) -> TrackRecord | None:
    tables = decode_results(RESULTS_FILE.read_bytes())
    own = {
        position
        for position, row in enumerate(tables["predictions"])
        if row["model"] == model and row["model_version"] == version
    }
    scores = [row for row in tables["scores"] if row["prediction_id"] in own]
    dice = {}
    for region in REGIONS:
        values = np.array([[row["dice"]] for row in scores if row["region"] == region])
        if values.size:
            low, high = statistics.mean_intervals(values)[0].tolist()
            dice[region] = float(values.mean()), low, high
    source = "public glioma scans that are cleaner than most clinics'"
    return TrackRecord(len(own), source, dice) if own else None
