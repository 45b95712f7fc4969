"""Corrects a stored case's mask by strokes, and keeps the result beside the masks that it has."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from db import cases, predictions
from engine.errors import InputError
from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.formats.masks import read_mask
from engine.imaging.naming import REFERENCE
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION, prepare
from engine.imaging.strokes import Stroke
from engine.imaging.volume import REGIONS, LabelMap
from engine.segmenters.scribble import Scribbler
from engine.workflows.cases.run import store_case
from engine.workflows.cases.store import StoredCase, get_case, load_case
from engine.workflows.models.runnable import runnable_models
from engine.workflows.segmentation.run import ensure_results, keep_mask

CORRECTED, EARLIER_REFERENCE = "corrected", "earlier-reference"
ASSISTED = Caution(
    Concern.ASSISTED_REFERENCE, "The reference was drawn with a model's help, which flatters models like it."
)
MAX_STROKES = 200

Strokes = Sequence[Mapping[str, Any]]


def corrected_mask(case_id: int, start_file: str | None, strokes: Strokes) -> LabelMap:
    """Cropped."""
    if len(strokes) > MAX_STROKES:
        raise InputError(
            f"There are over {MAX_STROKES} strokes. Save the mask, and go on from the saved one."
        )
    folder = get_case(case_id).folder
    done = _history(case_id, folder, start_file)
    keys = [json.dumps(one, sort_keys=True) for one in strokes]
    kept = next(
        (at for at, (key, (old, _)) in enumerate(zip(keys, done[1:], strict=False)) if key != old), len(keys)
    )
    del done[kept + 1 :]
    case, scribbler = _scribbler(case_id, folder)
    drawn = [Stroke(**one) for one in strokes]
    if len(regions := done[0][1].regions) == 1:
        drawn = [replace(one, label=one.label and int(REGIONS[regions[0]][0])) for one in drawn]
    for at in range(len(done) - 1, len(strokes)):
        mask = scribbler.apply(
            done[-1][1].on(case.grid), drawn[: at + 1], from_nothing=not done[0][1].data.any()
        )
        done.append((keys[at], mask.cropped()))
    return done[-1][1]


def save_correction(case_id: int, start_file: str | None, strokes: Strokes, *, as_reference: bool) -> str:
    """Gives the new mask's name. A reference that it replaces is kept as a mask too."""
    case = load_case(row := get_case(case_id))
    mask = corrected_mask(case_id, start_file, strokes).on(case.grid)
    name, file = _keep(row, case, CORRECTED, mask)
    cases.set_columns(row.id, confirmed_mask=file)
    if as_reference:
        if case.reference and not np.array_equal(case.reference.data, mask.data):
            _keep(row, case, EARLIER_REFERENCE, case.reference)
        case = replace(
            case,
            reference=mask,
            assumed_scheme=None,
            warnings=tuple(dict.fromkeys([*case.warnings, ASSISTED])),
        )
        ensure_results(store_case(get_case(case_id), case, {}, {REFERENCE: name}, {}), case, [])
    return name


def _keep(row: StoredCase, case: Case, stem: str, mask: LabelMap) -> tuple[str, str]:
    """Its name and its file. A job that is run again after a crash finds the mask that it had saved."""
    held = {name: one.file for (name, _), one in predictions.of_case(row, PREPARATION_VERSION).items()}
    for name in (f"{stem}-{number}" for number in count(1)):
        if name in held and np.array_equal(read_mask(cases.folder_of(row) / held[name])[0].data, mask.data):
            return name, held[name]
        if name not in held and name not in runnable_models():
            break
    return name, keep_mask(row, case, name, mask, saw_case=False)


@lru_cache(maxsize=3)
def _scribbler(case_id: int, folder: str) -> tuple[Case, Scribbler]:
    case = load_case(get_case(case_id))
    scribbler = Scribbler(prepare(case))
    # PyTorch sets up its optimisers on their first use, which the first stroke should not wait for.
    middle = case.grid.affine[:3] @ [*np.divide(case.grid.shape, 2), 1]
    scribbler.apply(LabelMap.blank(case.grid), [Stroke(1, [middle.tolist()], [0, 0, 1])])
    return case, scribbler


@lru_cache(maxsize=8)
def _history(case_id: int, folder: str, start_file: str | None) -> list[tuple[str, LabelMap]]:
    """The mask at first and after each stroke, so that a new stroke, or an undo, costs one step."""
    grid = _scribbler(case_id, folder)[0].grid
    if start_file is None:
        return [("", LabelMap.blank(grid).cropped())]
    return [("", read_mask(cases.folder_of(get_case(case_id)) / start_file)[0].cropped())]
