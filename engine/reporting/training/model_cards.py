"""Models and searches in words."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from engine.learning.cards import Card
from engine.wording import counted


def dice_text(dice: Mapping[str, float]) -> str:
    return ", ".join(f"{region} {value:.3f}" for region, value in dice.items())


def card_facts(card: Card) -> dict[str, str]:
    minutes = card.training_seconds / 60
    digits = 1 if minutes < 10 else 0
    facts = {
        "Validation Dice": f"{dice_text(card.validation_dice)} (n = {card.validation_count})",
        "Trained on": f"{counted(card.training_count, 'case')}; {card.preset} preset, seed {card.seed}",
        "Fine-tuned from": card.fine_tuned_from,
        "Budget": f"{card.steps:,} steps; {minutes:.{digits}f} minutes on {card.hardware}",
        "Weights": f"Those of epoch {card.best_epoch}; version {card.version}",
        "Data": card.data_terms,
    }
    return {name: text for name, text in facts.items() if text}


def facts_html(facts: Mapping[str, str]) -> str:
    pairs = "".join(f"<dt>{escape(name)}</dt><dd>{escape(text)}</dd>" for name, text in facts.items())
    return f'<dl class="facts">{pairs}</dl>'


def search_headline(trials: Sequence[Mapping[str, Any]]) -> str:
    number, best = max(enumerate(trials, 1), key=lambda numbered: numbered[1]["score"])
    if number == 1:
        return f"No trial beat the starting settings, at a validation Dice of {best['score']:.3f}."
    return (
        f"Trial {number} of {len(trials)} is best, at a validation Dice of {best['score']:.3f} "
        f"against {trials[0]['score']:.3f} for the starting settings."
    )


def trial_rows(trials: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {
            "Trial": number,
            "Validation Dice": round(trial["score"], 3),
            **trial["values"],
            "Diverged": trial["diverged"],
        }
        for number, trial in enumerate(trials, 1)
    ]
