"""Corrects a stored case's mask by strokes, and keeps the result beside the masks that it has."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from db import cases
from db.cases import CaseEdit
from engine.clinical.measurements import assessable
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.naming import REFERENCE
from engine.imaging.preprocessing.preparation import prepare
from engine.imaging.strokes import Stroke
from engine.imaging.volume import REGIONS, LabelMap
from engine.segmenters.scribble import Scribbler
from engine.workflows.cases.store import StoredCase, get_case, load_case, load_mask, warnings_of
from engine.workflows.cases.writing import (
    add_case_mask,
    find_case_mask,
    is_about_reference,
    replace_reference,
    set_warnings,
)
from engine.workflows.models.catalogue import CaseMaskKind
from engine.workflows.segmentation.run import ensure_scores

ASSISTED = Caution(
    Concern.ASSISTED_REFERENCE, "The reference was drawn with a model's help, which flatters models like it."
)
MAX_STROKES = 200

Strokes = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class _Step:
    stroke: str
    """As JSON. Empty for the mask that drawing started from."""
    mask: LabelMap


def corrected_mask(case_id: int, start_file: str | None, strokes: Strokes) -> LabelMap:
    """The mask after all the strokes, cropped to what is labelled."""
    if len(strokes) > MAX_STROKES:
        raise InputError(
            f"There are over {MAX_STROKES} strokes. Save the mask, and go on from the saved one."
        )
    folder = get_case(case_id).folder
    history = _history(case_id, folder, start_file)
    keys = [json.dumps(stroke, sort_keys=True) for stroke in strokes]
    while [step.stroke for step in history[1:]] != keys[: len(history) - 1]:
        history.pop()  # a stroke that was undone

    case, scribbler = _scribbler(case_id, folder)
    start = history[0].mask
    drawn = [_within_regions(Stroke(**stroke), start) for stroke in strokes]
    for at in range(len(history) - 1, len(strokes)):
        so_far = history[-1].mask.on(case.grid)
        mask = scribbler.apply(so_far, drawn[: at + 1], from_nothing=not start.data.any())
        history.append(_Step(keys[at], mask.cropped()))
    return history[-1].mask


def _within_regions(stroke: Stroke, start: LabelMap) -> Stroke:
    """A mask of one region has one label, whatever tissue is drawn."""
    if len(start.regions) == 1 and stroke.label:
        return replace(stroke, label=int(REGIONS[start.regions[0]][0]))
    return stroke


def save_correction(case_id: int, start_file: str | None, strokes: Strokes, *, as_reference: bool) -> str:
    """Gives the new mask's name."""
    row = get_case(case_id)
    mask = corrected_mask(case_id, start_file, strokes).on(_scribbler(case_id, row.folder)[0].grid)
    return keep_correction(row, mask, as_reference=as_reference)


def keep_correction(row: StoredCase, mask: LabelMap, *, as_reference: bool) -> str:
    """Keeps and confirms a mask on the case's grid. A reference that it replaces is kept as a mask too."""
    with cases.editing(row) as edit:
        # A job that is run again after a crash finds the mask that it had saved.
        correction = find_case_mask(edit, mask, CaseMaskKind.CORRECTED)
        correction = correction or add_case_mask(edit, CaseMaskKind.CORRECTED, mask)
        if as_reference:
            _make_reference(edit, mask, correction.model)
        edit.row.confirmed_mask = correction.file
    if REFERENCE in edit.row.files:
        ensure_scores(edit.row, load_mask(edit.row, edit.row.files[REFERENCE]["stored"]))
    return correction.model


def _make_reference(edit: CaseEdit, mask: LabelMap, name: str) -> None:
    replace_reference(edit, mask, name)
    # Named so even if it equals the reference so far, since that name keeps imports from replacing it.
    edit.row.files = {**edit.row.files, REFERENCE: {**edit.row.files[REFERENCE], "uploaded": name}}
    edit.row.assumed_scheme = None
    of_scans = [warning for warning in warnings_of(edit.row) if not is_about_reference(warning)]
    set_warnings(edit.row, [*of_scans, ASSISTED])


@lru_cache(maxsize=3)
def _scribbler(case_id: int, folder: str) -> tuple[Case, Scribbler]:
    case = load_case(get_case(case_id))
    scribbler = Scribbler(prepare(case))
    # PyTorch sets up its optimisers on their first use, which the first stroke should not wait for.
    middle = case.grid.affine[:3] @ [*np.divide(case.grid.shape, 2), 1]
    scribbler.apply(LabelMap.blank(case.grid), [Stroke(1, [middle.tolist()], [0, 0, 1])])
    return case, scribbler


@lru_cache(maxsize=8)
def _history(case_id: int, folder: str, start_file: str | None) -> list[_Step]:
    """The mask at first and after each stroke, so that a new stroke, or an undo, costs one step."""
    case, _ = _scribbler(case_id, folder)
    start = (
        load_mask(get_case(case_id), start_file)
        if start_file
        else assessable(LabelMap.blank(case.grid), case)
    )
    return [_Step("", start.cropped())]
