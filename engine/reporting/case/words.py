"""A case's report in words that need no glossary."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from engine.clinical.measurements import side_of
from engine.imaging.grid import bounding_box
from engine.imaging.volume import REGION_TITLES
from engine.reporting.case.report import CaseReport
from engine.reporting.features.words import plain_name
from engine.reporting.studies.estimates import Estimate, probability_text
from engine.wording import counted

ESTIMATE = "Estimate from the images"
_SIDES = {"left": "on the left", "right": "on the right", "bilateral": "on both sides"}
_CLASSES = {"LGG": "low-grade glioma", "HGG": "high-grade glioma"}
_REGIONS = {"WT": "Tumour with oedema", "TC": "Tumour core", "ET": "Enhancing tumour"}
_CHANGES = {"volume": "volume", "product": "product of diameters", "longest": "sum of longest diameters"}
_DOUBTS = {
    "trained on this patient": "It learnt from this patient, so it is flattered.",
    "outside the range": "This tumour is in part unlike those that it learnt from.",
}
_NOT_ASSESSED = "not assessed"
_MOST_LESIONS = 10


def ml_text(ml: float) -> str:
    return f"{ml:.{3 if 0 < ml < 0.05 else 1}f}"


def headline(report: CaseReport) -> str:
    one, region = report.measured, report.mask.regions[0]
    if not one.lesions:
        return "No tumour is marked in this scan. That does not rule one out."
    what = "with oedema" if region == "WT" else f"of {REGION_TITLES[region].lower()}"
    enhancing = f", of which {ml_text(one.volumes_ml['ET'])} ml enhance" if len(one.volumes_ml) == 3 else ""
    what = what if len(one.volumes_ml) > 1 or region != "WT" else "in all"
    return (
        f"{counted(one.lesion_count, 'lesion')} {_SIDES[str(one.side)]}: "
        f"{ml_text(one.volumes_ml[region])} ml {what}{enhancing}."
    )


def measurement_rows(report: CaseReport) -> list[dict[str, str]]:
    own, others = report.numbers(report.measured), [report.numbers(one) for one in report.by_model.values()]
    range_title = f"Over {len(others)} models"

    def row(
        title: str, key: str, text: Callable[[Any], str], unit: str = "", absent: str = "none"
    ) -> dict[str, str]:
        values = [one[key] for one in others if one[key] is not None]
        if values and isinstance(values[0], str | bool):
            spread = " or ".join(dict.fromkeys(map(text, values)))
        else:
            spread = (
                " to ".join(dict.fromkeys(map(text, (min(values), max(values))))) + unit if values else ""
            )
        value = absent if own[key] is None else text(own[key]) + unit
        return {"Measurement": title, "Value": value} | ({range_title: spread} if len(others) > 1 else {})

    def whole(value: float) -> str:
        return f"{value:.0f}"

    def yes(value: bool) -> str:
        return "yes" if value else "no"

    rows = [
        row(title, f"{region.lower()}_ml", ml_text, " ml", _NOT_ASSESSED)
        for region, title in _REGIONS.items()
    ]
    rows.append(row("Lesions", "lesion_count", str))
    if (left := own["left_share"]) is None:
        return rows
    absent = "none" if "ET" in report.mask.regions else _NOT_ASSESSED
    return [
        *rows,
        row("Side", "side", str),
        row("Left, right", "left_share", lambda share: f"{100 * share:.0f}", "% left")
        | {"Value": f"{round(100 * left)}%, {100 - round(100 * left)}%"},
        row("Crosses the midline", "crosses_midline", yes),
        row("Longest diameter", "longest_mm", whole, " mm", absent),
        *[row("Perpendicular to it", "perpendicular_mm", whole, " mm", absent)]
        * (report.rules != "metastasis"),
        row("Measurable by RANO", "measurable", yes, absent=absent),
    ]


def lesion_rows(report: CaseReport) -> list[dict[str, str]]:
    """The largest."""
    return [
        {"Lesion": str(number), "Side": lesion.side}
        | {f"{_REGIONS[region]} (ml)": ml_text(ml) for region, ml in lesion.volumes_ml.items()}
        | {
            "Diameters (mm)": f"{one.longest_mm:.0f} x {one.perpendicular_mm:.0f}"
            if (one := lesion.diameters)
            else ""
        }
        for number, lesion in enumerate(report.measured.lesions[:_MOST_LESIONS], 1)
    ]


def sections(report: CaseReport) -> dict[str, list[str]]:
    """By title: a first sentence that gives the answer, and then the details."""
    found = {
        "Change in size": _change(report),
        ESTIMATE: _estimate(report),
        "Where the models disagree": _disagreement(report),
        "How far to trust the outline": _track_record(report),
    }
    return {title: lines for title, lines in found.items() if lines}


def _change(report: CaseReport) -> list[str]:
    if not (change := report.change):
        return []
    category = (
        f"{change.category.capitalize()}, against {change.earlier}."
        if change.category
        else ("The size category is held back until someone has confirmed the outlines after treatment.")
    )
    volumes = [
        f"{_REGIONS[region]}: {ml_text(before)} to {ml_text(after)} ml."
        for region, (before, after) in change.volumes_ml.items()
    ]
    shares = ", ".join(
        f"{_CHANGES[name]} {'new' if share is None else f'{share:+.0%}'}"
        for name, share in change.shares.items()
    )
    basis = [f"Judged on {_REGIONS[change.region].lower()}: {shares}."] if change.region else []
    return [
        category,
        " ".join(volumes),
        *basis,
        "A size category is not a response, which also depends on steroids and the clinical state.",
    ]


def _estimate(report: CaseReport) -> list[str]:
    if not report.measured.lesions:
        return ["There is no tumour to estimate from."]
    if report.held_back:
        return ["Held back until someone has confirmed the outline.", "Cavity and blood would mislead it."]
    if not (estimate := report.estimate):
        return [report.no_estimate]
    answer, (area, low, high) = estimate.answer, estimate.auc
    name, chance = _CLASSES.get(answer, answer), estimate.probabilities[answer]
    usual = estimate.training_shares[answer]
    others = " or ".join(_CLASSES.get(one, one) for one in estimate.probabilities if one != answer)
    return [
        f"Leans to {name}: {probability_text(chance)}, against {usual:.0%} before looking.",
        *reasons(estimate),
        *(short for sign, short in _DOUBTS.items() if any(sign in notice for notice in estimate.notices)),
        f"It knows only this and {others}, and put {area:.0%} of such pairs in the right order ({low:.0%} to "
        f"{high:.0%}; {counted(estimate.patients, 'patient')}). A diagnosis needs tissue.",
    ]


def reasons(estimate: Estimate) -> list[str]:
    """The three features that pushed hardest towards the answer."""
    if not (shap := estimate.explanation):
        return []
    pushes, lines = sorted(shap.values.items(), key=lambda pair: -pair[1]), []
    for column, push in pushes:
        if push > 0 and (rank := shap.ranks.get(column)) is not None:
            where, _, what = plain_name(column).rpartition(": ")
            scan, _, filtered = where.partition(" ")
            place = "the scans together" if scan == "Fused" else "filtered " * bool(filtered) + scan
            what = what[0].lower() + what[1:].partition(" (")[0]
            standing = (
                f"{'above' if rank >= 0.5 else 'below'} that of {int(10 * max(rank, 1 - rank))} in 10 tumours"
            )
            lines.append(f"The {what}{f' on {place}' if scan else ''} is {standing}.")
    return [f"{number}. {line}" for number, line in enumerate(list(dict.fromkeys(lines))[:3], 1)]


def _disagreement(report: CaseReport) -> list[str]:
    if (votes := report.agreement) is None:
        return []
    if (box := bounding_box(votes.data)) is None:
        return ["No model marks any tumour."]
    grid, disputed = votes.grid.cropped(box), votes.data[box] == 2
    agreed_ml, disputed_ml = (
        np.count_nonzero(one) * grid.voxel_ml for one in (votes.data[box] == 1, disputed)
    )
    first = f"All mark the same {ml_text(agreed_ml)} ml; only some mark {ml_text(disputed_ml)} ml more."
    pieces, count = ndimage.label(ndimage.binary_opening(disputed, np.ones((3, 3, 3))))
    if not count:
        return [first, "That is a thin rim along the tumour's edge."]
    piece = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    places, whole = (
        np.argwhere(one) @ grid.affine[:3, :3].T + grid.affine[:3, 3] for one in (piece, votes.data[box])
    )
    offset = places.mean(axis=0) - whole.mean(axis=0)
    axis = int(np.abs(offset).argmax())
    towards = (("left", "right"), ("back", "front"), ("bottom", "top"))[axis][int(offset[axis] > 0)]
    side = _SIDES[side_of(float((report.midline.right_of(places) < 0).mean()))]
    return [
        first,
        (
            f"The largest patch, {ml_text(len(places) * grid.voxel_ml)} ml, is "
            f"{side}, towards the {towards} of the tumour."
        ),
    ]


def _track_record(report: CaseReport) -> list[str]:
    if not (record := report.track_record) or not record.dice:
        return [f"The accuracy of {report.source} has not been measured on new patients."]

    def overlap(mean: float, low: float, high: float) -> str:
        return f"{mean:.0%}" + f" ({low:.0%} to {high:.0%})" * (low == low)

    (region, first), *others = record.dice.items()
    return [
        (
            f"It overlapped the reference outline by {overlap(*first)} in "
            f"{counted(record.patients, 'new patient')}."
        ),
        f"That is for {_REGIONS[region].lower()}. "
        + " ".join(f"{_REGIONS[name]}: {overlap(*one)}." for name, one in others),
        f"Mean Dice of {report.source} with 95% intervals, on {record.source}.",
    ]
