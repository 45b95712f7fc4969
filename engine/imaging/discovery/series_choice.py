"""Gives each series of a DICOM study its role, and chooses the best where several could fill one."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from engine.imaging.dicom.series import DicomStudy, Series
from engine.imaging.dicom.series_roles import role_of_series
from engine.imaging.discovery.found import Basis, Entry
from engine.imaging.discovery.preferring import BRAIN_MM, COVERS_LESS, THICKER, Criterion, with_best
from engine.imaging.naming import SEQUENCES, has_words, read_description, spaced

_LEAST_FIELD_OF_VIEW_MM = 140
_MOST_DESCRIPTION_LETTERS = 64


def series_entries(study: DicomStudy, drawn_on: Collection[str] = ()) -> list[Entry]:
    """`drawn_on` holds the UIDs of the series that the study's masks refer to."""
    entries = _before_contrast_as_t1(_entries(study))
    contrast_orders = [_series(entry).order for entry in entries if entry.role == "t1ce"]

    def precedes_contrast(entry: Entry) -> bool:
        is_unstated_t1 = entry.role == "t1" and _states_contrast(entry) is None
        return not (is_unstated_t1 and any(order < _series(entry).order for order in contrast_orders))

    criteria = (
        Criterion(lambda entry: _series(entry).uid in drawn_on, "the mask was drawn on another"),
        Criterion(precedes_contrast, "it was scanned after the contrast was given"),
        Criterion(lambda entry: _share_of_brain(_series(entry)), COVERS_LESS),
        Criterion(lambda entry: not _series(entry).flaw(), "its slices are not one even stack"),
        Criterion(lambda entry: not _series(entry).is_reformat, "it is derived from another series"),
        Criterion(lambda entry: -round(_series(entry).step_mm, 1), THICKER),
        Criterion(lambda entry: _distortion_correction(_series(entry)), "it is not distortion-corrected"),
        Criterion(lambda entry: _slice_axis(_series(entry)) == 2, "it is not axial"),
        Criterion(lambda entry: _series(entry).order, "it was repeated later"),
    )
    for role in SEQUENCES:
        entries = with_best(entries, [entry for entry in entries if entry.role == role], criteria)
    return entries


def _entries(study: DicomStudy) -> list[Entry]:
    entries = []
    taken = Counter[str]()
    for series in sorted(study.series, key=lambda series: series.order):
        description = series.acquisition.description
        if study.identity.is_in(description, shortest=3):
            description = ""
        name = f"Series {series.number} {description[:_MOST_DESCRIPTION_LETTERS]}".strip()
        taken[name] += 1
        if taken[name] > 1:
            name = f"{name} ({taken[name]})"
        judged = role_of_series(series.acquisition)
        basis = Basis.NOTHING if judged.is_unknown else Basis.HEADER
        entries.append(Entry(name, judged.role, series=series, reason=judged.reason, basis=basis))
    return entries


def _before_contrast_as_t1(entries: Sequence[Entry]) -> list[Entry]:
    """Some scanners write the agent into every series of a study, so the descriptions go first."""
    named = [_series(entry).order for entry in entries if entry.role == "t1ce" and _states_contrast(entry)]
    reason = "from its description, and as it comes before those named as with contrast"
    corrected = []
    for entry in entries:
        if named and entry.role == "t1ce" and _series(entry).order < min(named):
            entry = replace(entry, role="t1", reason=reason)
        corrected.append(entry)
    return corrected


def _series(entry: Entry) -> Series:
    assert entry.series is not None
    return entry.series


def _states_contrast(entry: Entry) -> bool | None:
    return read_description(_series(entry).acquisition.description).has_contrast


def _slice_axis(series: Series) -> int:
    """0 for sagittal slices, 1 for coronal and 2 for axial."""
    return int(np.abs(series.normal).argmax())


def _share_of_brain(series: Series) -> float:
    depth_mm = max(series.heights_mm) - min(series.heights_mm) + series.step_mm
    field_of_view_mm = np.multiply(series.matrix, series.pixel_mm).min()
    shares = (depth_mm / BRAIN_MM[_slice_axis(series)], field_of_view_mm / _LEAST_FIELD_OF_VIEW_MM)
    return round(float(min(1.0, *shares)), 1)


def _distortion_correction(series: Series) -> int:
    """Siemens marks a corrected series DIS2D or DIS3D, and adds _ND to its uncorrected twin's name."""
    if has_words("nd", spaced(series.acquisition.description)):
        return -1
    marks = series.acquisition.image_type.split()
    if "DIS3D" in marks:
        return 3
    if "DIS2D" in marks:
        return 2
    return 0 if "ND" in marks else 1
