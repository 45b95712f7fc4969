"""Every score by name. A new one is a file in `scorers/`, and a line in `_FILES`."""

from importlib import import_module

from engine.evaluation.metrics import Metric
from engine.evaluation.scorer import Scorer

_FILES = (
    "overlap",
    "surface",
    "volumes",
    "lesions",
    "calibration",
)
SCORERS: dict[str, Scorer] = {
    name: import_module(f"engine.evaluation.scorers.{name}").SCORER for name in _FILES
}
SCORES_VERSION = " ".join(f"{name}{SCORERS[name].version}" for name in sorted(SCORERS))
"""Stored with every score. A score of another version is computed again."""

REGION_METRICS = {name: metric for scorer in SCORERS.values() for name, metric in scorer.metrics.items()}
RUN_METRICS = {
    "seconds": Metric("time", 2, higher_is_better=False, miss=None, unit="s", of_run=True),
    "memory_gb": Metric("working memory", 2, higher_is_better=False, miss=None, unit="GB", of_run=True),
}
METRICS = REGION_METRICS | RUN_METRICS
