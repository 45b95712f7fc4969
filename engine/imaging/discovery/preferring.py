"""Chooses among several files or series that could fill one role, and says why."""

import re
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.imaging import vocabulary as words
from engine.imaging.discovery.found import Entry
from engine.imaging.formats.images import open_image
from engine.imaging.naming import (
    REFERENCE,
    SEQUENCES,
    has_words,
    identifying_words,
    spaced,
    stem,
)

BRAIN_MM = (120, 150, 115)
"""What a scan must span to hold a small adult brain: left to right, front to back, and bottom to top."""
COVERS_LESS = "it covers less of the brain"
THICKER = "its slices are thicker"


@dataclass(frozen=True)
class Criterion:
    merit: Callable[[Entry], Any]
    """Higher is better."""
    shortcoming: str
    """What is said of an entry that loses by it."""


def with_best(
    entries: Sequence[Entry], rivals: Sequence[Entry], criteria: Sequence[Criterion]
) -> list[Entry]:
    """Leaves out the rivals that lose, a criterion at a time. A tie remains, for the user to settle."""
    losers = {}
    for criterion in criteria:
        if len(rivals) < 2:
            break
        merits = [criterion.merit(entry) for entry in rivals]
        for entry, merit in zip(rivals, merits, strict=True):
            if merit < max(merits):
                losers[id(entry)] = entry.left_out(criterion.shortcoming)
        rivals = [entry for entry in rivals if id(entry) not in losers]
    return [losers.get(id(entry), entry) for entry in entries]


def with_best_files(entries: Sequence[Entry], *, of_one_patient: bool = False) -> list[Entry]:
    """Files are rivals only if their names differ in nothing but description, as t1 and t1_bias do."""
    entries = _with_best_mask(entries)
    masks = [entry for entry in entries if entry.role == REFERENCE]
    criteria = (
        Criterion(partial(_goes_with, masks), "the mask goes with another copy"),
        Criterion(lambda entry: -len(_processing(entry)), "it is a processed copy"),
        Criterion(_names_its_weighting, "its name does not say its weighting"),
        Criterion(lambda entry: _geometry(entry)[0], COVERS_LESS),
        Criterion(lambda entry: -_geometry(entry)[1], THICKER),
        Criterion(lambda entry: has_words(words.AXIAL, _words(entry)), "it is not axial"),
        Criterion(_run, "it was repeated later"),
    )
    for role in SEQUENCES:
        rivals = [entry for entry in entries if entry.role == role]
        if len(rivals) > 1 and (of_one_patient or _differ_only_in_description(rivals)):
            entries = with_best(entries, rivals, criteria)
    return entries


def _with_best_mask(entries: Sequence[Entry]) -> list[Entry]:
    masks = [entry for entry in entries if entry.role == REFERENCE]
    if all(entry.label for entry in masks):
        return list(entries)
    criteria = []
    # A 'tumour' beside an 'oedema' may be either the whole or the core, so that is left to the user.
    if any(map(_is_whole_mask, masks)):
        criteria.append(Criterion(_is_whole_mask, "another file holds the whole mask"))
    if _differ_only_in_description(masks) and not any(entry.label for entry in masks):
        corrected = rf"{words.BY_HAND}|corrected"
        criteria += [
            Criterion(lambda entry: has_words(corrected, _words(entry)), "another was corrected by hand"),
            Criterion(lambda entry: -len(_processing(entry)), "it is a processed copy"),
        ]
    return with_best(entries, masks, criteria)


def _is_whole_mask(entry: Entry) -> bool:
    text = _words(entry)
    if entry.label or not (entry.is_dicom_mask or has_words(words.MASK, spaced(entry.name))):
        return False
    return not has_words(words.TUMOUR, text) or has_words(r"seg[a-z]*", text)


def _differ_only_in_description(entries: Sequence[Entry]) -> bool:
    return len({identifying_words(entry.path.name) for entry in entries}) == 1


def _words(entry: Entry) -> str:
    return spaced(stem(entry.path.name))


def _processing(entry: Entry) -> set[str]:
    return {word for word in spaced(str(entry.path)).split() if has_words(f"^(?:{words.PROCESSED})$", word)}


def _goes_with(masks: Collection[Entry], entry: Entry) -> bool:
    marks_of_masks = [_processing(mask) - {"corrected"} for mask in masks]
    return any(marks and marks == _processing(entry) for marks in marks_of_masks)


def _names_its_weighting(entry: Entry) -> bool:
    return has_words(rf"{words.T1}|{words.T2}|{words.FLAIR}", spaced(entry.name))


def _run(entry: Entry) -> int:
    run = re.search(r"_run-(\d+)", entry.path.name)
    return int(run[1]) if run else 0


def _geometry(entry: Entry) -> tuple[float, float]:
    """The share of a brain that it can hold, and its slices' distance in mm."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            file = entry.on_disk(Path(scratch))
            grid = open_image(file.path, file.name).grid
        except InputError:
            return 0.0, np.inf
    extent_mm = np.abs(grid.affine[:3, :3]) @ grid.shape
    share = min(1.0, *(extent_mm / BRAIN_MM))
    return round(float(share), 1), round(float(grid.spacing_mm.max()), 1)
