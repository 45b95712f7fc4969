"""Learning curves, and what a search found."""

from collections.abc import Mapping, Sequence
from typing import Any

from engine.imaging.volume import REGION_TITLES
from engine.learning.search import LEARNING_RATE
from engine.reporting import palette
from engine.reporting.figures import ACCENT, QUIET, Figure, figure, line, titled

Trials = Sequence[Mapping[str, Any]]
_RATE_COLOURS = ("#9ECAE1", "#4292C6", "#08519C", "#041F45")


def _epoch_axis(count: int) -> dict[str, Any]:
    return titled("Epoch", dtick=1 if count < 12 else None)


def learning_curve(curve: Sequence[Mapping[str, float]]) -> Figure:
    epochs = [point["epoch"] for point in curve]
    traces = [
        line(title, epochs, [point[region] for point in curve], palette.REGION_COLOURS[region])
        for region, title in REGION_TITLES.items()
        if region in curve[0]
    ]
    loss = line("Training loss", epochs, [point["loss"] for point in curve], QUIET, yaxis="y2")
    loss["line"]["dash"] = "dot"
    right = titled(
        "Training loss",
        overlaying="y",
        side="right",
        tickmode="auto",
        showgrid=False,
        rangemode="tozero",
        automargin=True,
    )
    return figure(
        [*traces, loss], _epoch_axis(len(curve)), titled("Validation Dice", range=[0, 1]), yaxis2=right
    )


def rate_sensitivity(trials: Trials) -> Figure:
    """Figure 5 of the spectral-spatial paper: trainings that differ in nothing but the learning rate."""
    swept = [trial for trial in trials if trial["only_rate_changed"]]
    swept.sort(key=lambda trial: trial["values"][LEARNING_RATE])
    traces = []
    for trial, colour in zip(swept, _RATE_COLOURS, strict=False):
        name = f"Rate {trial['values'][LEARNING_RATE]:g}"
        if trial["diverged"]:
            name += " (diverged)"
        traces.append(line(name, range(1, len(trial["curve"]) + 1), trial["curve"], colour))
    epochs = max(len(trial["curve"]) for trial in trials)
    return figure(traces, _epoch_axis(epochs), titled("Validation Dice", rangemode="tozero"), showlegend=True)


def trials_by_rate(trials: Trials) -> Figure:
    rates = [trial["values"][LEARNING_RATE] for trial in trials]
    scores = [trial["score"] for trial in trials]
    names = [f"Trial {number}" for number in range(1, len(trials) + 1)]
    points = line("", rates, scores, ACCENT, mode="markers", text=names, marker={"size": 9, "color": ACCENT})
    return figure(
        [points], titled("Learning rate", type="log", dtick=1), titled("Validation Dice of each trial")
    )
