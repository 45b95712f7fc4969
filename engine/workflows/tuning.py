"""Searches for a model's best settings on a cohort's validation cases, by short trainings."""

from dataclasses import replace

from engine.errors import InputError
from engine.learning.cards import flattened
from engine.learning.loop import DivergedError
from engine.learning.search import COMMON_SPACE, opening_trials, suggest
from engine.segmenters.registry import architecture
from engine.workflows.progress import Log, Progress, silent, unlogged
from engine.workflows.runs import (
    SHORT_TRIALS,
    Run,
    TrainingRequest,
    check_request,
    list_runs,
    sole_worker,
)
from engine.workflows.training import Fitting


def tune_model(
    request: TrainingRequest, trials: int, progress: Progress = silent, log: Log = unlogged
) -> Run:
    """Runs trials until there are `trials`. Those of an earlier search of the same name count."""
    check_request("searches", request)
    short = replace(request, changes={**SHORT_TRIALS, **request.changes})
    with sole_worker("searches", request.model_name):
        start, earlier = Fitting(short), list_runs("searches").get(request.model_name)
        done = earlier.done if earlier else []
        if done and done[0]["search"] != start.identity():
            raise InputError(
                f"There is a search named '{request.model_name}' with other settings or cases. "
                "Choose another name."
            )
        space = {**COMMON_SPACE, **getattr(architecture(start.architecture).family(), "SEARCH_SPACE", {})}
        settings = flattened(start.settings)
        opening = opening_trials({key: settings[key] for key in space})
        run = Run("searches", request, max(trials, len(done)), done)
        run.save()
        while (number := len(done)) < trials:
            values = opening[number] if number < len(opening) else suggest(space, done, request.seed)
            fitting, diverged = Fitting(short, values), False
            try:
                list(fitting.epochs(_within_trial(progress, number, trials)))
            except DivergedError:
                diverged = True
            done.append(
                {
                    "search": start.identity(),
                    "values": values,
                    "only_rate_changed": number < len(opening),
                    "diverged": diverged,
                    "score": 0.0 if diverged else fitting.trainer.best_point["validation"],
                    "curve": [point["validation"] for point in fitting.trainer.curve],
                }
            )
            run.save()
            tried = ", ".join(f"{key}={value:g}" for key, value in values.items())
            log(f"Trial {number + 1} of {trials}: validation {done[-1]['score']:.3f} with {tried}")
    return run


def _within_trial(progress: Progress, number: int, trials: int) -> Progress:
    return lambda share, message: progress(
        (number + share) / trials, f"Trial {number + 1} of {trials}. {message}"
    )
