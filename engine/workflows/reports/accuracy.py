"""How a shipped model did on the sequences that a case has. Figures for other sequences would mislead."""

import json
import math
from collections.abc import Collection
from dataclasses import replace

from engine.imaging.naming import titles
from engine.reporting.case.report import TrackRecord
from engine.workflows.benchmark.track_record import shipped_record
from engine.workflows.models.runnable import PRETRAINED, Model

_FEWER_SEQUENCES = PRETRAINED / "sequence-results.json"
_PATIENTS = {"test": "test patients", "val": "validation patients, which it was tuned on"}


def has_all_sequences(model: Model, sequences: Collection[str]) -> bool:
    return set(model.sequences) <= set(sequences)


def shipped_accuracy(
    model: Model, sequences: Collection[str], regions: Collection[str]
) -> TrackRecord | None:
    """For the given regions alone. None if it has not been measured."""
    if has_all_sequences(model, sequences):
        record = shipped_record(*model.key)
        source = f"{_PATIENTS['test']} with {titles(model.sequences)}"
        record = record and replace(record, source=source)
    else:
        record = _with_fewer(model, [role for role in model.sequences if role in sequences])
    if record is None:
        return None
    return TrackRecord(
        patients=record.patients,
        source=f"{record.source}: untreated gliomas, in scans cleaner than most clinics'",
        dice={region: dice for region, dice in record.dice.items() if region in regions},
    )


def _with_fewer(model: Model, sequences: list[str]) -> TrackRecord | None:
    for result in json.loads(_FEWER_SEQUENCES.read_bytes()):
        if (result["model"], result["version"]) == model.key and set(result["sequences"]) == set(sequences):
            dice = {region: (mean, math.nan, math.nan) for region, mean in result["dice"].items()}
            source = f"{_PATIENTS[result['split']]}, with {titles(sequences)} alone"
            return TrackRecord(result["patients"], source, dice)
    return None
