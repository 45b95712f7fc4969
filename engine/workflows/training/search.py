"""Searches for a model's best settings on a cohort's validation cases, by short trainings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from engine.errors import InputError
from engine.learning.cards import flattened
from engine.learning.loop import DivergedError
from engine.learning.search import COMMON_SPACE, next_wave, opening_trials
from engine.segmenters.loading import family_of
from engine.workflows.jobs.parallel import spread
from engine.workflows.progress import Log, Progress, part_of, silent, unlogged
from engine.workflows.training.fitting import Fitting
from engine.workflows.training.store import (
    SHORT_TRIALS,
    Run,
    TrainingRequest,
    check_request,
    list_runs,
    sole_worker,
)


def tune_model(
    request: TrainingRequest, trials: int, progress: Progress = silent, log: Log = unlogged
) -> Run:
    """Runs trials until there are `trials`. Those of an earlier search of the same name count."""
    check_request("searches", request)
    short = replace(request, changes={**SHORT_TRIALS, **request.changes})
    with sole_worker("searches", request.model_name):
        start = Fitting(short)
        identity = start.identity()
        earlier = list_runs("searches").get(request.model_name)
        done = earlier.done if earlier else []
        if done and done[0]["search"] != identity:
            raise InputError(
                f"There is a search named '{request.model_name}' with other settings or cases. "
                "Choose another name."
            )
        space = COMMON_SPACE | getattr(family_of(start.architecture), "SEARCH_SPACE", {})
        settings = flattened(start.settings)
        starting_values = {key: settings[key] for key in space}
        run = Run("searches", request, max(trials, len(done)), done)
        run.save()
        while len(done) < trials:
            wave = next_wave(space, starting_values, done, request.seed)[: trials - len(done)]
            within = part_of(progress, len(done) / len(wave), trials / len(wave))
            # Here they take turns, since a training uses every core.
            outcomes = spread(
                partial(_trial, short), wave, lambda _: "A trial", "Trial", within, most_processes=0
            )
            for values, outcome in outcomes:
                if isinstance(outcome, InputError):
                    raise outcome
                only_rate = len(done) < len(opening_trials(starting_values))
                done.append({"search": identity, "values": values, "only_rate_changed": only_rate, **outcome})
                run.save()
                tried = ", ".join(f"{key}={value:g}" for key, value in values.items())
                log(f"Trial {len(done)} of {trials}: validation {outcome['score']:.3f} with {tried}")
    return run


def _trial(request: TrainingRequest, values: Mapping[str, float], progress: Progress) -> dict[str, Any]:
    fitting = Fitting(request, values)
    diverged = False
    try:
        list(fitting.epochs(progress))
    except DivergedError:
        diverged = True
    return {
        "diverged": diverged,
        "score": 0.0 if diverged else fitting.trainer.best_point["validation"],
        "curve": [point["validation"] for point in fitting.trainer.curve],
    }
