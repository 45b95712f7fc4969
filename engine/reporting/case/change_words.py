"""The change over a patient's visits: in words, as rows and as data."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from engine.clinical.change import Category, Change, FollowedLesion, Measure, Trend
from engine.imaging.details import Treatment
from engine.reporting.case.phrases import REGION_NAMES, SIDE_PHRASES, Section, diameters_text, joined, ml_text
from engine.reporting.studies.estimates import reason_to_hold_back

TITLE = "Change in size"
_MEASURES = {
    Measure.VOLUME: "volume",
    Measure.PRODUCT: "product of diameters",
    Measure.LONGEST: "sum of longest diameters",
}
_MOST_NAMED = 3


def unconfirmed_visits(change: Change) -> list[int]:
    """The indices of the visits for which the size category is held back."""
    return [
        index
        for index, visit in enumerate(change.visits)
        if reason_to_hold_back(visit.case.details, confirmed=visit.confirmed)
    ]


def visit_label(change: Change, index: int) -> str:
    """For a column or a picture."""
    date = change.visits[index].date
    return date.isoformat() if date else f"Visit {index + 1}"


def visit_phrase(change: Change, index: int) -> str:
    """For a sentence."""
    date = change.visits[index].date
    if index == len(change.visits) - 1:
        return "this scan"
    if date:
        return f"the scan of {date}"
    return "the earlier scan" if len(change.visits) == 2 else f"visit {index + 1}"


def change_section(change: Change, reported_outline: str) -> Section:
    details = [_volumes(change), _outlines(change, reported_outline)]
    if unconfirmed_visits(change):
        return Section(TITLE, _held_back(change), details)
    shares = [_shares(change)] if change.trends else []
    return Section(
        TITLE,
        _answer(change),
        [*shares, *details, *_resection(change), "A size category, not a response assessment."],
        small_print=[_method(change)],
    )


def visit_rows(change: Change) -> list[dict[str, str]]:
    """A column for each visit; a row for each volume, and for each lesion that is followed."""
    labels = [visit_label(change, index) for index in range(len(change.visits))]
    if len(set(labels)) < len(labels):
        labels = [f"{number}: {label}" for number, label in enumerate(labels, 1)]
    rows = {
        REGION_NAMES[region]: [f"{ml_text(ml)} ml" for ml in volumes]
        for region, volumes in change.volumes_ml.items()
    }
    for number, lesion in enumerate(change.lesions, 1):
        sizes = [_size_at(lesion, index) for index in range(len(labels))]
        rows[f"{number}. {_role(lesion)}, {lesion.side}"] = sizes
    return [{"Measurement": title, **dict(zip(labels, cells, strict=True))} for title, cells in rows.items()]


def change_to_dict(change: Change) -> dict[str, Any]:
    """With the keys that the manual lists."""
    earlier = change.compared_with
    return {
        "earlier": visit_phrase(change, earlier),
        "volumes_ml": {region: [ml[earlier], ml[-1]] for region, ml in change.volumes_ml.items()},
        "shares": {trend.measure.value: trend.share_since(earlier) for trend in change.trends},
        "region": change.region,
        "category": None if unconfirmed_visits(change) else change.category.value,
        "new_lesions": len(change.new_lesions),
        "from_baseline": {trend.measure.value: trend.share_since(0) for trend in change.trends},
        "from_nadir": {trend.measure.value: trend.share_since(trend.nadir) for trend in change.trends},
        "visits": [
            {
                "date": visit.date.isoformat() if visit.date else None,
                "mask": visit.outline,
                "volumes_ml": {region: ml[index] for region, ml in change.volumes_ml.items()},
            }
            for index, visit in enumerate(change.visits)
        ],
        "lesions": [asdict(lesion) for lesion in change.lesions],
    }


def _held_back(change: Change) -> str:
    waiting = unconfirmed_visits(change)
    scans = joined([visit_phrase(change, index) for index in waiting])
    if any(reason_to_hold_back(change.visits[index].case.details, confirmed=True) for index in waiting):
        return f"The size category is held back: the tumour type or treatment of {scans} is not understood."
    return f"The size category is held back until the outline after treatment is confirmed on {scans}."


def _answer(change: Change) -> str:
    if change.category is Category.NOT_COMPARABLE:
        if not change.volumes_ml:
            return "Not comparable: the outlines have no region in common."
        unaligned = [index for index, visit in enumerate(change.visits) if visit.motion is None]
        scans = joined([visit_phrase(change, index) for index in unaligned])
        return f"Not comparable: {scans} could not be registered to this one."
    if change.category is Category.TOO_SMALL:
        return "Too small to measure: there is no measurable disease to follow."
    against = _reference(change, change.compared_with)
    if change.new_lesions:
        noun = "a new lesion" if len(change.new_lesions) == 1 else f"{len(change.new_lesions)} new lesions"
        since = visit_phrase(change, change.compared_with)
        return f"Larger: {noun} since {since} ({_lesions_text(change.new_lesions)})."
    if change.category is Category.MIXED:
        return f"Mixed: volume and diameters disagree, against {against}."
    if change.deciding is None:
        grown = [lesion for lesion in change.lesions if lesion.has_grown]
        return f"Larger: growth outside the baseline's target lesions (now {_lesions_text(grown)})."
    share = _share_text(change.deciding, change.compared_with)
    return f"{change.category.capitalize()}: {share} from {against}."


def _reference(change: Change, index: int) -> str:
    """Among several visits, which of them it is matters."""
    phrase = visit_phrase(change, index)
    if len(change.visits) == 2:
        return phrase
    trend = change.deciding
    is_nadir = trend is not None and index == trend.nadir and trend.sizes[-1] >= trend.sizes[index]
    return f"the nadir ({phrase})" if is_nadir else f"the baseline ({phrase})"


def _share_text(trend: Trend, since: int) -> str:
    share = trend.share_since(since)
    if share is None:
        return f"{_MEASURES[trend.measure]} {'up from nothing' if trend.sizes[-1] else 'still nothing'}"
    percent = round(100 * share)
    return f"{_MEASURES[trend.measure]} {percent:+}%" if percent else f"{_MEASURES[trend.measure]} 0%"


def _shares(change: Change) -> str:
    region = REGION_NAMES[str(change.region)]
    from_baseline = ", ".join(_share_text(trend, 0) for trend in change.trends)
    if not any(trend.nadir for trend in change.trends):
        return f"{region}: {from_baseline}."
    from_nadir = ", ".join(_share_text(trend, trend.nadir) for trend in change.trends)
    return f"{region}, from baseline: {from_baseline}. From the nadir: {from_nadir}."


def _volumes(change: Change) -> str:
    earlier = change.compared_with
    parts = [
        f"{REGION_NAMES[region]} {ml_text(ml[earlier])} to {ml_text(ml[-1])} ml."
        for region, ml in change.volumes_ml.items()
        if region != "TC" or len(change.volumes_ml) < 3
    ]
    return " ".join(parts)


def _outlines(change: Change, reported_outline: str) -> str:
    names = [visit.outline for visit in change.visits]
    if len(set(names)) > 1:
        parts = [f"{name} on {visit_phrase(change, index)}" for index, name in enumerate(names)]
        return f"Outlines: {joined(parts)}."
    sentence = f"Outlines: {names[0]} on {'both scans' if len(names) == 2 else 'every scan'}"
    if names[-1] != reported_outline:
        sentence += f", not {reported_outline}, to compare like with like"
    return f"{sentence}."


def _resection(change: Change) -> list[str]:
    """From the last scan that is known to be from before treatment to the first from after it."""
    treatments = [visit.case.details.treatment for visit in change.visits]
    steps = list(pairwise(treatments))
    if not change.region or (Treatment.UNTREATED, Treatment.TREATED) not in steps:
        return []
    index = steps.index((Treatment.UNTREATED, Treatment.TREATED))
    before, after = change.volumes_ml[change.region][index : index + 2]
    if after >= before:
        return []
    percent = int(100 * (1 - after / before))  # rounded down, so that 100% means that nothing is left
    residual = f"{ml_text(after)} of {ml_text(before)} ml of {REGION_NAMES[change.region].lower()} left"
    return [f"Extent of resection, if the treatment was surgery: {percent}% ({residual})."]


def _method(change: Change) -> str:
    if change.visits[-1].criteria.rules.bidimensional:
        thresholds = (
            "RANO 2.0: larger from +40% volume or +25% product over the nadir, "
            "and smaller from -65% or -50% under the baseline."
        )
    else:
        thresholds = (
            "RANO-BM: larger from +20% of the sum over the nadir, with one lesion 5 mm longer, "
            "and smaller from -30% under the baseline."
        )
    return (
        f"{thresholds} A new measurable lesion is growth. Earlier scans are registered to this one, and "
        "measured in its axial planes. A response also depends on steroids and the clinical state."
    )


def _lesions_text(lesions: list[FollowedLesion]) -> str:
    parts = [f"{_size_at(lesion, -1)} {SIDE_PHRASES[lesion.side]}" for lesion in lesions[:_MOST_NAMED]]
    if len(lesions) > _MOST_NAMED:
        parts.append(f"{len(lesions) - _MOST_NAMED} more")
    return joined(parts)


def _size_at(lesion: FollowedLesion, visit: int) -> str:
    diameters = lesion.diameters[visit]
    if diameters:
        return diameters_text(diameters)
    return "not measurable" if lesion.present[visit] else "not found"


def _role(lesion: FollowedLesion) -> str:
    if lesion.is_new:
        return "New"
    return "Target" if lesion.is_target else "Non-target"
