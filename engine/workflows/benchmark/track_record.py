"""How the shipped models did on the test patients, read with no database."""

import json
from functools import cache

import numpy as np

from engine.evaluation import statistics
from engine.imaging.volume import REGIONS
from engine.reporting.case.report import TrackRecord
from engine.workflows.models.runnable import RESULTS_FILE


@cache
def shipped_record(model: str, version: str) -> TrackRecord | None:
    tables = json.loads(RESULTS_FILE.read_bytes())
    predictions, scores = (
        [dict(zip(tables[name][0], row, strict=True)) for row in tables[name][1:]]
        for name in ("predictions", "scores")
    )
    own = {
        at for at, row in enumerate(predictions) if (row["model"], row["model_version"]) == (model, version)
    }
    dice = {}
    for region in REGIONS:
        values = np.array(
            [[row["dice"]] for row in scores if row["prediction_id"] in own and row["region"] == region]
        )
        if values.size:
            low, high = statistics.mean_intervals(values, statistics.bootstrap_means(values))[0].tolist()
            dice[region] = float(values.mean()), low, high
    source = "public glioma scans that are cleaner than most clinics'"
    return TrackRecord(len(own), source, dice) if own else None
