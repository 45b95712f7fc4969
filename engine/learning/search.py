"""Bayesian search over a model's settings, with Optuna's Gaussian process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

LEARNING_RATE = "recipe.learning_rate"
SENSITIVITY_RATES = (0.1, 0.01, 0.005)
"""Those of figure 5 in the spectral-spatial paper."""
_TRIALS_BEFORE_MODELLING, _WAVE = 6, 3


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    logarithmic: bool = False


COMMON_SPACE = {LEARNING_RATE: Span(1e-4, 0.1, logarithmic=True), "recipe.weight_decay": Span(0, 0.3)}


def opening_trials(start: Mapping[str, float]) -> list[dict[str, float]]:
    """The settings as they are, then with nothing changed but the learning rate."""
    rates = dict.fromkeys((start[LEARNING_RATE], *SENSITIVITY_RATES))
    return [{**start, LEARNING_RATE: rate} for rate in rates]


def next_wave(
    space: Mapping[str, Span], start: Mapping[str, float], done: Sequence[Mapping[str, Any]], seed: int
) -> list[dict[str, float]]:
    """The values of the trials that can run side by side now. A search is the same on one machine or many.

    Within a wave, each suggestion takes the earlier ones for failures, and so looks elsewhere.
    """
    modelled = len(done) - _TRIALS_BEFORE_MODELLING
    first, size = (len(done) - modelled % _WAVE, _WAVE) if modelled >= 0 else (0, _TRIALS_BEFORE_MODELLING)
    wave, worst = (
        [] if first else opening_trials(start),
        min((one["score"] for one in done[:first]), default=0.0),
    )
    while len(wave) < size:
        wave.append(
            suggest(space, [*done[:first], *({"values": values, "score": worst} for values in wave)], seed)
        )
    return wave[len(done) - first :]


def suggest(space: Mapping[str, Span], trials: Sequence[Mapping[str, Any]], seed: int) -> dict[str, float]:
    """The values to try next. It depends on its arguments alone, so a resumed search is the same search."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions: dict[str, Any] = {}
    for key, span in space.items():
        tried = [trial["values"][key] for trial in trials]  # the user's own starting point may lie outside
        low, high = min([span.low, *tried]), max([span.high, *tried])
        distributions[key] = optuna.distributions.FloatDistribution(low, high, log=span.logarithmic)
    sampler = optuna.samplers.GPSampler(
        n_startup_trials=_TRIALS_BEFORE_MODELLING, seed=(1000 * seed + len(trials)) % 2**32
    )
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=trial["values"], distributions=distributions, value=trial["score"])
        for trial in trials
    )
    return {key: float(f"{value:.3g}") for key, value in study.ask(distributions).params.items()}
