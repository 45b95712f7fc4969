"""Bayesian search over a model's settings, with Optuna's Gaussian process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

LEARNING_RATE = "recipe.learning_rate"
SENSITIVITY_RATES = (0.1, 0.01, 0.005)
"""Those of figure 5 in the spectral-spatial paper."""
_TRIALS_BEFORE_MODELLING = 6
_WAVE = 3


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
    if len(done) < _TRIALS_BEFORE_MODELLING:
        wave_start = 0
        size = _TRIALS_BEFORE_MODELLING
        wave = opening_trials(start)
    else:
        wave_start = len(done) - (len(done) - _TRIALS_BEFORE_MODELLING) % _WAVE
        size = _WAVE
        wave = []
    earlier = done[:wave_start]
    worst = min((trial["score"] for trial in earlier), default=0.0)
    while len(wave) < size:
        assumed = [{"values": values, "score": worst} for values in wave]
        wave.append(suggest(space, [*earlier, *assumed], seed))
    return wave[len(done) - wave_start :]


def suggest(space: Mapping[str, Span], trials: Sequence[Mapping[str, Any]], seed: int) -> dict[str, float]:
    """The values to try next. It depends on its arguments alone, so a resumed search is the same search."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions: dict[str, Any] = {}
    for key, span in space.items():
        tried = [trial["values"][key] for trial in trials]  # the user's own starting point may lie outside
        low = min([span.low, *tried])
        high = max([span.high, *tried])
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
