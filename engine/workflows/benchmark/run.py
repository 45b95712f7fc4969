"""Runs models over a cohort. What is stored already is not computed again."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

from db import cases, predictions
from engine.errors import InputError
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.workflows.benchmark.selection import Selection
from engine.workflows.benchmark.store import Benchmark
from engine.workflows.cases.damage import DamagedCaseError, damaged_masks, mask_damage_message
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


@dataclass(frozen=True)
class _CaseRun:
    failures: dict[str, str] = field(default_factory=dict)
    """The reason, by each failed model's name and version."""
    damage: str | None = None


def run_benchmark(selection: Selection, progress: Progress = silent) -> Benchmark:
    """A case that fails or is damaged is recorded with its reason, and tried again by the next run."""
    if selection.cohort != SHIPPED_COHORT:
        ensure_fingerprints(cohort_cases(selection.cohort))
    before = Benchmark(selection)
    waiting = [*before.pending, *before.retryable]
    if not waiting:
        before.require_cases()
        return before

    ours = [model.name_and_version for model in before.models]
    rows = [row for row in (cases.get(case.id) for case in waiting) if row]
    work = partial(_run_case, models=before.models)
    for row, outcome in spread(work, rows, attrgetter("name"), "Case", progress):
        run = _CaseRun(dict.fromkeys(ours, str(outcome))) if isinstance(outcome, InputError) else outcome
        others = {key: reason for key, reason in (row.failures or {}).items() if key not in ours}
        cases.set_columns(row.id, failures=others | run.failures, damage=run.damage)
    after = Benchmark(selection)
    after.require_cases()
    return after


def _run_case(row: StoredCase, progress: Progress, models: Sequence[Model]) -> _CaseRun:
    try:
        failures = _failures_of(row, progress, models)
    except DamagedCaseError as error:
        return _CaseRun(damage=str(error))
    # Our own models draw a damaged mask again, but an imported one is gone.
    stored = predictions.of_case(row, PREPARATION_VERSION)
    imported = [stored[model.key] for model in models if model.is_imported and model.key in stored]
    damaged = damaged_masks(row, imported)
    return _CaseRun(failures, mask_damage_message(row, damaged[0]) if damaged else None)


def _failures_of(row: StoredCase, progress: Progress, models: Sequence[Model]) -> dict[str, str]:
    try:
        ensure_results(row, load_case(row), models, progress)
    except DamagedCaseError:
        raise
    except _FAILURES as error:
        if len(models) > 1:  # one model's fault must not be held against the others
            failures: dict[str, str] = {}
            for model in models:
                failures |= _failures_of(row, progress, [model])
            return failures
        if not isinstance(error, InputError | OSError):
            logging.getLogger(__name__).exception("%s failed on case %s", models[0].name, row.id)
        return {models[0].name_and_version: str(error) or type(error).__name__}
    return {}
