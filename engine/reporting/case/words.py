"""A case's report in a clinician's words."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from engine.clinical.lines import positions_of
from engine.clinical.measurements import Lesion, Side, side_at
from engine.imaging.cautions import Concern
from engine.imaging.grid import bounding_box
from engine.imaging.naming import titles
from engine.reporting.case.change_words import change_section
from engine.reporting.case.phrases import REGION_NAMES, SIDE_PHRASES, Section, diameters_text, joined, ml_text
from engine.reporting.case.report import ALL_MODELS, SOME_MODELS, CaseReport, numbers_of
from engine.reporting.studies.estimates import Estimate, likeliest_first, probability_text
from engine.wording import counted

_ESTIMATE = "Estimate from the images"
_AGREEMENT = "Agreement between models"
_ACCURACY = "Accuracy of the outline"
_CLASSES = {"LGG": "low-grade glioma", "HGG": "high-grade glioma"}
_DOUBTS = {
    Concern.SEEN_IN_TRAINING: "This patient was in its training set, which flatters it.",
    Concern.OUT_OF_RANGE: "This tumour lies partly outside its training range.",
}
_VOLUME_PHRASES = {"WT": "including oedema", "TC": "of tumour core", "ET": "of enhancing tumour"}
_DIRECTIONS = (("left", "right"), ("posterior", "anterior"), ("inferior", "superior"))
_NOT_ASSESSED = "not assessed"
_MOST_LESIONS = 10
_MOST_FEATURES = 3


def headline(report: CaseReport) -> str:
    measured = report.measured
    region = report.mask.regions[0]
    total_ml = measured.volumes_ml[region]
    if not total_ml:
        if report.version or report.is_imported:
            return "The model found no tumour. That does not rule one out."
        return "No tumour is marked in this outline. That does not rule one out."
    if not measured.lesions:
        return f"{ml_text(total_ml)} ml is marked, but {_why_uncounted(report)}."

    volumes = f"{ml_text(total_ml)} ml"
    if report.mask.regions != ("WT",):
        volumes += f" {_VOLUME_PHRASES[region]}"
    if region != "ET" and "ET" in measured.volumes_ml:
        enhancing_ml = measured.volumes_ml["ET"]
        volumes += f", {ml_text(enhancing_ml)} ml enhancing" if enhancing_ml else ", none marked as enhancing"
    return f"{_lesions_by_side(measured.lesions)}: {volumes}."


def least_lesion_text(report: CaseReport) -> str:
    least_ml = report.rules.least_lesion_ml
    return f"{least_ml:g} ml" if least_ml >= 0.1 else f"{1000 * least_ml:g} mm³"


def background_text(report: CaseReport) -> str:
    return " · ".join(f"{title}: {value}" for title, value in report.background.items())


def measurement_rows(report: CaseReport) -> list[dict[str, str]]:
    own = numbers_of(report.measured)
    by_model = [numbers_of(measured) for measured in report.findings.by_model.values()]

    def row(
        title: str, key: str, text: Callable[[Any], str], unit: str = "", absent: str = ""
    ) -> dict[str, str]:
        cells = {"Measurement": title, "Value": absent if own[key] is None else text(own[key]) + unit}
        if len(by_model) > 1:
            values = [numbers[key] for numbers in by_model if numbers[key] is not None]
            cells[f"Range over {len(by_model)} models"] = _range_text(values, text, unit)
        return cells

    rows = [
        row(name, f"{region.lower()}_ml", ml_text, " ml", _NOT_ASSESSED)
        for region, name in REGION_NAMES.items()
    ]
    rows.append(row("Lesions", "lesion_count", str))
    if not report.measured.lesions:
        return rows

    absent = "none"
    if "ET" not in report.mask.regions:
        absent = _NOT_ASSESSED
    elif any(focus.cavity is not None for focus in report.measured.foci):
        absent = "rim of a cavity"
    left_percent = round(100 * own["left_share"])
    shares = row("Left, right", "left_share", lambda share: f"{100 * share:.0f}", "% left")
    shares["Value"] = f"{left_percent}%, {100 - left_percent}%"
    return [
        *rows,
        row("Side, by volume", "side", str),
        shares,
        row("Crosses the midline", "crosses_midline", _yes_or_no),
        row("Longest diameter", "longest_mm", "{:.0f}".format, " mm", absent),
        row("Perpendicular", "perpendicular_mm", "{:.0f}".format, " mm", absent),
        row("Measurable (RANO)", "measurable", _yes_or_no, absent=absent),
    ]


def lesion_rows(report: CaseReport) -> list[dict[str, str]]:
    """A row for each of the largest lesions."""
    counted_region = report.rules.counted_region
    without_oedema = counted_region != "WT" and counted_region in report.mask.regions
    rows = []
    for number, lesion in enumerate(report.measured.lesions[:_MOST_LESIONS], 1):
        row = {"Lesion": str(number), "Side": str(lesion.side)}
        for region, ml in lesion.volumes_ml.items():
            if region != "WT" or not without_oedema:
                row[f"{REGION_NAMES[region]} (ml)"] = ml_text(ml)
        row["Diameters"] = diameters_text(lesion.diameters) if lesion.diameters else ""
        rows.append(row)
    return rows


def sections(report: CaseReport) -> list[Section]:
    found = [
        change_section(report.change, report.source) if report.change else None,
        _estimate(report),
        _agreement(report),
        _accuracy(report),
    ]
    return [section for section in found if section]


def _why_uncounted(report: CaseReport) -> str:
    region = report.rules.counted_region
    if report.measured.volumes_ml.get(region) == 0:
        return f"no {REGION_NAMES[region].lower()}, so no lesion is counted"
    return f"no part reaches the {least_lesion_text(report)} that counts as a lesion"


def _lesions_by_side(lesions: Sequence[Lesion]) -> str:
    total = counted(len(lesions), "lesion")
    counts = Counter(lesion.side for lesion in lesions)
    if len(counts) == 1:
        return f"{total} {SIDE_PHRASES[lesions[0].side]}"
    if counts == {Side.LEFT: 1, Side.RIGHT: 1}:
        return f"{total}, one on each side"
    return f"{total}, {joined([f'{count} {SIDE_PHRASES[side]}' for side, count in counts.items()])}"


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _range_text(values: Sequence[Any], text: Callable[[Any], str], unit: str) -> str:
    if not values:
        return ""
    if isinstance(values[0], str | bool):
        return " or ".join(dict.fromkeys(map(text, values)))
    return " to ".join(dict.fromkeys([text(min(values)), text(max(values))])) + unit


def _estimate(report: CaseReport) -> Section:
    if not report.measured.lesions:
        return Section(_ESTIMATE, "No estimate, since no lesion is outlined.")
    if report.reason_held_back:
        return Section(_ESTIMATE, "Held back.", [report.reason_held_back])
    estimate = report.estimate
    if not estimate:
        return Section(_ESTIMATE, report.no_estimate)

    classes = ", ".join(
        f"{_CLASSES.get(name, name)} {probability_text(probability)}"
        for name, probability in likeliest_first(estimate)
    )
    auc, low, high = estimate.auc
    concerns = {caution.concern for caution in estimate.cautions}
    return Section(
        _ESTIMATE,
        f"{classes[0].upper()}{classes[1:]}.",
        [
            f"AUC {auc:.2f} (95% CI {low:.2f} to {high:.2f}), {counted(estimate.patients, 'patient')}.",
            *(text for concern, text in _DOUBTS.items() if concern in concerns),
            "It considers no other diagnosis. A diagnosis needs tissue.",
        ],
        small_print=[f"By {estimate.classifier}.", estimate.scope, *estimate.notices, *_features(estimate)],
    )


def _features(estimate: Estimate) -> list[str]:
    """Those that pushed hardest towards the likeliest class, by the names that papers give them."""
    explanation = estimate.explanation
    if not explanation or explanation.explained_class != estimate.answer:
        return []
    parts = []
    for name in sorted(explanation.values, key=explanation.values.__getitem__, reverse=True):
        rank = explanation.ranks.get(name)
        if explanation.values[name] > 0 and rank is not None:
            parts.append(f"{name.replace('_', ' ')} (centile {100 * rank:.0f})")
    if not parts:
        return []
    return [f"The features with the largest SHAP values: {joined(parts[:_MOST_FEATURES])}."]


def _agreement(report: CaseReport) -> Section | None:
    votes = report.findings.agreement
    if votes is None:
        return None
    box = bounding_box(votes.data)
    if box is None:
        return Section(_AGREEMENT, "None of the models found a tumour.")
    grid = votes.grid.cropped(box)
    labels = votes.data[box]
    disputed = labels == SOME_MODELS
    agreed_ml = np.count_nonzero(labels == ALL_MODELS) * grid.voxel_ml
    disputed_ml = np.count_nonzero(disputed) * grid.voxel_ml
    answer = f"The models agree on {ml_text(agreed_ml)} ml, and differ on {ml_text(disputed_ml)} ml."

    patches, count = ndimage.label(ndimage.binary_opening(disputed, np.ones((3, 3, 3))))
    if not count:
        return Section(_AGREEMENT, answer, ["No disputed part is 3 voxels thick."] if disputed_ml else [])
    largest = positions_of(patches == np.bincount(patches.ravel())[1:].argmax() + 1, grid)
    place = SIDE_PHRASES[side_at(largest, report.findings.midline)]
    if agreed_ml:
        offset = largest.mean(axis=0) - positions_of(labels == ALL_MODELS, grid).mean(axis=0)
        axis = int(np.abs(offset).argmax())
        backwards, forwards = _DIRECTIONS[axis]
        direction = forwards if offset[axis] > 0 else backwards
        place += f", {direction} {'of' if axis == 0 else 'to'} the tumour's centre"
    detail = f"The largest disputed part, {ml_text(len(largest) * grid.voxel_ml)} ml, is {place}."
    return Section(_AGREEMENT, answer, [detail])


def _accuracy(report: CaseReport) -> Section:
    record = report.track_record
    if not report.version:
        checked = "It has been confirmed." if report.confirmed else "It has not been confirmed here."
        return Section(_ACCURACY, f"The outline is from {report.source}; its accuracy is unknown.", [checked])
    if not record or not record.dice:
        sequences = titles(report.case.sequences)
        return Section(_ACCURACY, f"The accuracy of {report.source} has not been measured on {sequences}.")

    (region, dice), *others = record.dice.items()
    details = [f"{REGION_NAMES[name]} {_dice_text(*values)}." for name, values in others]
    return Section(
        _ACCURACY,
        f"Mean Dice {_dice_text(*dice)} for {REGION_NAMES[region].lower()}.",
        [
            *([" ".join(details)] if details else []),
            f"{report.source}, on {record.patients} {record.source}.",
        ],
    )


def _dice_text(mean: float, low: float, high: float) -> str:
    return f"{mean:.2f}" if math.isnan(low) else f"{mean:.2f} (95% CI {low:.2f} to {high:.2f})"
