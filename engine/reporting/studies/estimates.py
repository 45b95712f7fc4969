"""A classifier's answer for one case, in words."""

from collections.abc import Mapping, Sequence
from typing import Any


def chance_text(chance: float) -> str:
    """Never certain: a few dozen patients cannot calibrate the last per cent."""
    return "over 99%" if chance > 0.99 else "under 1%" if chance < 0.01 else f"{chance:.0%}"


def estimate_text(estimate: Mapping[str, Any]) -> str:
    answer, chances = estimate["answer"], estimate["probabilities"]
    text = ", ".join(
        f"{name} {chance_text(chance)}" for name, chance in sorted(chances.items(), key=lambda pair: -pair[1])
    )
    if chances[answer] == max(chances.values()):
        return f"{text}."
    return (
        f"{text}. It leans to {answer}, which was only {estimate['training_shares'][answer]:.0%} "
        f"of its training patients."
    )


def diagnosis_headline(diagnosis: Mapping[str, Any]) -> str:
    estimates = list(diagnosis["models"].values())
    if not estimates:
        return f"No classifier was trained on input like {diagnosis['case']}."
    answers = list(dict.fromkeys(one["answer"] for one in estimates))
    counts = ", and ".join(
        f"{sum(one['answer'] == answer for one in estimates)} to {answer}" for answer in answers
    )
    if len(estimates) == 1:
        return f"For {diagnosis['case']}: {estimate_text(estimates[0])}"
    return (
        f"Of {len(estimates)} classifiers for {diagnosis['case']}, {counts.replace(' to ', ' lean to ', 1)}."
    ).replace(" 1 lean ", " 1 leans ")


def estimate_rows(diagnoses: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"case": one["case"], "classifier": name, "answer": estimate["answer"]}
        | {f"probability_{label}": chance for label, chance in estimate["probabilities"].items()}
        | {"notices": " ".join([estimate["scope"], *estimate["notices"]])}
        for one in diagnoses
        for name, estimate in one["models"].items()
    ] + [
        {"case": one["case"], "classifier": name, "notices": reason}
        for one in diagnoses
        for name, reason in one["not_offered"].items()
    ]
