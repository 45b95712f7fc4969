"""Runs models over a cohort. What is stored already is not computed again."""

import logging
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from db import cases
from engine.errors import InputError
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import Benchmark
from engine.workflows.cases.store import (
    SHIPPED_COHORT,
    StoredCase,
    cohort_cases,
    ensure_fingerprints,
    load_case,
)
from engine.workflows.jobs.parallel import spread
from engine.workflows.models.runnable import Model
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.run import ensure_results

# Not a full disk or a lost database, which are no fault of a model and stop the run.
_FAILURES = (InputError, FileNotFoundError, MemoryError, RuntimeError, ValueError, IndexError)


def run_benchmark(selection: Selection, progress: Progress = silent) -> Benchmark:
    """A case that fails is recorded with its reason, and tried again by the next run."""
    if selection.cohort != SHIPPED_COHORT:
        ensure_fingerprints(cohort_cases(selection.cohort))
    before = Benchmark(selection)
    before.require_cases()
    waiting = [*before.pending, *before.retryable]
    ours = [model.name_and_version for model in before.models]
    work, rows = (
        partial(_failures_of, models=before.models),
        list(filter(None, (cases.get(case.id) for case in waiting))),
    )
    for row, outcome in spread(work, rows, attrgetter("name"), "Case", progress):
        others = {key: reason for key, reason in (row.failures or {}).items() if key not in ours}
        failures = dict.fromkeys(ours, str(outcome)) if isinstance(outcome, InputError) else outcome
        cases.set_columns(row.id, failures=others | failures)
    return Benchmark(selection) if waiting else before


def _failures_of(row: StoredCase, progress: Progress, models: Sequence[Model]) -> dict[str, str]:
    try:
        ensure_results(row, load_case(row), models, progress)
    except _FAILURES as error:
        if len(models) > 1:  # one model's fault must not be held against the others
            return {key: why for model in models for key, why in _failures_of(row, progress, [model]).items()}
        if not isinstance(error, InputError | OSError):
            logging.getLogger(__name__).exception("%s failed on %s", models[0].name, row.name)
        return {models[0].name_and_version: str(error) or type(error).__name__}
    return {}
